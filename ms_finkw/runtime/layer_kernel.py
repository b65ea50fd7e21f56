"""One encoder layer as a single CPU kernel, and its gradient as another.

It computes what ``models.encoder.Layer`` does with plain operators, and the tests hold it to that.
Sums, LayerNorm and softmax are in fp32, whatever the precision of the products.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ms_finkw.runtime import onednn
from ms_finkw.runtime.kernels import (
    AFTER_GELU,
    CENTRED,
    ROW_MULTIPLE,
    Attention,
    Linear,
    Piece,
    QuantizedLinear,
    attention_pieces,
    converted,
    float_type,
    in_parallel,
    outlier_units,
    row_blocks,
)
from ms_finkw.runtime.onednn import Step, empty

# The dense layers and the norms, in the order in which their pairs of weights are given.
PARTS = QKV, OUT, UP, DOWN, ATTENTION_NORM, OUTPUT_NORM = range(6)
DENSE = QKV, OUT, UP, DOWN


class Dropout(NamedTuple):
    """The pools of ``DropoutMasks``, and the first of this layer's sites."""

    by_unit: np.ndarray
    by_key: np.ndarray
    site: int


class LayerKernel:
    """A layer's constants and weights. ``infer``, ``forward`` and ``backward`` are the kernels.

    ``tokens`` are [rows, 2]: each row's sequence, from 1, and its draw. Spare rows have 0.
    """

    def __init__(self, config: Any, precision: str, dropout: Dropout | None = None) -> None:
        """Take what is needed from an ``EncoderConfig``."""
        self.heads, self.gelu = config.num_attention_heads, config.gelu
        self.epsilon, self.learns_table = config.layer_norm_eps, config.positions == "learned"
        self.precision, self.dropout, self.dtype = precision, dropout, float_type(precision)
        self.last: LayerPass | None = None

    def load(self, weights: Sequence[np.ndarray]) -> None:
        """Take the weights of ``PARTS``, and NEZHA's table if any. They are packed on first use."""
        self.weights, self.pairs = weights, [weights[2 * part : 2 * part + 2] for part in PARTS]
        self.table = weights[-1] if len(weights) > 2 * len(PARTS) else None
        self.linears: list[Linear | QuantizedLinear] = []
        self.transposed: list[onednn.Packed] = []

    def infer(self, x: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        return self._begin(tokens, trains=False).forward(x)

    def forward(self, x: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Run the layer with dropout, and keep what ``backward`` needs."""
        self.last = self._begin(tokens, trains=True)
        return self.last.forward(x)

    def backward(self, gradient: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the gradients of the last ``forward``'s x, and of the weights."""
        last, self.last = self.last, None
        assert last is not None
        self.transposed = self.transposed or in_parallel(
            lambda part: onednn.pack(self.pairs[part][0], self.dtype), DENSE
        )
        return last.backward(gradient)

    def _begin(self, tokens: np.ndarray, trains: bool) -> "LayerPass":
        self.linears = self.linears or in_parallel(self._linear, DENSE)
        return LayerPass(self, tokens, trains)

    def _linear(self, part: int) -> Linear | QuantizedLinear:
        weight, bias = self.pairs[part]
        if self.precision != "int8":
            return Linear(weight, bias, self.dtype)
        if part in (OUT, DOWN):
            return QuantizedLinear(weight, bias, AFTER_GELU if part == DOWN else CENTRED)
        outliers = outlier_units([*self.pairs[ATTENTION_NORM], *self.pairs[OUTPUT_NORM]])
        return QuantizedLinear(weight, bias, CENTRED, outliers)


class LayerPass:
    """A batch's way through a layer. All but attention is done on blocks of rows."""

    def __init__(self, kernel: LayerKernel, tokens: np.ndarray, trains: bool) -> None:
        self.kernel, self.trains = kernel, trains
        self.pairs, self.table = kernel.pairs, kernel.table
        self.dropout = kernel.dropout if trains else None
        counts = np.bincount(tokens[:, 0].astype(int))[1:]
        self.lengths, self.used = counts[counts > 0].tolist(), int(counts.sum())
        self.rows = -(-self.used // ROW_MULTIPLE) * ROW_MULTIPLE
        self.draws = tokens[: self.rows, 1].astype(int)
        self.width, self.inner = self.pairs[DOWN][0].shape
        self.scale = np.ones((1, 3 * self.width), "f4")  # of q, k and v
        self.scale[:, : self.width] = 1 / math.sqrt(self.width // kernel.heads)
        # What the gradient needs: each dense layer's input, and by a block's first row, the input
        # of GELU, and each norm's input and moments.
        self.inputs: dict[int, np.ndarray] = {}
        self.kept: dict[tuple[int, int], Sequence[np.ndarray]] = {}

    def forward(self, x: np.ndarray) -> np.ndarray:
        kernel, out = self.kernel, self._new(len(x), self.width, "f4")
        self.qkv = self._new(self.rows, 3 * self.width, kernel.dtype)
        mixed = self._new(self.rows, self.width, kernel.linears[OUT].dtype)
        if self.trains:
            widths = {QKV: self.width, UP: self.width, DOWN: self.inner}
            self.inputs = {n: empty((self.rows, size), kernel.dtype) for n, size in widths.items()}
            self.inputs[OUT] = mixed

        def project(rows: slice) -> None:
            kernel.linears[QKV](self._input(QKV, rows, x[rows]), self.qkv[rows], self._scaled)

        def finish(rows: slice) -> None:
            middle = empty(x[rows].shape)
            self._add_and_norm(OUT, ATTENTION_NORM, rows, mixed[rows], x[rows], middle)
            self._add_and_norm(DOWN, OUTPUT_NORM, rows, self._up(rows, middle), middle, out[rows])

        in_parallel(project, row_blocks(self.rows))
        in_parallel(lambda x: self._attention(x).forward(self._by_head(mixed)), self._pieces)
        in_parallel(finish, row_blocks(self.rows))
        return out

    def backward(self, gradient: np.ndarray) -> tuple[np.ndarray, ...]:
        kernel, d_x = self.kernel, self._new(len(gradient), self.width, "f4")
        # The gradients of each dense layer's output.
        d = [self._new(self.rows, len(self.pairs[part][0]), kernel.dtype) for part in DENSE]
        d_mixed, d_sum = empty(d[OUT].shape, kernel.dtype), empty(d[OUT].shape)
        d_qkv = self._new(self.rows, 3 * self.width, "f4")

        def finish(rows: slice) -> list[np.ndarray]:
            d_last, *last = self._norm_gradients(OUTPUT_NORM, rows, gradient[rows], d[DOWN])
            onednn.matmul(d[DOWN][rows], kernel.transposed[DOWN], d[UP][rows])
            onednn.gelu_gradient(kernel.gelu, self.kept[UP, rows.start][0], d[UP][rows])
            onednn.matmul(d[UP][rows], kernel.transposed[UP], d_last, ("sum", None))
            d_sum[rows], *first = self._norm_gradients(ATTENTION_NORM, rows, d_last, d[OUT])
            onednn.matmul(d[OUT][rows], kernel.transposed[OUT], d_mixed[rows])
            return [*first, *last]

        def attend(piece: Piece) -> np.ndarray | float:
            attention, learns = self._attention(piece), kernel.learns_table
            return attention.backward(self._by_head(d_mixed), self._split(d_qkv), learns)

        def project(rows: slice) -> None:
            d_qkv[rows, : self.width] *= self.scale[0, 0]
            onednn.copy(d_qkv[rows], d[QKV][rows])
            onednn.matmul(d[QKV][rows], kernel.transposed[QKV], d_x[rows], ("add", d_sum[rows]))

        norms = np.sum(in_parallel(finish, row_blocks(self.rows)), axis=0)
        tables = in_parallel(attend, self._pieces)
        in_parallel(project, row_blocks(self.rows))
        table = () if self.table is None else (sum(tables, np.zeros_like(self.table)),)
        return d_x, *self._dense_gradients(d), *norms, *table

    def _dense_gradients(self, outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the gradients of the dense layers' weights and biases, from their outputs'."""
        found = [empty(x.shape) for part in DENSE for x in self.pairs[part]]
        ones = converted(np.ones((1, self.rows), "f4"), self.kernel.dtype)

        def compute(task: tuple[int, slice]) -> None:
            part, units = task
            gradient = outputs[part][:, units]
            onednn.matmul(gradient.T, self.inputs[part], found[2 * part][units])
            onednn.matmul(ones, gradient, found[2 * part + 1][None, units])

        sizes = enumerate(x.shape[1] for x in outputs)
        in_parallel(compute, [(part, x) for part, size in sizes for x in row_blocks(size, size)])
        return found

    def _up(self, rows: slice, x: np.ndarray) -> np.ndarray:
        """Return GELU(x W^T + b)."""
        kernel, linear = self.kernel, self.kernel.linears[UP]
        x, out = self._input(UP, rows, x), empty((len(x), self.inner), linear.dtype)
        if not self.trains:
            return linear(x, out, (kernel.gelu, None))
        self.kept[UP, rows.start] = (linear(x, out),)
        return onednn.gelu(kernel.gelu, out, self.inputs[DOWN][rows])

    def _add_and_norm(
        self, part: int, norm: int, rows: slice, x: np.ndarray, rest: np.ndarray, out: np.ndarray
    ) -> None:
        """Write LayerNorm(rest + dropout(x W^T + b)) into ``out``."""
        total = empty(out.shape) if self.trains else out
        self.kernel.linears[part](x, total, *self._dropped(norm, rows), ("add", rest))
        gamma, beta = self.pairs[norm]
        moments = onednn.layer_norm(total, gamma, beta, self.kernel.epsilon, out)
        self.kept[norm, rows.start] = total, moments

    def _norm_gradients(
        self, norm: int, rows: slice, gradient: np.ndarray, d_dense: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Return the gradients of the sum, gamma and beta, and write that of the dense layer."""
        (total, moments), gamma = self.kept[norm, rows.start], self.pairs[norm][0]
        found = onednn.layer_norm_gradients(total, gamma, moments, self.kernel.epsilon, gradient)
        masks = [mask for _, mask in self._dropped(norm, rows)]
        onednn.copy(math.prod(masks, start=found[0]), d_dense[rows])
        return found

    def _dropped(self, norm: int, rows: slice) -> list[tuple[str, np.ndarray]]:
        """Return the step, if any, that applies dropout before one of the two norms."""
        if self.dropout is None:
            return []
        site = self.dropout.site + norm - ATTENTION_NORM
        return [("multiply", self.dropout.by_unit[self.draws[rows] + site])]

    def _attention(self, piece: Piece) -> Attention:
        keep = None
        if self.dropout is not None:
            sites = self.dropout.site + 2 + np.arange(self.kernel.heads)
            keep = self.dropout.by_key[piece.of(self.draws[:, None] + sites), : piece.length]
        return Attention(piece, self._split(self.qkv), self.table, keep)

    def _input(self, part: int, rows: slice, x: np.ndarray) -> np.ndarray:
        """Return a dense layer's input, which training keeps in the type of the products."""
        return onednn.copy(x, self.inputs[part][rows]) if self.trains else x

    def _new(self, rows: int, width: int, dtype: np.dtype | str) -> np.ndarray:
        """Return a matrix that is 0 in the rows without a token."""
        x = empty((rows, width), dtype)
        x[self.used :] = 0
        return x

    def _by_head(self, x: np.ndarray) -> np.ndarray:
        return x.reshape(self.rows, self.kernel.heads, -1)

    def _split(self, qkv: np.ndarray) -> np.ndarray:
        return qkv.reshape(self.rows, 3, self.kernel.heads, -1)

    @property
    def _scaled(self) -> Step:
        return "multiply", self.scale

    @property
    def _pieces(self) -> list[Piece]:
        return list(attention_pieces(self.lengths, self.kernel.heads))
