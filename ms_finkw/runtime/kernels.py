"""The CPU's fused kernels for dense layers and attention, forward and backward.

They work on packed tokens: the rows of all sequences, one after another, with no padding. Each call
runs on one thread, and ``in_parallel`` spreads the calls over the cores. No token's result depends
on the other sequences in its batch.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ms_finkw.runtime import onednn
from ms_finkw.runtime.onednn import BFLOAT16, Step, empty

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 16  # more would only wait for the GIL
ROW_MULTIPLE = 16  # so that few shapes are compiled
ROWS_PER_BLOCK = 512  # fewer would stay in a nearer cache, but each call hands the GIL over
SCORES_PER_PIECE = 2**20
QUERIES_PER_BAND = 64
OUTLIERS = 16
# The byte that stands for 0. GELU's values are seldom far below it.
CENTRED, AFTER_GELU = 128, 16


@functools.cache
def cpu_precisions() -> tuple[str, ...]:
    """Return the precisions in which the kernels run on this machine, the quickest first."""
    if not onednn.is_available():
        return ()
    return ("int8", "bf16", "fp32") if onednn.has("avx512_bf16") else ("int8", "fp32")


def float_type(precision: str) -> np.dtype:
    """Return the type of the factors in the products that are not of integers."""
    return BFLOAT16 if precision != "fp32" and "bf16" in cpu_precisions() else np.dtype("f4")


def converted(x: np.ndarray, dtype: np.dtype | str) -> np.ndarray:
    return x if x.dtype == dtype else onednn.copy(x, empty(x.shape, dtype))


@functools.cache
def thread_count() -> int:
    from joblib import cpu_count  # which knows of a container's limit

    return min(int(cpu_count()), MAX_THREADS)


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), "kernel")


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return list(_threads().map(function, items))


def row_blocks(rows: int, most: int = ROWS_PER_BLOCK) -> list[slice]:
    """Cut rows into blocks of about one size, with as many for each thread."""
    count = thread_count() * -(-rows // (thread_count() * most))
    size = -(-rows // (count * ROW_MULTIPLE)) * ROW_MULTIPLE
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


class Linear:
    """x W^T + b in fp32 or bf16, with W packed once."""

    def __init__(self, weight: np.ndarray, bias: np.ndarray, dtype: np.dtype) -> None:
        self.dtype, self.bias = dtype, bias[None].copy()
        self.packed = onednn.pack(weight.T, dtype)

    def __call__(self, x: np.ndarray, out: np.ndarray, *steps: Step) -> np.ndarray:
        return onednn.matmul(converted(x, self.dtype), self.packed, out, *steps, bias=self.bias)


class QuantizedLinear:
    """x W^T + b in int8. Each row of W has a scale of its own, and so has each token.

    ``zero`` is the byte that stands for an input of 0. The inputs ``outliers`` are so large that
    their scale would round the others away, so they are multiplied in fp32, as in LLM.int8().
    """

    dtype = np.dtype("f4")

    def __init__(
        self, weight: np.ndarray, bias: np.ndarray, zero: int, outliers: Sequence[int] = ()
    ) -> None:
        self.zero, self.bias = np.full((1, 1), zero, "f4"), bias[None].copy()
        self.outliers, self.others = list(outliers), np.ones((1, weight.shape[1]), "f4")
        self.others[0, self.outliers] = 0
        self.exact = np.ascontiguousarray(weight[:, self.outliers].T)
        # Without VNNI, two products are summed in 16 bits, which full-range weights would overflow.
        largest = 127 if onednn.has("avx512_vnni") or onednn.has("avx2_vnni") else 63
        weight, integers = self._without_outliers(weight), empty(weight.shape, "i1")
        self.scales = _steps(weight, largest, largest)[:, 0]
        onednn.binary("multiply", weight, 1 / self.scales[:, None], integers)
        self.offsets = -self.zero * self.scales * integers.sum(1, "i4").astype("f4")
        self.packed = onednn.pack(integers.T, "i1")

    def __call__(self, x: np.ndarray, out: np.ndarray, *steps: Step) -> np.ndarray:
        integers, products = empty(x.shape, "u1"), out if out.dtype == "f4" else empty(out.shape)
        scales = _steps(rest := self._without_outliers(x), self.zero, 255 - self.zero)
        onednn.binary("multiply", rest, 1 / scales, integers, ("add", self.zero))
        sums: list[Step] = []
        if self.outliers:
            onednn.matmul(x.take(self.outliers, 1) / scales, self.exact, products)
            sums = [("sum", None)]
        onednn.matmul(integers, self.packed, products, *sums, scales=self.scales, bias=self.offsets)
        onednn.binary("multiply", products, scales, products, ("add", self.bias), *steps)
        return out if products is out else onednn.copy(products, out)

    def _without_outliers(self, x: np.ndarray) -> np.ndarray:
        return onednn.binary("multiply", x, self.others, empty(x.shape)) if self.outliers else x


def outlier_units(norm_weights: Iterable[np.ndarray]) -> list[int]:
    """Return the hidden units that hold a Transformer's huge values, from its gammas and betas.

    They are the same few throughout a model, and its norms have unusual weights for them.
    """
    oddness = np.sum([np.abs(x - np.median(x)) for x in norm_weights], axis=0)
    return np.argsort(-oddness, kind="stable")[: min(OUTLIERS, len(oddness) // 8)].tolist()


def _steps(x: np.ndarray, below: float | np.ndarray, above: float | np.ndarray) -> np.ndarray:
    """Return for each row the smallest step of which so many, below and above 0, cover it."""
    steps = np.maximum(x.min(1, keepdims=True) / -below, x.max(1, keepdims=True) / above)
    return np.maximum(steps, np.float32(1e-20))


class Piece(NamedTuple):
    """Some heads of so many sequences that have one length, and begin at the row ``start``."""

    start: int
    sequences: int
    length: int
    heads: slice

    def of(self, x: np.ndarray) -> np.ndarray:
        """Return its part of packed rows [N, H, d], as a view [B, H, L, d]."""
        rows = x[self.start : self.start + self.sequences * self.length, self.heads]
        return rows.reshape(self.sequences, self.length, *rows.shape[1:]).swapaxes(1, 2)


def attention_pieces(lengths: Iterable[int], heads: int) -> Iterator[Piece]:
    """Cut the attention of packed sequences into pieces whose scores fit in the cache."""
    start = 0
    for length, equal in itertools.groupby(lengths):
        fitting, left = max(SCORES_PER_PIECE // length**2, 1), len(list(equal))
        most = ROWS_PER_BLOCK // length if length > 1 else 1  # oneDNN errs on a batch of 1 x 1
        together = max(min(fitting // heads, most), 1)
        for count in (min(together, left - done) for done in range(0, left, together)):
            for head in range(0, heads, fitting):
                yield Piece(start, count, length, slice(head, head + fitting))
            start += count * length


class RelativeTable:
    """NEZHA's T[p], p = clip(j - i, -K, K) + K, applied without a table for each pair of tokens.

    A band of queries meets many distances only in the keys near it. Further off, on either side,
    all keys have one row of T.
    """

    def __init__(self, table: np.ndarray, length: int, dtype: np.dtype) -> None:
        self.reach, self.length = len(table) // 2, length
        self.furthest = min(self.reach + QUERIES_PER_BAND, length) - 1
        distances = np.arange(-self.furthest, self.furthest + 2)  # one spare, to align the rows
        self.places = np.clip(distances, -self.reach, self.reach) + self.reach
        self.rows = converted(table[self.places], dtype)[None, None]

    def write_products(self, x: np.ndarray, out: np.ndarray) -> None:
        """Write x_i . T[p] into ``out`` [B, H, L, L]."""
        products = empty((*x.shape[:3], len(self.places)))
        onednn.matmul(x, self.rows.swapaxes(2, 3), products)
        for left, near, right, by_key, by_distance in self._bands(out, products):
            left[...], near[...], right[...] = by_distance[..., :1], by_key, by_distance[..., -1:]

    def sum_by_distance(self, weights: np.ndarray) -> np.ndarray:
        """Sum weights [B, H, L, L] for each of ``rows``. Times those, it is sum_j w_ij T[p]."""
        sums = np.zeros((*weights.shape[:3], len(self.places)), "f4")
        for left, near, right, by_key, by_distance in self._bands(weights, sums):
            by_key[...] = near
            by_distance[..., 0] += np.einsum("...j->...", left)
            by_distance[..., -1] += np.einsum("...j->...", right)
        return converted(sums, self.rows.dtype)

    def gradient(self, sums: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return T's gradient from one of its uses, given the ``sums`` and the x of that use."""
        by_row = np.tensordot(converted(sums, "f4"), converted(x, "f4"), ((0, 1, 2), (0, 1, 2)))
        return np.eye(2 * self.reach + 1, dtype="f4")[:, self.places] @ by_row

    def _bands(self, pairs: np.ndarray, distances: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield views of each band: of its pairs in three parts, and of its distances in two ways.

        Moving one query on and one distance back stays at one key, so that view is only strides.
        """
        *outer, row, column = distances.strides
        by_key = as_strided(
            distances[..., self.furthest :], pairs.shape, (*outer, row - column, column)
        )
        for first in range(0, self.length, QUERIES_PER_BAND):
            band = slice(first, first + QUERIES_PER_BAND)
            start, stop = max(first - self.reach, 0), band.stop + self.reach
            rows = pairs[:, :, band]
            parts = rows[..., :start], rows[..., start:stop], rows[..., stop:]
            yield *parts, by_key[:, :, band, start:stop], distances[:, :, band]


class Attention:
    """softmax(q k^T) v for one piece, with NEZHA's terms if there is a ``table``.

    ``qkv`` is [N, 3, H, d], with q already scaled. ``keep`` is the weights' dropout mask.
    """

    def __init__(
        self, piece: Piece, qkv: np.ndarray, table: np.ndarray | None, keep: np.ndarray | None
    ) -> None:
        self.piece, self.keep, self.dtype = piece, keep, qkv.dtype
        self.q, self.k, self.v = (piece.of(qkv[:, n]) for n in range(3))
        self.relative = None if table is None else RelativeTable(table, piece.length, qkv.dtype)

    def forward(self, out: np.ndarray) -> None:
        """Write the piece's part of ``out`` [N, H, d]."""
        is_plain = self.keep is None and self.relative is None  # then NumPy never touches them
        weights = self._weights(self.dtype if is_plain else "f4")
        self._mix(weights if self.keep is None else weights * self.keep, self.v, self.piece.of(out))

    def backward(self, gradient: np.ndarray, out: np.ndarray, learns: bool) -> np.ndarray | float:
        """Write its part of qkv's gradient into ``out``. Return the table's, if that ``learns``."""
        gradient, weights = self.piece.of(gradient), self._weights()
        d_q, d_k, d_v = (self.piece.of(out[:, n]) for n in range(3))
        dropped, d_scores = weights, self._compare(gradient, self.v)
        if self.keep is not None:
            dropped, d_scores = weights * self.keep, d_scores * self.keep
        d_scores -= np.einsum("...j,...j->...", d_scores, weights)[..., None]
        d_scores *= weights
        self._mix(d_scores, self.k, d_q)
        onednn.matmul(converted(d_scores, self.dtype).swapaxes(2, 3), self.q, d_k)
        onednn.matmul(converted(dropped, self.dtype).swapaxes(2, 3), gradient, d_v)
        if self.relative is None or not learns:
            return 0.0
        uses = (d_scores, self.q), (dropped, gradient)
        return sum(self.relative.gradient(self.relative.sum_by_distance(w), x) for w, x in uses)

    def _weights(self, dtype: np.dtype | str = "f4") -> np.ndarray:
        """Return the softmax. Computing it again for the gradient is cheaper than keeping it."""
        scores = self._compare(self.q, self.k)
        weights = scores if dtype == scores.dtype else empty(scores.shape, dtype)
        onednn.softmax(*(x.reshape(-1, self.piece.length) for x in (scores, weights)))
        return weights

    def _compare(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return x_i . (y_j + T[p]): [B, H, L, L]."""
        products, steps = empty((*x.shape[:3], self.piece.length)), []
        if self.relative is not None:
            self.relative.write_products(x, products)
            steps.append(("sum", None))
        return onednn.matmul(x, y.swapaxes(2, 3), products, *steps)

    def _mix(self, weights: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
        """Write sum_j weights_ij (y_j + T[p]) into ``out`` [B, H, L, d]."""
        steps = []
        if self.relative is not None:
            onednn.matmul(self.relative.sum_by_distance(weights), self.relative.rows, out)
            steps.append(("sum", None))
        onednn.matmul(converted(weights, self.dtype), y, out, *steps)
