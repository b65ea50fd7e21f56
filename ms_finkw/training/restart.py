"""Training again from other weights, on the graphs that are already compiled."""

from collections.abc import Mapping, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.runtime.graph import Graph
from ms_finkw.training.optimizers import AdamW


class Restart:
    """Gives the optimizer's weights new values, and clears its memory.

    It is a graph, since ``set_data`` on what a step has updated corrupts MindSpore 2.7's heap.
    """

    def __init__(self, optimizer: AdamW) -> None:
        memory = (*optimizer.m, *optimizer.v, optimizer.t)
        self._names = [weight.name for weight in optimizer.weights]
        self._zeros = [np.zeros(state.shape, np.float32) for state in memory]
        self._assign = Graph(Assign((*optimizer.weights, *memory)))

    def __call__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._assign(*(weights[name].astype(np.float32) for name in self._names), *self._zeros)


class Assign(nn.Cell):
    def __init__(self, targets: Sequence[ms.Parameter]) -> None:
        super().__init__(auto_prefix=False)
        self.targets = ms.ParameterTuple(targets)

    def construct(self, *values: Tensor) -> Tensor:
        for i in range(len(values)):
            ops.assign(self.targets[i], values[i])
        return values[-1]
