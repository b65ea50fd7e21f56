"""MindSpore's own optimizer sharding, which is its answer to ZeRO's first stage.

In data-parallel mode it gives each worker a share of the weights. The worker alone keeps their
moments, updates them, and broadcasts the result. MindSpore offers that on Ascend only.
"""

from collections.abc import Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops


def switch_on_sharding() -> None:
    """Once the workers have joined, and before any optimizer is made."""
    ms.set_auto_parallel_context(parallel_mode="data_parallel", enable_parallel_optimizer=True)


class ShardedAdam(nn.Cell):
    """``nn.AdamWeightDecay``, in the place of our ``AdamW`` without bias correction.

    ``m`` and ``v`` are this worker's share, under our names, so a run may resume without sharding.
    """

    def __init__(self, weights: Sequence[ms.Parameter], decay: float, eps: float) -> None:
        super().__init__(auto_prefix=False)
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
            ms.ParameterTuple(
                x for x, owned in zip(moments, adam.optim_filter, strict=True) if owned
            )
            for moments in (adam.moments1, adam.moments2)
        )
        self.t = ms.Parameter(Tensor(np.zeros((), np.float32)), "t", requires_grad=False)

    def construct(self, gradients: tuple[Tensor, ...], rate: Tensor) -> None:
        ops.assign(self.t, self.t + 1.0)
        ops.assign(self.adam.learning_rate, rate)
        self.adam(tuple(gradients))
