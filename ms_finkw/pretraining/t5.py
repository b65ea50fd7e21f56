"""T5 learns from hidden spans, and from triples with one element hidden."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.names import Shapes
from ms_finkw.checkpoints.t5_checkpoint import T5Checkpoint, t5_files
from ms_finkw.errors import InputError
from ms_finkw.generating import network
from ms_finkw.generating.network import Example
from ms_finkw.generating.start import new_weights
from ms_finkw.inputs.triples import Triple
from ms_finkw.models.config import MAX_TRAINING_TOKENS, T5Config
from ms_finkw.pretraining.corruption import Fact, corrupted, fact_of, spans_in, with_triple_masked
from ms_finkw.pretraining.origin import Origin, Predict, Stored
from ms_finkw.pretraining.packing import WORD, Block, Packed, pack, spread
from ms_finkw.text.lots import lot_of
from ms_finkw.text.t5_tokenizer import T5Tokenizer
from ms_finkw.training.learner import Batch, Tensors
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.records import Records

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

# Width, feed-forward width, heads of 64, and the layers of each stack. All but tiny are v1.1's.
SIZES = {
    "tiny": (128, 320, 2, 2),
    "small": (512, 1024, 6, 8),
    "base": (768, 2048, 12, 12),
    "large": (1024, 2816, 16, 24),
}
HELD_OUT_PAIRS, MOST_HELD_OUT = 0.05, 1000


class T5Origin(Origin):
    max_tokens = MAX_TRAINING_TOKENS

    def __init__(
        self,
        name: str,
        config: T5Config,
        tokenizer: T5Tokenizer,
        checkpoint: T5Checkpoint | None = None,
    ) -> None:
        self.name, self.config, self.tokenizer, self.checkpoint = (
            name,
            config,
            tokenizer,
            checkpoint,
        )
        self.is_new, self.predicts_words = checkpoint is None, checkpoint is not None

    @classmethod
    def of(cls, model: str | Path) -> "T5Origin":
        checkpoint = T5Checkpoint(model)
        return cls(checkpoint.name, checkpoint.config, checkpoint.tokenizer, checkpoint)

    @classmethod
    def new(cls, size: str, tokenizer: T5Tokenizer) -> "T5Origin":
        width, wide, heads, layers = SIZES[size]
        rows = max(tokenizer.size, *(n + 1 for n in tokenizer.sentinels))
        config = T5Config(rows, width, 64, wide, heads, layers, layers, eos_token_id=tokenizer.end)
        return cls(f"a new {size} T5", config, tokenizer)

    @property
    def identity(self) -> str:
        if self.checkpoint:
            return self.checkpoint.identity
        return hashlib.sha256(self.name.encode() + self.tokenizer.content).hexdigest()

    def check(self, recipe: Recipe, length: int) -> None:
        if recipe.freeze:
            raise InputError("--freeze is for BERT and NEZHA")
        if (have := len(self.tokenizer.sentinels)) < (needed := spans_in(length) + 2):
            raise InputError(
                f"{self.name} has {have} tokens such as <extra_id_0>, and {length} tokens of text "
                f"need {needed}"
            )

    def pack(self, paragraphs: Iterable[str], length: int) -> Packed:
        def encode(paragraph: str) -> Block:
            ids = np.array(self.tokenizer.ids(paragraph), np.int32)
            return Block(ids, np.full(len(ids), WORD, np.int8))

        return pack(paragraphs, encode, length - 1)

    def pack_triples(self, triples: Iterable[Triple], length: int) -> Packed:
        """All that is said of two entities, either way round, is held out or none of it is."""
        train, held_out, digest = Records[Fact](), Records[Fact](), hashlib.sha256()
        for triple in triples:
            digest.update(repr(triple).encode())
            if fact := fact_of(triple, self.tokenizer, length):
                lot = lot_of("和".join(sorted([triple.head, triple.tail])))
                (held_out if lot < HELD_OUT_PAIRS else train).append(fact)
        return Packed(train, spread(held_out, MOST_HELD_OUT), digest.hexdigest())

    def example(self, stored: Stored, index: int, random: np.random.Generator) -> Example:
        if isinstance(record := stored[index], Fact):
            return with_triple_masked(record, self.tokenizer, random)
        return corrupted(record.ids, self.tokenizer, random)

    def collate(self, examples: Sequence[Example], randoms: Sequence[np.random.Generator]) -> Batch:
        return network.collate(self.config, examples, randoms)

    def network(self, recipe: Recipe) -> "Network":
        return network.build_network(self.config, recipe)

    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        if self.checkpoint:
            return dict(self.checkpoint.weights())
        return new_weights(shapes, self.config, seed)

    def cost(self, length: int) -> float:
        return network.cost_of(self.config, length)

    def losses(
        self, examples: Sequence[Example], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        """``filled`` is how often the first gap is filled exactly. In a triple, that is its own."""
        by_example, filled = list[np.ndarray](), list[bool]()
        for example, losses, right in network.scored(self.config, examples, predict, device):
            marks = np.isin(example.target, [*self.tokenizer.sentinels, self.tokenizer.end])
            by_example.append(losses[~marks])
            filled.append(all(right[1 : np.flatnonzero(marks)[1] + 1]))
        return by_example, {"filled": float(np.mean(filled)), "examples": len(filled)}

    def files(self, weights: Tensors, provenance: Mapping[str, Any]) -> Mapping[str, str | bytes]:
        return t5_files(self.config, self.tokenizer, weights, provenance)
