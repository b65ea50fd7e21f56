"""Training steps, each one graph. A loss cell gives a sum, and the count to divide it by."""

import mindspore as ms
import numpy as np
from mindspore import Tensor, amp, nn, ops

from ms_finkw.training.optimizers import AdamW, squared_norm


class TrainStep(nn.Cell):
    """Forward and backward on a micro-batch, and after a batch's last one, the update.

    (learning rate, loss scale, is it the last, *micro-batch) -> [loss, gradient norm, applied]

    The update adds up the workers' gradients, takes the mean, undoes the loss scale and clips. If
    any gradient on any worker is not finite, no worker applies it.
    """

    def __init__(
        self, loss: nn.Cell, optimizer: AdamW, clip: float, workers: int, may_saturate: bool
    ) -> None:
        super().__init__(auto_prefix=False)
        self.scaled_loss = Scaled(loss)
        self.optimizer = optimizer
        self.clip, self.may_saturate = clip, may_saturate
        self.loss_and_gradients = ms.value_and_grad(
            self.scaled_loss, None, optimizer.weights, has_aux=True
        )
        self.sums = optimizer.weights.clone("sum", "zeros")
        self.totals = ms.Parameter(np.zeros(2, np.float32), "totals", requires_grad=False)
        self.nothing = Tensor(np.zeros(3, np.float32))
        self.all_reduce = ops.AllReduce() if workers > 1 else None

    def construct(self, rate: Tensor, scale: Tensor, last: Tensor, *batch: Tensor) -> Tensor:
        (_, totals), gradients = self.loss_and_gradients(scale, *batch)
        ops.assign_add(self.totals, totals)
        for i in range(len(gradients)):
            ops.assign_add(self.sums[i], gradients[i])
        if last:
            return self.update(rate, scale)
        return self.nothing

    def update(self, rate: Tensor, scale: Tensor) -> Tensor:
        overflow = self.nothing[:1]
        if self.may_saturate:  # as the Ascend 910A does; all_finite then asks its status register
            overflow = 1.0 - amp.all_finite(self.sums).astype(ms.float32).reshape(1)
        loss, count, overflow = ops.unstack(self.over_workers(ops.concat((self.totals, overflow))))
        to_mean = 1.0 / (count * scale)
        gradients = [self.over_workers(total) for total in self.sums]
        norm = ops.sqrt(ops.addn([squared_norm(gradient) for gradient in gradients])) * to_mean
        applied = ops.logical_and(overflow <= 0, ops.isfinite(norm))
        if applied:
            shrink = to_mean * self.clip / ops.maximum(norm, self.clip)
            self.optimizer([gradient * shrink for gradient in gradients], rate)
        for total in (*self.sums, self.totals):
            ops.assign(total, ops.zeros_like(total))
        return ops.stack((loss / count, norm, applied.astype(ms.float32)))

    def over_workers(self, x: Tensor) -> Tensor:
        return x if self.all_reduce is None else self.all_reduce(x)


class Scaled(nn.Cell):
    """The loss times a scale that keeps small fp16 gradients from vanishing, and [sum, count]."""

    def __init__(self, loss: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.loss = loss

    def construct(self, scale: Tensor, *batch: Tensor) -> tuple[Tensor, Tensor]:
        total, count = self.loss(*batch)
        return total * scale, ops.stack((total, count))


class SmallStep(nn.Cell):
    """(learning rate, *batch) -> loss, for a model so small that the guards would be most of it."""

    def __init__(self, loss: nn.Cell, optimizer: AdamW) -> None:
        super().__init__(auto_prefix=False)
        self.loss = Mean(loss)
        self.optimizer = optimizer
        self.loss_and_gradients = ms.value_and_grad(self.loss, None, optimizer.weights)
        self.set_train()

    def construct(self, rate: Tensor, *batch: Tensor) -> Tensor:
        loss, gradients = self.loss_and_gradients(*batch)
        self.optimizer(gradients, rate)
        return loss


class Mean(nn.Cell):
    def __init__(self, loss: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.loss = loss

    def construct(self, *batch: Tensor) -> Tensor:
        total, count = self.loss(*batch)
        return total / count
