"""What the trainer needs of a network and its optimizer, in whichever framework."""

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

    def update(self, rate: float, scale: float, micro_batches: Sequence[Batch]) -> Update:
        """One step of the optimizer, on the mean loss of all workers' micro-batches."""

    def predict(self, *inputs: np.ndarray) -> np.ndarray:
        """The network's output, without dropout."""

    def weights(self) -> Tensors:
        """All of them, by the names in our cells."""

    def state(self) -> Tensors:
        """All that training changes: the weights that are not frozen, and the optimizer.

        Every worker must call it.
        """

    def restore(self, state: Mapping[str, np.ndarray]) -> None: ...


def is_frozen(name: str, layers: int) -> bool:
    """Freezing an encoder's first ``layers`` freezes its embeddings too."""
    prefixes = ("encoder.embeddings.", *(f"encoder.layers.{n}." for n in range(layers)))
    return layers > 0 and name.startswith(prefixes)


def init_missing_weights(
    shapes: Shapes,
    trained: Mapping[str, np.ndarray],
    seed: int,
    deviation: float | None = BERT_DEVIATION,
) -> Tensors:
    """The ``trained`` weights, and random ones for the rest of ``shapes``.

    A matrix is normal with ``deviation``, or for None with 1 / sqrt(its inputs). Vectors are 0, and
    a norm's scale is 1.
    """
    weights, random = dict(trained), np.random.default_rng(seed)
    for name, shape in shapes.items():
        if name not in weights:
            spread = (deviation or 1 / math.sqrt(shape[-1])) * (len(shape) > 1)
            weights[name] = random.normal(name.endswith("gamma"), spread, shape).astype(np.float32)
    return weights
