"""Training again from other weights, on the graphs that are already compiled."""

from collections.abc import Mapping, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.runtime.graph import Graph
from ms_finkw.training.optimizers import AdamW


class Restart:
    """Gives the optimizer's weights and the ``frozen`` ones new values, and clears its memory.

    It is a graph, since ``set_data`` on what a step has updated corrupts MindSpore 2.7's heap.
    """

    def __init__(self, optimizer: AdamW, frozen: Sequence[ms.Parameter] = ()) -> None:
        self._weights = (*optimizer.weights, *frozen)
        self._memory = (*optimizer.m, *optimizer.v, optimizer.t)
        self._assign = Graph(Assign((*self._weights, *self._memory)))

    def __call__(self, values: Mapping[str, np.ndarray]) -> None:
        """Where ``values`` hold the optimizer's memory too, it takes that."""
        weights = (np.asarray(values[x.name], np.float32) for x in self._weights)
        memory = (values.get(x.name, np.zeros(x.shape, np.float32)) for x in self._memory)
        self._assign(*weights, *memory)


class Assign(nn.Cell):
    def __init__(self, targets: Sequence[ms.Parameter]) -> None:
        super().__init__(auto_prefix=False)
        self.targets = ms.ParameterTuple(targets)

    def construct(self, *values: Tensor) -> Tensor:
        for i in range(len(values)):
            ops.assign(self.targets[i], values[i])
        return values[-1]
