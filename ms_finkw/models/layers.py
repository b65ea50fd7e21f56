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
