"""The interface between the trainer and a network with its optimizer, in any framework."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ms_finkw.checkpoints.family import Shapes

Batch = Sequence[np.ndarray]
Tensors = dict[str, np.ndarray]

BERT_DEVIATION = 0.02


class Update(NamedTuple):
    loss: float
    gradient_norm: float  # before clipping
    applied: bool


class Learner(Protocol):
    framework: str
    device: str
    precision: str
    sharded: bool  # whether the workers share the optimizer's state

    def update(self, rate: float, scale: float, micro_batches: Sequence[Batch]) -> Update:
        """Take one optimizer step on the mean loss of all workers' micro-batches."""

    def predict(self, *inputs: np.ndarray) -> np.ndarray:
        """Return the network's output, without dropout."""

    def weights(self) -> Tensors:
        """Return all the weights, by their names in our cells."""

    def state(self) -> Tensors:
        """Return all that training changes: the unfrozen weights and the optimizer's state.

        The arrays may change with the next update. If the learner is sharded, every worker must
        call it.
        """

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the weights and the optimizer's state that ``state()`` returned."""


def is_frozen(name: str, layers: int) -> bool:
    """Return whether a weight is in the first ``layers``, or in the embeddings below them."""
    prefixes = ("encoder.embeddings.", *(f"encoder.layers.{n}." for n in range(layers)))
    return layers > 0 and name.startswith(prefixes)


def init_missing_weights(
    shapes: Shapes,
    trained: Mapping[str, np.ndarray],
    seed: int,
    deviation: float | None = BERT_DEVIATION,
) -> Tensors:
    """Return the ``trained`` weights, and initial values for the rest of ``shapes``.

    A matrix is drawn from a normal distribution with ``deviation``, or with 1 / sqrt(its inputs)
    if that is None. Vectors are 0, and a norm's scale is 1.
    """
    weights, random = dict(trained), np.random.default_rng(seed)
    for name, shape in shapes.items():
        if name not in weights:
            spread = (deviation or 1 / math.sqrt(shape[-1])) if len(shape) > 1 else 0.0
            mean = 1.0 if name.endswith("gamma") else 0.0
            weights[name] = random.normal(mean, spread, shape).astype(np.float32)
    return weights
