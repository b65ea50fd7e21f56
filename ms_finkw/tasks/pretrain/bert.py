"""Masked language modelling and next-sentence prediction, for BERT and NEZHA."""

import functools
import itertools
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.encoder_family import PRETRAINING_HEADS
from ms_finkw.checkpoints.family import Shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import TOKEN_INPUTS, Signature, pad
from ms_finkw.tasks.pretrain.objective import Predict, PretrainingObjective, StoredBlocks
from ms_finkw.tasks.pretrain.packing import (
    SENTENCE,
    WORD,
    Block,
    PackedCorpus,
    join_blocks,
    pack,
    tokenize_paragraph,
)
from ms_finkw.text.wordpiece import MASK, SPECIAL, WordPiece, vocabulary_mismatch, words_of
from ms_finkw.training.batches import DiskList, dropout_draws, inference_batches
from ms_finkw.training.learner import Batch, Tensors, init_missing_weights
from ms_finkw.training.runner import encoder_cost
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


MASK_RATE = 0.15
HIDDEN, REPLACED = 0.8, 0.1  # and the rest are kept as they are

# Width, layers and heads.
SIZES = {"tiny": (128, 2, 2), "small": (256, 4, 4), "base": (768, 12, 12), "large": (1024, 24, 16)}
SPECIAL_TOKENS = 3  # [CLS] A [SEP] B [SEP]

MAX_VOCABULARY = 32000
MIN_COUNT = 3  # of a character; a whole word needs ten times as many


class MaskedExample(NamedTuple):
    ids: np.ndarray
    segments: np.ndarray
    places: np.ndarray  # the positions to predict
    answers: np.ndarray
    is_random: bool  # whether B does not follow A; as in transformers, that is class 1


def masked_example(
    blocks: DiskList[Block] | Sequence[Block],
    index: int,
    tokenizer: WordPiece,
    random: np.random.Generator,
) -> MaskedExample:
    """Return a block as a sentence pair with masked words, framed by [CLS] and [SEP]."""
    first, second, is_random = sentence_pair(blocks, index, random)
    both = join_blocks(first, second)
    both.begins[[0, len(first.ids)]] = WORD
    ids, places = mask_words(both, tokenizer, random)
    cut = len(first.ids)
    return MaskedExample(
        np.insert(ids, [0, cut, len(ids)], [tokenizer.cls, tokenizer.sep, tokenizer.sep]),
        np.arange(len(ids) + 3) >= cut + 2,
        places + 1 + (places >= cut),
        both.ids[places],
        is_random,
    )


def sentence_pair(
    blocks: DiskList[Block] | Sequence[Block], index: int, random: np.random.Generator
) -> tuple[Block, Block, bool]:
    """Split a block in two, and return both parts and whether the second is a random one.

    Half the time, the second part is replaced by text from another block. The cut is between two
    sentences of one document, or failing that between two words. The replacement begins at the same
    kind of boundary, so that its start does not reveal it.
    """
    block = blocks[index]
    inner = block.begins[1:]
    choices = (np.flatnonzero(x) for x in (inner == SENTENCE, inner == WORD, inner >= 0))
    cut = 1 + int(random.choice(next(filter(len, choices))))
    first, second = block.part(0, cut), block.part(cut)
    if len(blocks) < 4 or random.random() < 0.5:
        return first, second, False
    other = blocks[(index + int(random.integers(2, len(blocks) - 1))) % len(blocks)]  # no neighbour
    if second.begins[0] < SENTENCE:
        other = other.part(np.flatnonzero(other.begins[: cut + 1] == WORD).max(initial=0))
    return first, other.within(len(second.ids)), True


def mask_words(
    block: Block, tokenizer: WordPiece, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Mask whole words, and return the corrupted ids and the positions to predict."""
    starts = np.flatnonzero(block.begins)
    sizes = np.diff(starts, append=len(block.ids))
    room, chosen = MASK_RATE * len(block.ids), np.zeros(len(starts), bool)
    for word in random.permutation(len(starts)):
        # A word that does not fit is taken by chance, so that the rate is right on average.
        chosen[word] = room > sizes[word] * random.random() or not chosen.any()
        if (room := room - sizes[word]) <= 0:
            break
    fates = np.repeat(np.where(chosen, random.random(len(starts)), np.inf), sizes)
    ids = np.where(
        fates < HIDDEN + REPLACED, random.choice(tokenizer.ordinary, len(fates)), block.ids
    )
    return np.where(fates < HIDDEN, tokenizer.mask, ids), np.flatnonzero(fates < 1)


def batch_inputs(examples: Sequence[MaskedExample]) -> list[np.ndarray]:
    """Return ids, segments, mask, flattened masked positions, their tokens, and the pair labels."""
    ids, mask = pad([example.ids for example in examples])
    places = [example.places + row * ids.shape[1] for row, example in enumerate(examples)]
    return [
        *(ids, pad([example.segments for example in examples])[0], mask),
        np.concatenate(places, dtype=np.int32),
        np.concatenate([example.answers for example in examples]),
        np.array([example.is_random for example in examples], np.int32),
    ]


class BertObjective(PretrainingObjective):
    """Whole-word masking and next-sentence prediction for a BERT or a NEZHA."""

    def __init__(
        self,
        name: str,
        config: EncoderConfig,
        vocabulary: Sequence[str],
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.name, self.config, self.vocabulary = name, config, vocabulary
        self.checkpoint, self.tokenizer = checkpoint, WordPiece(vocabulary)
        self.is_new, self.max_tokens = checkpoint is None, config.max_tokens
        self.predicts_words = bool(checkpoint and checkpoint.head_shape("transform.weight"))

    @classmethod
    def load(cls, model: str | Path) -> "BertObjective":
        checkpoint = load_checkpoint(model)
        return cls(checkpoint.name, checkpoint.config, checkpoint.tokenizer.vocabulary, checkpoint)

    @classmethod
    def new(cls, family: str, size: str, vocabulary: Sequence[str]) -> "BertObjective":
        """Set up a model of this family and size to train from scratch."""
        width, layers, heads = SIZES[size]
        config = EncoderConfig(
            *(len(vocabulary), width, layers, heads, 4 * width),
            positions="absolute" if family == "bert" else "sinusoidal",
            gelu="tanh",  # as both were trained
        )
        return cls(f"a new {size} {family.upper()}", config, vocabulary)

    @property
    def identity(self) -> str:
        if self.checkpoint:
            return self.checkpoint.identity(self.config.num_hidden_layers)
        return hash_text("\n".join([self.name, *self.vocabulary]))

    def check(self, arguments: TrainingArguments, length: int) -> None:
        arguments.check_freeze(self.config.num_hidden_layers)
        if MASK not in self.vocabulary or self.config.type_vocab_size < 2:
            raise InputError(f"{self.name}: pre-training needs {MASK} and two segments")

    def pack(self, paragraphs: Iterable[str], length: int) -> PackedCorpus:
        opening = list(itertools.islice(paragraphs := iter(paragraphs), 1000))
        if fault := vocabulary_mismatch(opening, self.tokenizer):
            log.warning("%s %s", self.name, fault)
        encode = functools.partial(tokenize_paragraph, tokenizer=self.tokenizer)
        return pack(itertools.chain(opening, paragraphs), encode, length - SPECIAL_TOKENS)

    def example(
        self, stored: StoredBlocks, index: int, random: np.random.Generator
    ) -> MaskedExample:
        return masked_example(stored, index, self.tokenizer, random)

    def collate(
        self, examples: Sequence[MaskedExample], randoms: Sequence[np.random.Generator]
    ) -> Batch:
        counts = np.array([len(example.places) for example in examples], np.float32)
        draws = dropout_draws((len(x.ids) for x in examples), randoms)
        return [counts, draws, *batch_inputs(examples)]

    def network(self, arguments: TrainingArguments) -> "Network":
        from ms_finkw.models.heads import WithoutDropout
        from ms_finkw.models.pretraining import Pretrainer, PretrainingLoss
        from ms_finkw.training.graph_learner import Network

        model = Pretrainer(self.config, arguments.dropout, arguments.freeze)
        inputs: list[Signature] = [*TOKEN_INPUTS, *[((None,), "int32")] * 3]
        batch: list[Signature] = [((None,), "float32"), ((None, None), "int32"), *inputs]
        return Network(model, PretrainingLoss(model), batch, WithoutDropout(model), inputs)

    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        own: Tensors = {}
        if checkpoint := self.checkpoint:
            heads = {
                name: shapes[name] for name in PRETRAINING_HEADS if checkpoint.head_shape(name)
            }
            own = dict(checkpoint.weights(self.config.num_hidden_layers, "encoder."))
            own |= checkpoint.head_weights(heads)
        return init_missing_weights(shapes, own, seed)

    def cost(self) -> float:
        return encoder_cost(self.config)

    def losses(
        self, examples: Sequence[MaskedExample], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        by_example, pairs = list[np.ndarray](), list[float]()
        for chosen in inference_batches(examples, lambda example: len(example.ids), device):
            ends = np.cumsum([len(example.places) for example in chosen])
            *words, rest = np.split(predict(*batch_inputs(chosen)).astype(float), ends)
            by_example += words
            pairs += rest.tolist()
        return by_example, {"next_sentence": float(np.mean(pairs))}


def build_vocabulary(paragraphs: Iterable[str]) -> list[str]:
    """Build a cased vocabulary of characters and the most frequent non-Chinese words."""
    words = Counter[str]()
    for paragraph in paragraphs:
        words.update(word for word, _ in words_of(paragraph, cased=True))
        if len(words) > 20 * MAX_VOCABULARY:  # limit memory; the rare ones are mostly numbers
            words = Counter(dict(words.most_common(10 * MAX_VOCABULARY)))
    uses = Counter[str]()
    for word, count in words.items():
        for piece in word[0], *(f"##{character}" for character in word[1:]):
            uses[piece] += 10 * count
        uses[word] += count
    latin = string.ascii_letters + string.digits
    basics = ["[PAD]", *SPECIAL, MASK, *latin, *(f"##{character}" for character in latin)]
    common = (token for token, count in uses.most_common() if count >= 10 * MIN_COUNT)
    return list(dict.fromkeys([*basics, *common]))[:MAX_VOCABULARY]
