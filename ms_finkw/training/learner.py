"""What the trainer needs of a network and its optimizer, in whichever framework."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

Batch = Sequence[np.ndarray]
Tensors = dict[str, np.ndarray]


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
