"""The model that a stage starts from, and all in pre-training that depends on its family."""

import abc
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.family import Shapes
from ms_finkw.tasks.pretrain.packing import PackedCorpus
from ms_finkw.training.batches import DiskList
from ms_finkw.training.learner import Batch, Learner, Tensors
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


Predict = Callable[..., np.ndarray]
StoredBlocks = DiskList[Any] | Sequence[Any]  # a part of ``PackedCorpus``


class PretrainingObjective(abc.ABC):
    name: str
    config: Any
    tokenizer: Any
    is_new: bool  # and so has random weights
    predicts_words: bool
    max_tokens: int

    @classmethod
    @abc.abstractmethod
    def load(cls, model: str | Path) -> "PretrainingObjective":
        """From a checkpoint."""

    @property
    @abc.abstractmethod
    def identity(self) -> str:
        """A hash of what it computes."""

    @abc.abstractmethod
    def check(self, arguments: TrainingArguments, length: int) -> None:
        """Refuses what it cannot be trained with."""

    @abc.abstractmethod
    def pack(self, paragraphs: Iterable[str], length: int) -> PackedCorpus: ...

    @abc.abstractmethod
    def example(self, stored: StoredBlocks, index: int, random: np.random.Generator) -> Any: ...

    @abc.abstractmethod
    def collate(self, examples: Sequence[Any], randoms: Sequence[np.random.Generator]) -> Batch: ...

    @abc.abstractmethod
    def network(self, arguments: TrainingArguments) -> "Network":
        """Without weights: each stage brings its own."""

    @abc.abstractmethod
    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        """Its own, and random ones for those that it lacks."""

    @abc.abstractmethod
    def cost(self, length: int) -> float:
        """Return ``Task.cost`` for a sequence of this length."""

    @abc.abstractmethod
    def losses(
        self, examples: Sequence[Any], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        """Those of each example's hidden tokens, and any further scores."""

    def held_out_scores(self, stored: StoredBlocks, learner: Learner) -> dict[str, float]:
        """Every model meets the same masks.

        The standard error takes examples as independent, or tokens where that gives more.
        """
        examples = [self.example(stored, n, np.random.default_rng(n)) for n in range(len(stored))]
        by_example, more = self.losses(examples, learner.predict, learner.device)
        by_token = np.concatenate(by_example)
        mean, count = float(by_token.mean()), len(by_token)
        deviations = by_token - mean, [(losses - mean).sum() for losses in by_example]
        error = max(float(np.linalg.norm(x)) for x in deviations) / count
        return {"words": mean, "error": error, "masked": count, **more}
