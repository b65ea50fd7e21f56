"""Optimizers, written out: MindSpore's own are marked for removal or change."""

from collections.abc import Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops


class AdamW(nn.Cell):
    """Adam with decoupled weight decay, which spares biases and LayerNorm (all vectors).

    m = b1 m + (1 - b1) g        v = b2 v + (1 - b2) g^2
    w = w - rate * (m / (1 - b1^t) / (sqrt(v / (1 - b2^t)) + eps) + decay * w)
    """

    def __init__(
        self, weights: Sequence[ms.Parameter], decay: float = 0.0, eps: float = 1e-8
    ) -> None:
        super().__init__(auto_prefix=False)
        self.b1, self.b2, self.eps = 0.9, 0.999, eps
        self.decays = tuple(decay if weight.ndim > 1 else 0.0 for weight in weights)
        self.weights = ms.ParameterTuple(weights)
        self.m = self.weights.clone("m", "zeros")
        self.v = self.weights.clone("v", "zeros")
        self.t = ms.Parameter(Tensor(np.zeros((), np.float32)), "t", requires_grad=False)

    def construct(self, gradients: tuple[Tensor, ...], rate: Tensor) -> None:
        t = self.t + 1.0
        ops.assign(self.t, t)
        m_scale, v_scale = 1.0 / (1.0 - ops.pow(self.b1, t)), 1.0 / (1.0 - ops.pow(self.b2, t))
        for i in range(len(gradients)):
            weight, gradient = self.weights[i], gradients[i]
            m = self.m[i] * self.b1 + gradient * (1 - self.b1)
            v = self.v[i] * self.b2 + gradient * gradient * (1 - self.b2)
            update = m * m_scale / (ops.sqrt(v * v_scale) + self.eps)
            if self.decays[i]:
                update = update + weight * self.decays[i]
            ops.assign(self.m[i], m)
            ops.assign(self.v[i], v)
            ops.assign(weight, weight - update * rate)
