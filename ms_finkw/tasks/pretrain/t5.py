"""T5's span corruption, and the masked triples of the FinT5 paper."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.family import Shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.checkpoints.t5_family import T5S
from ms_finkw.common.errors import InputError
from ms_finkw.models.config import MAX_TRAINING_TOKENS, T5Config
from ms_finkw.tasks.pretrain.objective import Predict, PretrainingObjective, StoredBlocks
from ms_finkw.tasks.pretrain.packing import WORD, Block, PackedCorpus, evenly_spaced, pack
from ms_finkw.tasks.pretrain.triples import Triple
from ms_finkw.tasks.seq2seq.task import (
    Seq2SeqExample,
    build_t5_network,
    collate_t5,
    init_t5_weights,
    score_targets,
    t5_cost,
)
from ms_finkw.text.t5_tokenizer import T5Tokenizer
from ms_finkw.training.batches import DiskList
from ms_finkw.training.learner import Batch, Tensors
from ms_finkw.training.settings import TrainingArguments
from ms_finkw.training.splits import part_of

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


CORRUPTION_RATE, MEAN_SPAN = 0.15, 3

# Width, feed-forward width, heads of 64, and the layers of each stack. All but tiny are v1.1's.
SIZES = {
    "tiny": (128, 320, 2, 2),
    "small": (512, 1024, 6, 8),
    "base": (768, 2048, 12, 12),
    "large": (1024, 2816, 16, 24),
}
HELD_OUT_PAIRS, MOST_HELD_OUT = 0.05, 1000


class TokenizedTriple(NamedTuple):
    ids: np.ndarray  # head, relation, tail: sentence
    elements: list[tuple[int, int]]  # the start and end of head, relation and tail
    sentence: int  # where the sentence starts


def tokenize_triple(triple: Triple, tokenizer: T5Tokenizer, length: int) -> TokenizedTriple | None:
    """Tokenize a triple and its sentence. Return None if a part is empty or there is no room."""
    ids, elements = list[int](), []
    for element, mark in zip(triple[:3], ",,:", strict=True):
        elements.append((len(ids), len(ids) + len(pieces := tokenizer.ids(element))))
        ids += pieces + tokenizer.ids(mark)[-1:]
    sentence = tokenizer.ids(triple.sentence)[: max(length - 1 - len(ids), 0)]
    if len(sentence) < 2 or any(start == end for start, end in elements):
        return None
    return TokenizedTriple(np.array(ids + sentence, np.int32), elements, len(ids))


def corrupt_spans(
    ids: np.ndarray, tokenizer: T5Tokenizer, random: np.random.Generator
) -> Seq2SeqExample:
    """Return an example in which random spans of ``ids`` are hidden."""
    return _hide_spans(ids, hidden_spans(len(ids), random), tokenizer)


def with_triple_masked(
    fact: TokenizedTriple, tokenizer: T5Tokenizer, random: np.random.Generator
) -> Seq2SeqExample:
    """Return an example that hides one element of the triple, and random spans of its sentence."""
    spans = hidden_spans(len(fact.ids) - fact.sentence, random) + fact.sentence
    return _hide_spans(fact.ids, np.vstack([fact.elements[random.integers(3)], spans]), tokenizer)


def span_count(length: int) -> int:
    """Return how many spans are hidden in a text of ``length`` tokens."""
    return max(round(length * CORRUPTION_RATE / MEAN_SPAN), 1)


def hidden_spans(length: int, random: np.random.Generator) -> np.ndarray:
    """Draw the starts and ends [spans, 2] to hide. None touch, and all layouts are as likely.

    In T5's own code the last span always ends the text, which would bias a short sentence.
    """
    hidden, count = max(round(length * CORRUPTION_RATE), 1), span_count(length)
    ends = np.sort(random.choice(hidden - 1, count - 1, replace=False)) + 1
    before = np.sort(random.choice(length - hidden + 1, count, replace=False))  # tokens kept
    return np.column_stack([before + np.append(0, ends), before + np.append(ends, hidden)])


def _hide_spans(ids: np.ndarray, spans: np.ndarray, tokenizer: T5Tokenizer) -> Seq2SeqExample:
    """Replace each span by a sentinel in the source. The target is each sentinel with its span."""
    pieces, source, target = np.split(ids, spans.ravel()), [], []
    for kept, span, sentinel in zip(pieces[::2], pieces[1::2], tokenizer.sentinels, strict=False):
        source += [*kept, sentinel]
        target += [sentinel, *span]
    return Seq2SeqExample(
        np.array([*source, *pieces[-1], tokenizer.end]), np.array([*target, tokenizer.end])
    )


class T5Objective(PretrainingObjective):
    """Span corruption for a T5, on text and on triples."""

    max_tokens = MAX_TRAINING_TOKENS

    def __init__(
        self,
        name: str,
        config: T5Config,
        tokenizer: T5Tokenizer,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.name, self.config = name, config
        self.tokenizer, self.checkpoint = tokenizer, checkpoint
        self.is_new, self.predicts_words = checkpoint is None, checkpoint is not None

    @classmethod
    def load(cls, model: str | Path) -> "T5Objective":
        checkpoint = load_checkpoint(model, T5S)
        return cls(checkpoint.name, checkpoint.config, checkpoint.tokenizer, checkpoint)

    @classmethod
    def new(cls, size: str, tokenizer: T5Tokenizer) -> "T5Objective":
        """Set up a T5 of this size to train from scratch."""
        width, wide, heads, layers = SIZES[size]
        rows = max(tokenizer.size, *(n + 1 for n in tokenizer.sentinels))
        config = T5Config(rows, width, 64, wide, heads, layers, layers, eos_token_id=tokenizer.end)
        return cls(f"a new {size} T5", config, tokenizer)

    @property
    def identity(self) -> str:
        if self.checkpoint:
            return self.checkpoint.identity()
        return hashlib.sha256(self.name.encode() + self.tokenizer.content).hexdigest()

    def check(self, arguments: TrainingArguments, length: int) -> None:
        if arguments.freeze:
            raise InputError("--freeze is for BERT and NEZHA")
        if (have := len(self.tokenizer.sentinels)) < (needed := span_count(length) + 2):
            raise InputError(
                f"{self.name} has {have} tokens such as <extra_id_0>, and {length} tokens of text "
                f"need {needed}"
            )

    def pack(self, paragraphs: Iterable[str], length: int) -> PackedCorpus:
        def encode(paragraph: str) -> Block:
            """Tokenize a paragraph into a block in which every token counts as a word's start."""
            ids = np.array(self.tokenizer.ids(paragraph), np.int32)
            return Block(ids, np.full(len(ids), WORD, np.int8))

        return pack(paragraphs, encode, length - 1)

    def pack_triples(self, triples: Iterable[Triple], length: int) -> PackedCorpus:
        """Tokenize triples, and hold some out. Those of one pair of entities stay together."""
        train, held_out = DiskList[TokenizedTriple](), DiskList[TokenizedTriple]()
        digest = hashlib.sha256()
        for triple in triples:
            digest.update(repr(triple).encode())
            if fact := tokenize_triple(triple, self.tokenizer, length):
                entities = "和".join(sorted([triple.head, triple.tail]))
                (train if part_of(entities, [HELD_OUT_PAIRS]) else held_out).append(fact)
        return PackedCorpus(train, evenly_spaced(held_out, MOST_HELD_OUT), digest.hexdigest())

    def example(
        self, stored: StoredBlocks, index: int, random: np.random.Generator
    ) -> Seq2SeqExample:
        if isinstance(record := stored[index], TokenizedTriple):
            return with_triple_masked(record, self.tokenizer, random)
        return corrupt_spans(record.ids, self.tokenizer, random)

    def collate(
        self, examples: Sequence[Seq2SeqExample], randoms: Sequence[np.random.Generator]
    ) -> Batch:
        return collate_t5(self.config, examples, randoms)

    def network(self, arguments: TrainingArguments) -> "Network":
        return build_t5_network(self.config, arguments)

    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        if self.checkpoint:
            return dict(self.checkpoint.weights())
        return init_t5_weights(shapes, self.config, seed)

    def cost(self) -> float:
        return t5_cost(self.config)

    def losses(
        self, examples: Sequence[Seq2SeqExample], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        """Return the losses, and as ``filled`` the share of first gaps that are filled exactly.

        In a triple, the first gap is its hidden element.
        """
        by_example, filled = list[np.ndarray](), list[bool]()
        for example, losses, right in score_targets(self.config, examples, predict, device):
            marks = np.isin(example.target, [*self.tokenizer.sentinels, self.tokenizer.end])
            by_example.append(losses[~marks])
            filled.append(all(right[1 : np.flatnonzero(marks)[1] + 1]))
        return by_example, {"filled": float(np.mean(filled)), "examples": len(filled)}
