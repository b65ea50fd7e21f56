"""Our own optimizers: MindSpore's are marked for removal, and its LAMB has no CPU kernel."""

import itertools
from collections.abc import Collection, Mapping, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.layers import add_up
from ms_finkw.runtime.graph import Graph


class AdamW(nn.Cell):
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
        super().__init__(auto_prefix=False)
        self.b1, self.b2, self.eps, self.corrected = 0.9, 0.999, eps, corrected
        self.betas = Tensor(np.array([self.b1, self.b2], np.float32))
        self.decays = tuple(decay if weight.ndim > 1 else 0.0 for weight in weights)
        self.adapted = (False,) * len(weights)
        self.weights = ms.ParameterTuple(weights)
        self.m = self.weights.clone("m", "zeros")
        self.v = self.weights.clone("v", "zeros")
        self.t = ms.Parameter(Tensor(np.zeros((), np.float32)), "t", requires_grad=False)

    def construct(self, gradients: tuple[Tensor, ...], rate: Tensor) -> None:
        t = self.t + 1.0
        ops.assign(self.t, t)
        m_scale, v_scale = 1.0, 1.0
        if self.corrected:
            m_scale, v_scale = ops.unstack(1 / (1 - ops.pow(self.betas, t)))
        for i in range(len(gradients)):
            weight, gradient = self.weights[i], gradients[i]
            m = self.m[i] * self.b1 + gradient * (1 - self.b1)
            v = self.v[i] * self.b2 + gradient * gradient * (1 - self.b2)
            update = m * m_scale / (ops.sqrt(v * v_scale) + self.eps)
            if self.decays[i]:
                update = update + weight * self.decays[i]
            size = rate * trust_ratio(weight, update) if self.adapted[i] else rate
            ops.assign(self.m[i], m)
            ops.assign(self.v[i], v)
            ops.assign(weight, weight - update * size)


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
        self.adapted = tuple(weight.ndim > 1 and weight.name not in fresh for weight in weights)


def trust_ratio(weight: Tensor, update: Tensor) -> Tensor:
    """Return LAMB's min(|weight| / |update|, 10), or 1 if either norm is 0."""
    weight_norm, update_norm = ops.sqrt(squared_norm(weight)), ops.sqrt(squared_norm(update))
    ratio = ops.minimum(weight_norm / ops.maximum(update_norm, 1e-30), 10.0)
    return ops.select(ops.minimum(weight_norm, update_norm) > 0, ratio, ops.ones_like(ratio))


def squared_norm(x: Tensor) -> Tensor:
    """Return the sum of squares, row by row: one long fp32 sum would lose the small terms."""
    return add_up(add_up(x * x, -1))


class ShardedAdam(nn.Cell):
    """MindSpore's ``nn.AdamWeightDecay``, sharded, in place of ``AdamW(corrected=False)``.

    Each worker gets a share of the weights. It alone keeps their moments, updates them, and
    broadcasts the result. MindSpore offers that on Ascend only.

    ``m`` and ``v`` are this worker's share, under our names, so a run may resume without sharding.
    """

    def __init__(self, weights: Sequence[ms.Parameter], decay: float, eps: float) -> None:
        """Set up the sharding. Call ``join_workers`` first."""
        super().__init__(auto_prefix=False)
        ms.set_auto_parallel_context(parallel_mode="data_parallel", enable_parallel_optimizer=True)
        self.weights = ms.ParameterTuple(weights)
        groups = [
            {"params": [x for x in weights if x.ndim > 1], "weight_decay": decay},
            {"params": [x for x in weights if x.ndim <= 1], "weight_decay": 0.0},
            {"order_params": list(weights)},
        ]
        self.adam = adam = nn.AdamWeightDecay(groups, eps=eps)
        adam.use_fused_opt = False  # the broadcast does not wait for that kernel, and loses updates
        for weight, m, v in zip(weights, adam.moments1, adam.moments2, strict=True):
            m.name, v.name = f"m.{weight.name}", f"v.{weight.name}"
        self.m, self.v = (
            ms.ParameterTuple(itertools.compress(moments, adam.optim_filter))
            for moments in (adam.moments1, adam.moments2)
        )
        self.t = ms.Parameter(Tensor(np.zeros((), np.float32)), "t", requires_grad=False)

    def construct(self, gradients: tuple[Tensor, ...], rate: Tensor) -> None:
        ops.assign(self.t, self.t + 1.0)
        ops.assign(self.adam.learning_rate, rate)
        self.adam(tuple(gradients))


class WeightLoader:
    """Sets the optimizer's weights and the ``frozen`` ones, and resets the optimizer's state.

    It is a graph, since ``set_data`` on what a step has updated corrupts MindSpore 2.7's heap.
    """

    def __init__(self, optimizer: AdamW, frozen: Sequence[ms.Parameter] = ()) -> None:
        self._weights = (*optimizer.weights, *frozen)
        self._state = (*optimizer.m, *optimizer.v, optimizer.t)
        self._assign = Graph(Assign((*self._weights, *self._state)))

    def __call__(self, values: Mapping[str, np.ndarray]) -> None:
        """Load the weights. The optimizer's state is loaded too if it is given, else zeroed."""
        weights = (np.asarray(values[x.name], np.float32) for x in self._weights)
        state = (values.get(x.name, np.zeros(x.shape, np.float32)) for x in self._state)
        self._assign(*weights, *state)


class Assign(nn.Cell):
    def __init__(self, targets: Sequence[ms.Parameter]) -> None:
        super().__init__(auto_prefix=False)
        self.targets = ms.ParameterTuple(targets)

    def construct(self, *values: Tensor) -> Tensor:
        for i in range(len(values)):
            ops.assign(self.targets[i], values[i])
        return values[-1]
