"""The model that a stage starts from, and all in pre-training that depends on its family."""

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.names import Shapes
from ms_finkw.pretraining.packing import Packed
from ms_finkw.training.learner import Batch, Tensors
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.records import Records

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

Predict = Callable[..., np.ndarray]
Stored = Records[Any] | Sequence[Any]  # a part of ``Packed``


class Origin(abc.ABC):
    name: str
    is_new: bool  # and so has random weights
    predicts_words: bool
    max_tokens: int

    @classmethod
    @abc.abstractmethod
    def of(cls, model: str | Path) -> "Origin":
        """From a checkpoint."""

    @property
    @abc.abstractmethod
    def identity(self) -> str:
        """A hash of what it computes."""

    @abc.abstractmethod
    def check(self, recipe: Recipe, length: int) -> None:
        """Refuses what it cannot be trained with."""

    @abc.abstractmethod
    def pack(self, paragraphs: Iterable[str], length: int) -> Packed: ...

    @abc.abstractmethod
    def example(self, stored: Stored, index: int, random: np.random.Generator) -> Any: ...

    @abc.abstractmethod
    def collate(self, examples: Sequence[Any], randoms: Sequence[np.random.Generator]) -> Batch: ...

    @abc.abstractmethod
    def network(self, recipe: Recipe) -> "Network":
        """Without weights: each stage brings its own."""

    @abc.abstractmethod
    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        """Its own, and random ones for those that it lacks."""

    @abc.abstractmethod
    def cost(self, length: int) -> float:
        """For ``Rig.train``."""

    @abc.abstractmethod
    def losses(
        self, examples: Sequence[Any], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        """Those of each example's hidden tokens, and any further scores."""

    @abc.abstractmethod
    def files(
        self, weights: Tensors, provenance: Mapping[str, Any]
    ) -> Mapping[str, str | bytes]: ...

    def held_out_scores(self, stored: Stored, predict: Predict, device: str) -> dict[str, float]:
        """Every model meets the same masks.

        The standard error takes examples as independent, or tokens where that gives more.
        """
        examples = [self.example(stored, n, np.random.default_rng(n)) for n in range(len(stored))]
        by_example, more = self.losses(examples, predict, device)
        by_token = np.concatenate(by_example)
        mean, count = float(by_token.mean()), len(by_token)
        deviations = by_token - mean, [(losses - mean).sum() for losses in by_example]
        error = max(float(np.linalg.norm(x)) for x in deviations) / count
        return {"words": mean, "error": error, "masked": count, **more}
