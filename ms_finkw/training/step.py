"""A training step as one graph."""

import mindspore as ms
from mindspore import Tensor, nn

from ms_finkw.training.optimizers import AdamW


class TrainStep(nn.Cell):
    """Forward, backward and update: (learning rate, *batch) -> the loss before the update."""

    def __init__(self, loss: nn.Cell, optimizer: AdamW) -> None:
        super().__init__(auto_prefix=False)
        self.loss = loss
        self.optimizer = optimizer
        self.loss_and_gradients = ms.value_and_grad(loss, None, optimizer.weights)
        self.set_train()

    def construct(self, rate: Tensor, *batch: Tensor) -> Tensor:
        loss, gradients = self.loss_and_gradients(*batch)
        self.optimizer(gradients, rate)
        return loss
