"""BERT and NEZHA learn from masked words and from pairs of sentences."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.cache import digest_of
from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.names import PRETRAINING_HEADS, Shapes
from ms_finkw.checkpoints.save import model_files
from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.pretraining.masking import Example, example_of, inputs_of
from ms_finkw.pretraining.origin import Origin, Predict, Stored
from ms_finkw.pretraining.packing import Packed, block_of, pack
from ms_finkw.progress import log
from ms_finkw.runtime.batching import TOKEN_INPUTS, Signature
from ms_finkw.text.coverage import misfit
from ms_finkw.text.wordpiece import MASK, WordPiece
from ms_finkw.training.batches import draws_for, inference_batches
from ms_finkw.training.learner import Batch, Tensors
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.rig import cost_of
from ms_finkw.training.start import completed

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

# Width, layers and heads.
SIZES = {"tiny": (128, 2, 2), "small": (256, 4, 4), "base": (768, 12, 12), "large": (1024, 24, 16)}
FRAME = 3  # [CLS] A [SEP] B [SEP]


class BertOrigin(Origin):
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
        self.predicts_words = bool(checkpoint and checkpoint.shape_of("transform.weight"))

    @classmethod
    def of(cls, model: str | Path) -> "BertOrigin":
        checkpoint = Checkpoint(model)
        return cls(checkpoint.name, checkpoint.config, checkpoint.vocabulary, checkpoint)

    @classmethod
    def new(cls, family: str, size: str, vocabulary: Sequence[str]) -> "BertOrigin":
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
        return digest_of("\n".join([self.name, *self.vocabulary]))

    def check(self, recipe: Recipe, length: int) -> None:
        recipe.fitting(self.config.num_hidden_layers)
        if MASK not in self.vocabulary or self.config.type_vocab_size < 2:
            raise InputError(f"{self.name}: pre-training needs {MASK} and two segments")

    def pack(self, paragraphs: Iterable[str], length: int) -> Packed:
        opening = list(itertools.islice(paragraphs := iter(paragraphs), 1000))
        if fault := misfit(opening, self.tokenizer):
            log.warning("%s %s", self.name, fault)
        encode = functools.partial(block_of, tokenizer=self.tokenizer)
        return pack(itertools.chain(opening, paragraphs), encode, length - FRAME)

    def example(self, stored: Stored, index: int, random: np.random.Generator) -> Example:
        return example_of(stored, index, self.tokenizer, random)

    def collate(self, examples: Sequence[Example], randoms: Sequence[np.random.Generator]) -> Batch:
        counts = np.array([len(example.places) for example in examples], np.float32)
        return [counts, draws_for((len(x.ids) for x in examples), randoms), *inputs_of(examples)]

    def network(self, recipe: Recipe) -> "Network":
        from ms_finkw.models.heads import WithoutDropout
        from ms_finkw.models.pretraining import Pretrainer, PretrainingLoss
        from ms_finkw.training.graph_learner import Network

        model = Pretrainer(self.config, recipe.dropout, recipe.freeze)
        inputs: list[Signature] = [*TOKEN_INPUTS, *[((None,), "int32")] * 3]
        batch: list[Signature] = [((None,), "float32"), ((None, None), "int32"), *inputs]
        return Network(model, PretrainingLoss(model), batch, WithoutDropout(model), inputs)

    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        own: Tensors = {}
        if checkpoint := self.checkpoint:
            heads = {name: shapes[name] for name in PRETRAINING_HEADS if checkpoint.shape_of(name)}
            own = dict(checkpoint.weights(self.config.num_hidden_layers, "encoder."))
            own |= checkpoint.head(heads)
        return completed(shapes, own, seed)

    def cost(self, length: int) -> float:
        return cost_of(self.config, length)

    def losses(
        self, examples: Sequence[Example], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        by_example, pairs = list[np.ndarray](), list[float]()
        for chosen in inference_batches(examples, lambda example: len(example.ids), device):
            ends = np.cumsum([len(example.places) for example in chosen])
            *words, rest = np.split(predict(*inputs_of(chosen)).astype(float), ends)
            by_example += words
            pairs += rest.tolist()
        return by_example, {"next_sentence": float(np.mean(pairs))}

    def files(self, weights: Tensors, provenance: Mapping[str, Any]) -> Mapping[str, str | bytes]:
        return model_files(self.config, self.vocabulary, weights, provenance)
