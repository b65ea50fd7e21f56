"""The interface to the parts of pre-training that differ between BERT and T5."""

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
    """A model to pre-train, with its way to make examples and to compute their loss."""

    name: str
    config: Any
    tokenizer: Any
    is_new: bool  # and so has random weights
    predicts_words: bool
    max_tokens: int

    @classmethod
    @abc.abstractmethod
    def load(cls, model: str | Path) -> "PretrainingObjective":
        """Load the model from a checkpoint."""

    @property
    @abc.abstractmethod
    def identity(self) -> str:
        """A hash that identifies the model's starting point."""

    @abc.abstractmethod
    def check(self, arguments: TrainingArguments, length: int) -> None:
        """Raise InputError if the model cannot be trained with these arguments and this length."""

    @abc.abstractmethod
    def pack(self, paragraphs: Iterable[str], length: int) -> PackedCorpus:
        """Tokenize paragraphs, and pack them into sequences of at most ``length`` tokens."""

    @abc.abstractmethod
    def example(self, stored: StoredBlocks, index: int, random: np.random.Generator) -> Any:
        """Return ``stored[index]`` as an example with random masks."""

    @abc.abstractmethod
    def collate(self, examples: Sequence[Any], randoms: Sequence[np.random.Generator]) -> Batch:
        """Pad and stack the examples into a batch, with a random generator for each one."""

    @abc.abstractmethod
    def network(self, arguments: TrainingArguments) -> "Network":
        """Build the model and its loss, without weights."""

    @abc.abstractmethod
    def weights(self, shapes: Shapes, seed: int) -> Tensors:
        """Return the checkpoint's weights, and random ones for those that it lacks."""

    @abc.abstractmethod
    def cost(self) -> float:
        """Return ``Task.cost``."""

    @abc.abstractmethod
    def losses(
        self, examples: Sequence[Any], predict: Predict, device: str
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        """Return the losses of each example's hidden tokens, and any further scores."""

    def held_out_scores(self, stored: StoredBlocks, learner: Learner) -> dict[str, float]:
        """Return the mean loss of the hidden tokens as ``words``, and its standard ``error``.

        The masks are the same for every model. The error treats either the examples or the tokens
        as independent, whichever gives the larger value.
        """
        examples = [self.example(stored, n, np.random.default_rng(n)) for n in range(len(stored))]
        by_example, more = self.losses(examples, learner.predict, learner.device)
        by_token = np.concatenate(by_example)
        mean, count = float(by_token.mean()), len(by_token)
        deviations = by_token - mean, [(losses - mean).sum() for losses in by_example]
        error = max(float(np.linalg.norm(x)) for x in deviations) / count
        return {"words": mean, "error": error, "masked": count, **more}
