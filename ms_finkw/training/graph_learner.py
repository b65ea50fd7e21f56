"""A network and its optimizer as MindSpore graphs: the training step, and inference."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import mindspore as ms
import numpy as np
from mindspore import Tensor, amp, nn, ops

from ms_finkw.models.encoder import reload_kernels, set_hardware
from ms_finkw.models.layers import add_up
from ms_finkw.runtime.batching import Signature
from ms_finkw.runtime.device import Hardware, has_kernels
from ms_finkw.runtime.graph import Graph, get_weights
from ms_finkw.training.adam_kernel import adam_step
from ms_finkw.training.learner import Batch, Tensors, Update, is_frozen
from ms_finkw.training.optimizers import (
    ROW,
    AdamW,
    Lamb,
    Optimizer,
    ShardedAdam,
    WeightLoader,
)
from ms_finkw.training.settings import TrainingArguments

EPSILON = 1e-6  # as in Google's and Huawei's code


class Network(NamedTuple):
    """A task's model, its cells for the loss and for inference, and their input signatures."""

    model: nn.Cell
    loss: nn.Cell  # *batch -> (sum, count)
    batch: Sequence[Signature]
    inference: nn.Cell  # *inputs -> output
    inputs: Sequence[Signature]
    fresh: Collection[str] = ()  # the weights that were not pre-trained


class GraphLearner:
    """The ``Learner`` for MindSpore.

    An update is three graphs around one flat buffer of gradients. The first adds a micro-batch's
    gradients to it, the second sums it over the workers, and the third applies and clears it. The
    host waits for the device only once, to learn from the second whether the gradients are finite.
    """

    framework = "MindSpore"

    def __init__(
        self,
        network: Network,
        arguments: TrainingArguments,
        hardware: Hardware,
        workers: int = 1,
        sharded: bool = False,
        jit_level: str = "O0",
        tokens: int = 0,
    ) -> None:
        """Build the graphs. ``tokens`` is the most in a micro-batch, for ``set_hardware``."""
        self.model, self.clip, self.sharded = network.model, arguments.clip, sharded
        self.device, self.precision = hardware.device, set_hardware(self.model, hardware, tokens)
        parameters = self.model.trainable_params()
        weights = [w for w in parameters if not is_frozen(w.name, arguments.freeze)]
        frozen = [w for w in parameters if is_frozen(w.name, arguments.freeze)]
        self.optimizer: Optimizer
        if sharded:
            self.optimizer = ShardedAdam(weights, arguments.decay, EPSILON)
        elif arguments.optimizer == "lamb":
            self.optimizer = Lamb(weights, arguments.decay, EPSILON, network.fresh)
        else:
            corrected = arguments.optimizer == "adamw"
            self.optimizer = AdamW(weights, arguments.decay, EPSILON, corrected)

        sums, graph = self.optimizer.layout.buffer("sums"), partial(Graph, jit_level=jit_level)
        self.sums, self.has_kernels = sums, has_kernels(hardware)
        accumulate = Accumulate(network.loss, self.optimizer, sums, self.device == "ascend")
        self.accumulate = graph(accumulate, ((), "float32"), *network.batch)
        self.reduce = graph(Reduce(sums, workers))
        self.apply, self.discard = graph(Apply(sums, self.optimizer)), graph(Apply(sums, None))
        self.inference = Graph(network.inference, *network.inputs)
        self._load = WeightLoader(self.optimizer, frozen, self.has_kernels)

    def restart(self, values: Mapping[str, np.ndarray]) -> None:
        """Load all the weights, and the optimizer's state if it is given."""
        self._load(values)
        reload_kernels(self.model)

    def update(self, rate: float, scale: float, micro_batches: Sequence[Batch]) -> Update:
        """Take one optimizer step. If any worker's gradient is not finite, none applies it."""
        for batch in micro_batches:
            self.accumulate.run(np.array(scale, np.float32), *batch)
        squares, loss, count, overflows = self.reduce().astype(float)
        with np.errstate(all="ignore"):
            to_mean = 1 / (count * scale)
            loss, norm = loss / count, np.sqrt(squares) * to_mean
            factor = to_mean * self.clip / max(norm, self.clip)
        applied = bool(not overflows and np.isfinite(norm))
        if applied and self.has_kernels and isinstance(self.optimizer, AdamW):
            adam_step(self.optimizer, sums := self.sums.asnumpy(), float(factor), rate)
            sums.fill(0)
        else:
            (self.apply if applied else self.discard).run(*np.array([factor, rate], np.float32))
        reload_kernels(self.model)
        return Update(float(loss), float(norm), applied)

    def predict(self, *inputs: np.ndarray) -> np.ndarray:
        """Return the network's output, without dropout."""
        return self.inference(*inputs)

    def weights(self) -> Tensors:
        """Return a copy of all the model's weights, by name."""
        return get_weights(self.model)

    def state(self) -> Tensors:
        """Return the trained weights and the optimizer's state, without copying them on a CPU."""
        changing = *self.optimizer.weights, self.optimizer.t
        return {x.name: x.asnumpy() for x in changing} | self.optimizer.moments()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the weights and the optimizer's state that ``state()`` returned."""
        self.restart({x.name: x.asnumpy() for x in self.model.get_parameters()} | dict(state))


class Accumulate(nn.Cell):
    """(loss scale, *micro-batch): add the gradients to ``sums``.

    The buffer's last three values are the loss's sum and count, and the number of overflows.
    """

    def __init__(
        self, loss: nn.Cell, optimizer: Optimizer, sums: ms.Parameter, may_saturate: bool
    ) -> None:
        super().__init__(auto_prefix=False)
        self.scaled_loss = ScaledLoss(loss)
        self.layout, self.sums, self.may_saturate = optimizer.layout, sums, may_saturate
        self.loss_and_gradients = ms.value_and_grad(
            self.scaled_loss, None, optimizer.weights, has_aux=True
        )
        self.no_overflow = Tensor(np.zeros(1, np.float32))

    def construct(self, scale: Tensor, *batch: Tensor) -> Tensor:
        (_, totals), gradients = self.loss_and_gradients(scale, *batch)
        overflow = self.no_overflow
        if self.may_saturate:  # as the Ascend 910A does; all_finite then asks its status register
            overflow = 1.0 - amp.all_finite(gradients).astype(ms.float32).reshape(1)
        ops.assign_add(self.sums, self.layout.join(gradients, ops.concat((totals, overflow))))
        return totals


class Reduce(nn.Cell):
    """Sum the buffer over the workers. Return its squared norm, and its last three values."""

    def __init__(self, sums: ms.Parameter, workers: int) -> None:
        super().__init__(auto_prefix=False)
        self.sums, self.all_reduce = sums, ops.AllReduce() if workers > 1 else None

    def construct(self) -> Tensor:
        if self.all_reduce is not None:
            ops.assign(self.sums, self.all_reduce(self.sums))
        by_row = add_up(ops.square(self.sums).reshape(-1, ROW), -1)
        return ops.concat((add_up(by_row[:-1]).reshape(1), self.sums[-3:]))


class Apply(nn.Cell):
    """(factor, learning rate): give the scaled buffer to the optimizer, if any, and clear it."""

    def __init__(self, sums: ms.Parameter, optimizer: Optimizer | None) -> None:
        super().__init__(auto_prefix=False)
        self.sums, self.optimizer = sums, optimizer

    def construct(self, factor: Tensor, rate: Tensor) -> Tensor:
        if self.optimizer is not None:
            self.optimizer(self.sums * factor, rate)
        # The compiler would turn zeros_like into a constant of the buffer's size, and copy that.
        ops.assign(self.sums, ops.FillV2()(self.sums.shape, rate * 0.0))
        return rate


class ScaledLoss(nn.Cell):
    """Returns the loss times a scale, so that fp16 gradients do not vanish, and [sum, count]."""

    def __init__(self, loss: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.loss = loss

    def construct(self, scale: Tensor, *batch: Tensor) -> tuple[Tensor, Tensor]:
        total, count = self.loss(*batch)
        return total * scale, ops.stack((total, count))
