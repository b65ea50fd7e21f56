"""Building blocks: matrix products in a chosen precision, and dropout that can be resumed."""

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
from mindspore.common.initializer import initializer

from ms_finkw.models.config import DRAWS, MAX_TRAINING_TOKENS

TensorTuple = tuple[Tensor, ...]

DTYPES = {"fp32": ms.float32, "fp16": ms.float16, "bf16": ms.bfloat16}
# Tensor.sum compiles to an operator that declares no device; this one declares them all.
add_up = ops.ReduceSum()


class Product(nn.Cell):
    """a @ b, or a @ b^T, computed in ``dtype``, with inputs and output in fp32.

    Mixed precision is this cell alone: weights, sums, softmax and LayerNorm stay in fp32.
    """

    def __init__(self, batched: bool = False, transposed: bool = False) -> None:
        super().__init__()
        self.times = (ops.BatchMatMul if batched else ops.MatMul)(transpose_b=transposed)
        self.precision = "fp32"
        self.dtype = ms.float32

    def construct(self, a: Tensor, b: Tensor) -> Tensor:
        if self.precision == "fp32":
            return self.times(a, b)
        return self.times(a.astype(self.dtype), b.astype(self.dtype)).astype(ms.float32)


def set_precision(network: nn.Cell, precision: str) -> None:
    """Set the precision of every matrix product in the network."""
    for _, cell in network.cells_and_names():
        if isinstance(cell, Product):
            cell.precision, cell.dtype = precision, DTYPES[precision]


def device_target() -> str:
    """Return MindSpore's name for the device on which the cells that are built now will run."""
    return str(ms.get_context("device_target"))


class Add(nn.Cell):
    """a + b, of one shape. MindSpore's own gradient allows for broadcasts, at 4 more operators."""

    def construct(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def bprop(self, a: Tensor, b: Tensor, out: Tensor, gradient: Tensor) -> TensorTuple:
        return gradient, gradient


class Masked(nn.Cell):
    """x * mask, of one shape, with a gradient for x alone."""

    def construct(self, x: Tensor, mask: Tensor) -> Tensor:
        return x * mask

    def bprop(self, x: Tensor, mask: Tensor, out: Tensor, gradient: Tensor) -> TensorTuple:
        return gradient * mask, ops.zeros_like(mask)


class SwapByGather(nn.Cell):
    """Rows [B * P * Q, w] -> [B, Q, P, w], given ``swap_orders``.

    Gathering whole rows is ten times as fast as MindSpore's element-wise transpose on a CPU.
    """

    def construct(self, x: Tensor, order: Tensor, back: Tensor) -> Tensor:
        return ops.gather(x, order, 0)

    def bprop(
        self, x: Tensor, order: Tensor, back: Tensor, out: Tensor, gradient: Tensor
    ) -> TensorTuple:
        rows = ops.gather(gradient.reshape(x.shape), back.reshape(-1), 0)
        return rows, ops.zeros_like(order), ops.zeros_like(back)


class SwapByTranspose(nn.Cell):
    """The same by a plain transpose, for a card. It needs only the shape of the orders."""

    def construct(self, x: Tensor, order: Tensor, back: Tensor) -> Tensor:
        return x.reshape((*back.shape, x.shape[1])).transpose(0, 2, 1, 3)


def axis_swapper() -> nn.Cell:
    """Return the cell that swaps two axes the quicker on this device."""
    return SwapByGather() if device_target() == "CPU" else SwapByTranspose()


def swap_orders(batch: int, first: int, second: int) -> TensorTuple:
    """Return the row indices that turn [B, P, Q] into [B, Q, P], and those that turn it back."""
    rows = ops.CumSum()(ops.ones((batch * first * second,), ms.int32), 0) - 1
    return (
        rows.reshape(batch, first, second).transpose(0, 2, 1),
        rows.reshape(batch, second, first).transpose(0, 2, 1),
    )


class Dense(nn.Cell):
    """x W^T + b: [N, inputs] -> [N, outputs]."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = parameter(outputs, inputs)
        self.bias = parameter(outputs)
        self.times = Product(transposed=True)

    def construct(self, x: Tensor) -> Tensor:
        return ops.bias_add(self.times(x, self.weight), self.bias)


class DropoutMasks(nn.Cell):
    """A fixed pool of random dropout masks. A token takes the row at its draw + a site.

    A draw is the token's random number, and a site numbers a place in the network with dropout.

    The generator inside MindSpore's Dropout cannot be saved, and differs from device to device.
    Here the only random state is the draws, which come with the batch. So a resumed run, or one on
    another number of workers, drops the very same units.
    """

    def __init__(self, rate: float, width: int, heads: int, sites: int) -> None:
        super().__init__()
        self.width = width
        shape = (DRAWS + sites, max(width, MAX_TRAINING_TOKENS))
        pool = (np.random.default_rng(0).random(shape, np.float32) >= rate) / np.float32(1 - rate)
        self.by_unit = Tensor(np.ascontiguousarray(pool[:, :width]))
        self.by_key = Tensor(np.ascontiguousarray(pool[:, :MAX_TRAINING_TOKENS]))
        self.head_sites = Tensor(np.arange(heads, dtype=np.int32).reshape(1, heads, 1))

    def states(self, draws: Tensor, site: int) -> Tensor:
        """Return the masks [N, D] for hidden states, given N draws of any shape."""
        return ops.gather(self.by_unit, draws.reshape(-1) + site, 0)

    def attention(self, draws: Tensor, site: int) -> Tensor:
        """Return the masks [B, H, L, L] for draws [B, L]. Each head has a site of its own."""
        pool = self.by_key[:, : draws.shape[1]]
        return ops.gather(pool, draws.expand_dims(1) + self.head_sites + site, 0)


def parameter(*shape: int) -> ms.Parameter:
    """Create a parameter of this shape, filled with zeros."""
    return ms.Parameter(initializer("zeros", shape))


def length_of(x: Tensor, axis: int) -> Tensor:
    """Return a size as a tensor. A loop up to a plain int is unrolled, or fails if sizes vary."""
    return ops.TensorShape()(x)[axis].astype(ms.int32)


def with_row(x: Tensor, index: Tensor, row: Tensor) -> Tensor:
    """Return ``x`` with one row replaced. Loops collect results so, as shapes must stay fixed."""
    return ops.tensor_scatter_update(x, index.reshape(1, 1), row.expand_dims(0))


def cross_entropies(logits: Tensor, answers: Tensor) -> Tensor:
    """Return each row's cross-entropy [N], for logits [N, C] and class indices [N]."""
    return -ops.gather_elements(ops.log_softmax(logits, -1), 1, answers.reshape(-1, 1)).reshape(-1)
