"""The cells through which an encoder's layers and a T5 call the CPU's kernels.

MindSpore's custom Python operators need fixed shapes. So the real tokens of a batch of any shape
are packed into the first of a fixed number of rows, and the kernels pass over the rest.
"""

from collections.abc import Callable

import mindspore as ms
from mindspore import Tensor, nn, ops

from ms_finkw.models.config import T5Config
from ms_finkw.models.layers import TensorTuple
from ms_finkw.models.t5 import T5
from ms_finkw.runtime.layer_kernel import LayerKernel
from ms_finkw.runtime.t5_kernel import T5Kernel


class Packing(nn.Cell):
    """Moves the real tokens of a batch [B, L] to the first of ``rows`` rows, and back."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows

    def places(self, mask: Tensor) -> Tensor:
        """Return each token's row [B * L]. Padding has that of the token before it."""
        return ops.CumSum()(mask.reshape(-1).astype(ms.int32), 0) - 1

    def pack(self, x: Tensor, mask: Tensor) -> Tensor:
        """[B * L, width] -> [rows, width]. Padding is given the place -1, which drops it."""
        places = (self.places(mask) + 1) * mask.reshape(-1).astype(ms.int32) - 1
        return ops.unsorted_segment_sum(x, places, self.rows)

    def unpack(self, x: Tensor, mask: Tensor) -> Tensor:
        return ops.gather(x, self.places(mask), 0)

    def tokens(self, mask: Tensor, draws: Tensor | None) -> Tensor:
        """Return the ``tokens`` that a ``LayerKernel`` takes: each row's sequence, and its draw."""
        sequences = ops.CumSum()(ops.ones_like(mask), 0)
        numbers = ops.zeros_like(mask) if draws is None else draws.astype(ms.float32)
        return self.pack(ops.stack((sequences, numbers), -1).reshape(-1, 2), mask)


class FusedLayer(nn.Cell):
    """(x, tokens, weights) -> the layer's output, in training. ``infer`` keeps no activations.

    An operator would copy the weights at every call. So the kernel is given them by
    ``reload_kernels``, and they are an input here only to receive their gradient.
    """

    def __init__(self, kernel: LayerKernel, rows: int) -> None:
        super().__init__()
        shapes = [weight.shape for weight in kernel.weights]
        self.kernel, states = kernel, (rows, shapes[0][1])
        self.infer = custom_operator(kernel.infer, states)
        self.forward = custom_operator(kernel.forward, states)
        self.backward = custom_operator(kernel.backward, states, *shapes)

    def construct(self, x: Tensor, tokens: Tensor, weights: TensorTuple) -> Tensor:
        return self.forward(ops.depend(x, weights), tokens)  # an unused input gets no gradient

    def bprop(
        self, x: Tensor, tokens: Tensor, weights: TensorTuple, out: Tensor, gradient: Tensor
    ) -> tuple[Tensor, Tensor, TensorTuple]:
        gradients = self.backward(ops.depend(gradient, out))
        return gradients[0], ops.zeros_like(tokens), gradients[1:]


class FusedEncoding(nn.Cell):
    """T5's ``Encoding``, for sources of ``rows`` tokens in all. The kernel keeps the result."""

    def __init__(self, model: T5, kernel: T5Kernel, rows: int) -> None:
        super().__init__(auto_prefix=False)
        self.words, self.packing = model.words, Packing(rows)
        self.layers = custom_operator(kernel.encode, (1,))

    def construct(self, source: Tensor, mask: Tensor) -> Tensor:
        x = ops.gather(self.words, source.reshape(-1), 0)
        return self.layers(self.packing.pack(x, mask), self.packing.tokens(mask, None))


class FusedDecoding(nn.Cell):
    """T5's ``Decoding``, for at most ``rows`` beams. The kernel keeps the caches."""

    def __init__(self, model: T5, kernel: T5Kernel, rows: int) -> None:
        super().__init__(auto_prefix=False)
        self.words, self.norm, self.head = model.words, model.decoder.norm, model.head
        self.packing = Packing(rows)
        self.layers = custom_operator(kernel.decode, (rows, model.width))

    def construct(self, tokens: Tensor, parents: Tensor) -> Tensor:
        every = ops.ones_like(parents)
        x = self.packing.pack(ops.gather(self.words, tokens.reshape(-1), 0), every)
        x = self.layers(x, self.packing.pack((parents + 1).astype(ms.float32), every))
        return ops.log_softmax(self.head(self.norm(self.packing.unpack(x, every))), -1)


def t5_kernel(model: T5, config: T5Config) -> T5Kernel:
    """Return the kernel of a T5 that has its weights."""
    weights = {name: x.asnumpy() for name, x in model.parameters_and_names()}
    stacks = model.encoder.positions, model.decoder.positions
    biases = tuple(x.table.asnumpy()[x.buckets.asnumpy()].T for x in stacks)
    return T5Kernel(config, weights, biases)


def custom_operator(function: Callable[..., object], *shapes: tuple[int, ...]) -> ops.Custom:
    """Return an operator that calls a function of arrays, whose fp32 results have these shapes."""
    shape, dtype = (shapes, (ms.float32,) * len(shapes)) if shapes[1:] else (shapes[0], ms.float32)
    return ops.Custom(function, lambda *_: shape, lambda *_: dtype, "pyfunc")
