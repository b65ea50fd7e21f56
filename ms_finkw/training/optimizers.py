"""Our own optimizers: MindSpore's are marked for removal, and its LAMB has no CPU kernel."""

import itertools
from collections.abc import Collection, Mapping, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
from mindspore.common.initializer import initializer

from ms_finkw.models.layers import TensorTuple, add_up
from ms_finkw.runtime.graph import Graph
from ms_finkw.runtime.workers import join_workers
from ms_finkw.training.learner import Tensors

ROW = 1024
MAX_RATIO = 10.0  # of LAMB


class FlatLayout(nn.Cell):
    """The places of the weights' values in one flat buffer.

    The buffer is whole rows of ``ROW`` values, and its last row belongs to no weight.
    """

    def __init__(self, weights: Sequence[ms.Parameter]) -> None:
        super().__init__(auto_prefix=False)
        self.names = tuple(weight.name for weight in weights)
        self.shapes = tuple(weight.shape for weight in weights)
        used = sum(weight.size for weight in weights)
        self.spare = ROW + -used % ROW
        self.sizes, self.size = (*(x.size for x in weights), self.spare), used + self.spare
        self.starts = (0, *itertools.accumulate(self.sizes))
        self.zeros = Tensor(np.zeros(self.spare, np.float32))

    def join(self, tensors: TensorTuple, last: Tensor | None = None) -> Tensor:
        """Return a buffer with a tensor for each weight. It ends in the values ``last``."""
        rest = (self.zeros,) if last is None else (self.zeros[last.shape[0] :], last)
        return ops.concat([x.reshape(-1) for x in tensors] + list(rest))

    def split(self, buffer: Tensor) -> list[Tensor]:
        """Return each weight's part of the buffer, in the weight's shape."""
        # ops.split's checks recurse once for each size, and 2.7 cannot run its operator on a CPU.
        return [
            buffer[self.starts[i] : self.starts[i + 1]].reshape(self.shapes[i])
            for i in range(len(self.shapes))
        ]

    def buffer(self, name: str) -> ms.Parameter:
        """Return a new buffer of zeros."""
        return ms.Parameter(initializer("zeros", (self.size,)), name, requires_grad=False)

    def by_name(self, buffer: ms.Parameter) -> Tensors:
        """Return each weight's part, named by the buffer and the weight. It may be a view."""
        parts = np.split(buffer.asnumpy(), np.cumsum(self.sizes[:-1]))
        named = zip(self.names, self.shapes, parts, strict=False)
        return {f"{buffer.name}.{name}": part.reshape(shape) for name, shape, part in named}

    def from_names(self, buffer: ms.Parameter, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """Undo ``by_name``. A part that ``values`` lacks is 0."""
        flat = np.zeros(self.size, np.float32)
        for name, part in zip(self.names, np.split(flat, np.cumsum(self.sizes)), strict=False):
            if (key := f"{buffer.name}.{name}") in values:  # untouched zeros take no memory
                part[:] = np.ravel(values[key])
        return flat


class Optimizer(nn.Cell):
    """(a flat buffer of gradients, the learning rate) -> nothing, as the weights change in place.

    Its state is stored as the step ``t``, and the moments m.NAME and v.NAME of each weight.
    """

    def __init__(self, weights: Sequence[ms.Parameter]) -> None:
        super().__init__(auto_prefix=False)
        self.weights, self.layout = ms.ParameterTuple(weights), FlatLayout(weights)
        self.t = ms.Parameter(Tensor(np.zeros((), np.float32)), "t", requires_grad=False)

    def moments(self) -> Tensors:
        """Return all the moments, by name. Every worker must call it."""
        raise NotImplementedError

    def placed(self, moments: Mapping[str, np.ndarray]) -> list[tuple[ms.Parameter, np.ndarray]]:
        """Return each parameter that holds moments, with its value. A missing moment is 0."""
        raise NotImplementedError


class AdamW(Optimizer):
    """Adam with decoupled weight decay, which spares biases and LayerNorm (all vectors).

    m = b1 m + (1 - b1) g        v = b2 v + (1 - b2) g^2
    u = m / (1 - b1^t) / (sqrt(v / (1 - b2^t)) + eps) + decay * w
    w = w - rate * u

    Google's BERT leaves out the two divisions by 1 - b^t, which is ``corrected=False``.
    """

    def __init__(
        self,
        weights: Sequence[ms.Parameter],
        decay: float = 0.0,
        eps: float = 1e-8,
        corrected: bool = True,
    ) -> None:
        super().__init__(weights)
        self.b1, self.b2, self.eps, self.corrected = 0.9, 0.999, eps, corrected
        self.betas = Tensor(np.array([self.b1, self.b2], np.float32))
        self.decays = tuple(decay if weight.ndim > 1 else 0.0 for weight in weights)
        self.m, self.v = self.layout.buffer("m"), self.layout.buffer("v")
        self.adapted: tuple[int, ...] = ()  # the weights that LAMB's ratio applies to

    def construct(self, gradient: Tensor, rate: Tensor) -> None:
        t = self.t + 1.0
        m = self.m * self.b1 + gradient * (1 - self.b1)
        v = self.v * self.b2 + gradient * gradient * (1 - self.b2)
        ops.assign(self.t, t)
        ops.assign(self.m, m)
        ops.assign(self.v, v)
        if self.corrected:
            m_scale, v_scale = ops.unstack(1 / (1 - ops.pow(self.betas, t)))
            m, v = m * m_scale, v * v_scale
        updates = self.layout.split(m / (ops.sqrt(v) + self.eps))
        for i in range(len(updates)):
            if self.decays[i]:
                updates[i] = updates[i] + self.weights[i] * self.decays[i]
        rates = self.rates(updates, rate)
        for i in range(len(updates)):
            ops.assign_sub(self.weights[i], updates[i] * rates[i])

    def rates(self, updates: list[Tensor], rate: Tensor) -> list[Tensor]:
        """Return the learning rate of each weight."""
        return [rate] * len(updates)

    def moments(self) -> Tensors:
        return self.layout.by_name(self.m) | self.layout.by_name(self.v)

    def placed(self, moments: Mapping[str, np.ndarray]) -> list[tuple[ms.Parameter, np.ndarray]]:
        return [(buffer, self.layout.from_names(buffer, moments)) for buffer in (self.m, self.v)]


class Lamb(AdamW):
    """LAMB (You et al., 2020): AdamW's u, with w = w - rate * min(|w| / |u|, 10) * u.

    The ratio is clipped as in Huawei's NEZHA code, and is 1 where either norm is 0. It keeps a step
    to a small share of the weight's own size. That would hold back whatever starts near zero, so
    vectors and the weights named in ``fresh`` do without it.
    """

    def __init__(
        self,
        weights: Sequence[ms.Parameter],
        decay: float = 0.0,
        eps: float = 1e-6,
        fresh: Collection[str] = (),
    ) -> None:
        super().__init__(weights, decay, eps)
        self.adapted = tuple(i for i, x in enumerate(weights) if x.ndim > 1 and x.name not in fresh)

    def rates(self, updates: list[Tensor], rate: Tensor) -> list[Tensor]:
        rates = [rate] * len(updates)
        if self.adapted:
            of_weights = ops.sqrt(ops.stack([squared_norm(self.weights[i]) for i in self.adapted]))
            of_updates = ops.sqrt(ops.stack([squared_norm(updates[i]) for i in self.adapted]))
            ratios = ops.minimum(of_weights / ops.maximum(of_updates, 1e-30), MAX_RATIO)
            is_defined = ops.minimum(of_weights, of_updates) > 0
            adapted = ops.unstack(ops.select(is_defined, ratios, ops.ones_like(ratios)) * rate)
            for n, i in enumerate(self.adapted):
                rates[i] = adapted[n]
        return rates


def squared_norm(x: Tensor) -> Tensor:
    """Return the sum of squares, row by row: one long fp32 sum would lose the small terms."""
    return add_up(add_up(x * x, -1))


class ShardedAdam(Optimizer):
    """MindSpore's ``nn.AdamWeightDecay``, sharded, in place of ``AdamW(corrected=False)``.

    Each worker gets a share of the weights. It alone keeps their moments, updates them, and
    broadcasts the result. MindSpore offers that on Ascend only.

    The moments are stored under our names, so a run may resume without sharding.
    """

    def __init__(self, weights: Sequence[ms.Parameter], decay: float, eps: float) -> None:
        """Set up the sharding. Call ``join_workers`` first."""
        super().__init__(weights)
        ms.set_auto_parallel_context(parallel_mode="data_parallel", enable_parallel_optimizer=True)
        groups = [
            {"params": [x for x in weights if x.ndim > 1], "weight_decay": decay},
            {"params": [x for x in weights if x.ndim <= 1], "weight_decay": 0.0},
            {"order_params": list(weights)},
        ]
        self.adam = adam = nn.AdamWeightDecay(groups, eps=eps)
        adam.use_fused_opt = False  # the broadcast does not wait for that kernel, and loses updates
        for weight, m, v in zip(weights, adam.moments1, adam.moments2, strict=True):
            m.name, v.name = f"m.{weight.name}", f"v.{weight.name}"
        pairs = zip(adam.moments1, adam.moments2, strict=True)
        self.own = {x.name for pair in itertools.compress(pairs, adam.optim_filter) for x in pair}

    def construct(self, gradient: Tensor, rate: Tensor) -> None:
        ops.assign(self.t, self.t + 1.0)
        ops.assign(self.adam.learning_rate, rate)
        self.adam(tuple(self.layout.split(gradient)))

    def moments(self) -> Tensors:
        return {
            x.name: join_workers().sum(x.asnumpy() if x.name in self.own else np.zeros(x.shape))
            for x in (*self.adam.moments1, *self.adam.moments2)
        }

    def placed(self, moments: Mapping[str, np.ndarray]) -> list[tuple[ms.Parameter, np.ndarray]]:
        own = (x for x in (*self.adam.moments1, *self.adam.moments2) if x.name in self.own)
        return [(x, moments.get(x.name, np.zeros(x.shape))) for x in own]


class WeightLoader:
    """Sets the optimizer's weights and the ``frozen`` ones, and resets the optimizer's state.

    It is a graph, since ``set_data`` on what a step has updated corrupts MindSpore 2.7's heap.
    That graph holds two more copies of every value, so with the CPU's kernels they are written
    ``in_place``, as ``adam_step`` writes them.
    """

    def __init__(
        self, optimizer: Optimizer, frozen: Sequence[ms.Parameter] = (), in_place: bool = False
    ) -> None:
        self._optimizer, self._weights = optimizer, (*optimizer.weights, *frozen)
        self._in_place = in_place
        self._assign: Graph | None = None

    def __call__(self, values: Mapping[str, np.ndarray]) -> None:
        """Load the weights. The optimizer's state is loaded too if it is given, else zeroed."""
        pairs = [(x, values[x.name]) for x in self._weights] + self._optimizer.placed(values)
        targets, arrays = zip(*pairs, (self._optimizer.t, values.get("t", 0)), strict=True)
        if self._in_place:
            for target, array in zip(targets, arrays, strict=True):
                target.asnumpy()[...] = array
        else:
            self._assign = self._assign or Graph(Assign(targets))
            self._assign(*(np.asarray(x, np.float32) for x in arrays))


class Assign(nn.Cell):
    def __init__(self, targets: Sequence[ms.Parameter]) -> None:
        super().__init__(auto_prefix=False)
        self.targets = ms.ParameterTuple(targets)

    def construct(self, *values: Tensor) -> Tensor:
        for i in range(len(values)):
            ops.assign(self.targets[i], values[i])
        return values[-1]
