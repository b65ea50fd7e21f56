"""One training loop for the small models: the two LSTMs, and the scorer's head."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn

from ms_finkw.runtime.batching import Signature
from ms_finkw.runtime.graph import Graph, get_weights
from ms_finkw.training.learner import Batch, Tensors
from ms_finkw.training.optimizers import AdamW, WeightLoader


class SmallTrainer:
    """Fits a small model with AdamW. Its graphs are compiled once, and serve any number of fits."""

    def __init__(
        self, model: nn.Cell, loss: nn.Cell, decay: float = 0.0, batch: Sequence[Signature] = ()
    ) -> None:
        """Build the graphs. Give ``batch``, the loss's input signatures, if the shapes vary."""
        optimizer = AdamW(model.trainable_params(), decay)
        signatures: list[Signature] = [((), "float32"), *batch] if batch else []
        self.model, self.load = model, WeightLoader(optimizer)
        self._step = Graph(SmallStep(loss, optimizer), *signatures)
        self.predict = Graph(model)

    def fit(
        self,
        weights: Tensors,
        epochs: Iterable[Iterable[Batch]],
        rates: Iterator[float],
        validation_loss: Callable[[], float] | None = None,
        patience: int | None = None,
    ) -> Tensors:
        """Train from ``weights`` on each epoch's batches, at the next of ``rates`` for each step.

        Return the last weights or, with ``validation_loss``, those for which it was lowest. These
        may be the first ones. Stop after ``patience`` epochs without a new lowest loss.
        """
        self.load(weights)
        lowest, stale = validation_loss() if validation_loss else 0.0, 0
        for batches in epochs:
            for batch in batches:
                self._step(np.array(next(rates), np.float32), *batch)
            if not validation_loss:
                continue
            if (loss := validation_loss()) < lowest:
                weights, lowest, stale = get_weights(self.model), loss, 0
            elif (stale := stale + 1) == patience:
                break
        return weights if validation_loss else get_weights(self.model)


class SmallStep(nn.Cell):
    """(learning rate, *batch) -> loss. Checks for overflow would cost more than the model."""

    def __init__(self, loss: nn.Cell, optimizer: AdamW) -> None:
        super().__init__(auto_prefix=False)
        self.loss = MeanLoss(loss)
        self.optimizer = optimizer
        self.loss_and_gradients = ms.value_and_grad(self.loss, None, optimizer.weights)
        self.set_train()

    def construct(self, rate: Tensor, *batch: Tensor) -> Tensor:
        loss, gradients = self.loss_and_gradients(*batch)
        self.optimizer(self.optimizer.layout.join(gradients), rate)
        return loss


class MeanLoss(nn.Cell):
    def __init__(self, loss: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.loss = loss

    def construct(self, *batch: Tensor) -> Tensor:
        total, count = self.loss(*batch)
        return total / count
