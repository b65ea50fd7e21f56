"""Optimizers, written out: MindSpore's are marked for removal, and its LAMB has no CPU kernel."""

from collections.abc import Collection, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.layers import add_up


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
    weight_norm, update_norm = ops.sqrt(squared_norm(weight)), ops.sqrt(squared_norm(update))
    ratio = ops.minimum(weight_norm / ops.maximum(update_norm, 1e-30), 10.0)
    return ops.select(ops.minimum(weight_norm, update_norm) > 0, ratio, ops.ones_like(ratio))


def squared_norm(x: Tensor) -> Tensor:
    """Row by row: one running fp32 sum over millions of terms loses the small ones."""
    return add_up(add_up(x * x, -1))
