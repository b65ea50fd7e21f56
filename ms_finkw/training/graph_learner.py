"""A network and its optimizer as MindSpore graphs: the training step, and inference."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import mindspore as ms
import numpy as np
from mindspore import Tensor, amp, nn, ops

from ms_finkw.models.layers import set_precision
from ms_finkw.runtime.batching import Signature
from ms_finkw.runtime.graph import Graph, get_weights
from ms_finkw.runtime.workers import join_workers
from ms_finkw.training.learner import Batch, Tensors, Update, is_frozen
from ms_finkw.training.optimizers import AdamW, Lamb, ShardedAdam, WeightLoader, squared_norm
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
    """The ``Learner`` for MindSpore."""

    framework = "MindSpore"

    def __init__(
        self,
        network: Network,
        arguments: TrainingArguments,
        device: str,
        precision: str,
        workers: int = 1,
        sharded: bool = False,
    ) -> None:
        self.model, self.device, self.precision = network.model, device, precision
        set_precision(self.model, precision)
        parameters = self.model.trainable_params()
        weights = [w for w in parameters if not is_frozen(w.name, arguments.freeze)]
        frozen = [w for w in parameters if is_frozen(w.name, arguments.freeze)]
        self.optimizer: AdamW
        if sharded:
            self.optimizer = ShardedAdam(weights, arguments.decay, EPSILON)
        elif arguments.optimizer == "lamb":
            self.optimizer = Lamb(weights, arguments.decay, EPSILON, network.fresh)
        else:
            corrected = arguments.optimizer == "adamw"
            self.optimizer = AdamW(weights, arguments.decay, EPSILON, corrected)
        step = TrainStep(network.loss, self.optimizer, arguments.clip, workers, device == "ascend")
        self.step = Graph(step, ((), "float32"), ((), "float32"), ((), "bool_"), *network.batch)
        self.inference = Graph(network.inference, *network.inputs)
        self.restart = WeightLoader(self.optimizer, frozen)  # call it with all the new weights

    def update(self, rate: float, scale: float, micro_batches: Sequence[Batch]) -> Update:
        """Accumulate the micro-batches' gradients, and take one optimizer step."""
        settings = np.array(rate, np.float32), np.array(scale, np.float32)
        for number, batch in enumerate(micro_batches, 1):
            is_last = np.array(number == len(micro_batches))
            loss, norm, applied = self.step(*settings, is_last, *batch)
        return Update(float(loss), float(norm), bool(applied))

    def predict(self, *inputs: np.ndarray) -> np.ndarray:
        """Return the network's output, without dropout."""
        return self.inference(*inputs)

    def weights(self) -> Tensors:
        """Return a copy of all the model's weights, by name."""
        return get_weights(self.model)

    def state(self) -> Tensors:
        """Return the trained weights and the optimizer's state; every worker must call it."""
        changing = *self.optimizer.weights, *self.optimizer.m, *self.optimizer.v, self.optimizer.t
        state = {parameter.name: np.array(parameter.asnumpy()) for parameter in changing}
        if isinstance(self.optimizer, ShardedAdam):  # then each moment is with one worker
            for weight, kind in itertools.product(self.optimizer.weights, "mv"):
                own = state.get(name := f"{kind}.{weight.name}", np.zeros(weight.shape, np.float32))
                state[name] = join_workers().sum(own)
        return state

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the weights and the optimizer's state that ``state()`` returned."""
        self.restart(self.weights() | dict(state))


class TrainStep(nn.Cell):
    """One forward and backward pass on a micro-batch. The last of a batch also updates weights.

    (learning rate, loss scale, is it the last, *micro-batch) -> [loss, gradient norm, applied]

    The update adds up the workers' gradients, takes the mean, undoes the loss scale and clips. If
    any gradient on any worker is not finite, no worker applies it.
    """

    def __init__(
        self, loss: nn.Cell, optimizer: AdamW, clip: float, workers: int, may_saturate: bool
    ) -> None:
        super().__init__(auto_prefix=False)
        self.scaled_loss = ScaledLoss(loss)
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
        """Apply the summed gradients if finite, clear them, and return loss, norm and success."""
        overflow = self.nothing[:1]
        if self.may_saturate:  # as the Ascend 910A does; all_finite then asks its status register
            overflow = 1.0 - amp.all_finite(self.sums).astype(ms.float32).reshape(1)
        loss, count, overflow = ops.unstack(self.sum_workers(ops.concat((self.totals, overflow))))
        to_mean = 1.0 / (count * scale)
        gradients = [self.sum_workers(total) for total in self.sums]
        norm = ops.sqrt(ops.addn([squared_norm(gradient) for gradient in gradients])) * to_mean
        applied = ops.logical_and(overflow <= 0, ops.isfinite(norm))
        if applied:
            shrink = to_mean * self.clip / ops.maximum(norm, self.clip)
            self.optimizer([gradient * shrink for gradient in gradients], rate)
        for total in (*self.sums, self.totals):
            ops.assign(total, ops.zeros_like(total))
        return ops.stack((loss / count, norm, applied.astype(ms.float32)))

    def sum_workers(self, x: Tensor) -> Tensor:
        """Return the sum of ``x`` over all workers."""
        return x if self.all_reduce is None else self.all_reduce(x)


class ScaledLoss(nn.Cell):
    """Returns the loss times a scale, so that fp16 gradients do not vanish, and [sum, count]."""

    def __init__(self, loss: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.loss = loss

    def construct(self, scale: Tensor, *batch: Tensor) -> tuple[Tensor, Tensor]:
        total, count = self.loss(*batch)
        return total * scale, ops.stack((total, count))
