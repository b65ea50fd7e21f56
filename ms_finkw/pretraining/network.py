"""The cells that pre-train, their batches, and their losses on held-out text."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.models.config import EncoderConfig
from ms_finkw.pretraining.masking import Example, example_of, inputs_of
from ms_finkw.pretraining.packing import Block, Packed
from ms_finkw.runtime.batching import TOKEN_INPUTS, Signature
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import draws_for, inference_batches
from ms_finkw.training.recipe import Recipe

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

Losses = dict[str, float]


def build_network(config: EncoderConfig, recipe: Recipe) -> "Network":
    """Without weights: each stage brings its own."""
    from ms_finkw.models.heads import WithoutDropout
    from ms_finkw.models.pretraining import Pretrainer, PretrainingLoss
    from ms_finkw.training.graph_learner import Network

    model = Pretrainer(config, recipe.dropout, recipe.freeze)
    inputs: list[Signature] = [*TOKEN_INPUTS, *[((None,), "int32")] * 3]
    batch: list[Signature] = [((None,), "float32"), ((None, None), "int32"), *inputs]
    return Network(model, PretrainingLoss(model), batch, WithoutDropout(model), inputs)


class Mixture:
    """The blocks of several corpora under one numbering, so each has a share by its size."""

    def __init__(self, corpora: Sequence[Packed], tokenizer: WordPiece) -> None:
        self._corpora, self._tokenizer = corpora, tokenizer
        self._starts = list(itertools.accumulate((len(x.train) for x in corpora), initial=0))
        self.numbers = range(self._starts[-1])

    def collate(
        self, numbers: Sequence[int], randoms: Sequence[np.random.Generator]
    ) -> list[np.ndarray]:
        """``randoms`` differ from epoch to epoch, and so do the pairs and the masks."""
        examples = list(map(self._example, numbers, randoms))
        counts = np.array([len(example.places) for example in examples], np.float32)
        return [counts, draws_for((len(x.ids) for x in examples), randoms), *inputs_of(examples)]

    def _example(self, number: int, random: np.random.Generator) -> Example:
        corpus = bisect.bisect(self._starts, number) - 1
        blocks = self._corpora[corpus].train
        return example_of(blocks, number - self._starts[corpus], self._tokenizer, random)


def held_out_losses(
    blocks: Sequence[Block], tokenizer: WordPiece, predict: Callable[..., np.ndarray], device: str
) -> Losses:
    """Every model meets the same masks.

    The standard error takes blocks as independent, or tokens where that gives more.
    """
    examples = [
        example_of(blocks, n, tokenizer, np.random.default_rng(n)) for n in range(len(blocks))
    ]
    by_block, pairs = list[np.ndarray](), list[float]()
    for chosen in inference_batches(examples, lambda example: len(example.ids), device):
        ends = np.cumsum([len(example.places) for example in chosen])
        *words, rest = np.split(predict(*inputs_of(chosen)).astype(float), ends)
        by_block += words
        pairs += rest.tolist()
    by_token = np.concatenate(by_block)
    mean, count = by_token.mean(), len(by_token)
    deviations = by_token - mean, [(losses - mean).sum() for losses in by_block]
    return {
        "words": float(mean),
        "error": max(float(np.linalg.norm(x)) for x in deviations) / count,
        "next_sentence": float(np.mean(pairs)),
        "masked": count,
    }
