"""NEZHA's relative positions. Shapes are named as in ``encoder``."""

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.layers import Product, TensorTuple, parameter


class RelativePositions(nn.Cell):
    """NEZHA's two terms, as products with rows of T, and without an [L, L, d] array."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.head_size = config.head_size
        shape = 2 * config.max_relative_position + 1, config.head_size
        learned = config.positions == "learned"
        self.table = parameter(*shape) if learned else Tensor(sinusoids(*shape))
        self.times = Product()
        self.times_transposed = Product(transposed=True)

    def key_term(self, q: Tensor, distances: TensorTuple) -> Tensor:
        """Return q_i . T[p]: [B, H, L, d] -> [B, H, L, L]."""
        batch, heads, length, _ = q.shape
        rows = ops.gather(self.table, distances[0], 0)
        by_distance = self.times_transposed(q.reshape(-1, self.head_size), rows)
        # Reading its rows of 2L as rows of 2L - 1 moves each one place further than the last.
        skewed = by_distance.reshape(batch * heads, -1)[:, length:]
        return skewed.reshape(batch, heads, length, -1)[..., :length]

    def value_term(self, weights: Tensor, distances: TensorTuple) -> Tensor:
        """Return sum_j weights_ij T[p]: [B, H, L, L] -> [B, H, L, d]."""
        batch, heads, length, _ = weights.shape
        _, key_of_row, row_has_key, far_right, ones = distances
        # Each inner row of T belongs to one key, and the last row to all the keys from K on. The
        # first has the rest, so it is given all the weight, and the others their distance from it.
        near = ops.gather(weights.reshape(batch * heads, -1), key_of_row, 1) * row_has_key
        weights = weights.reshape(-1, length)
        first = self.table[:1]
        inner, last = self.table[1:-1] - first, self.table[-1:] - first
        mixed = (
            self.times(near.reshape(-1, inner.shape[0]), inner)
            + self.times(self.times(weights * far_right, ones), last)
            + self.times(self.times(weights, ones), first)
        )
        return mixed.reshape(batch, heads, length, self.head_size)


class Distances(nn.Cell):
    """What ``RelativePositions`` needs in every layer, for M = B * H attention maps.

    row          [2L]            p for each distance from -L to L - 1
    key_of_row   [L, 2K - 1]     for each inner (i, p), where (i, j) lies in a flat [L, L] array
    row_has_key  [M, L, 2K - 1]  1 where that j is inside the sequence
    far_right    [M * L, L]      1 where j - i >= K
    ones         [L, 1]          for sums, as a product is quicker than ReduceSum
    """

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.reach = config.max_relative_position
        self.places = Tensor(np.arange(config.max_tokens, dtype=np.int32))
        self.inner = Tensor(np.arange(1 - self.reach, self.reach, dtype=np.int32))

    def construct(self, like: Tensor) -> TensorTuple:
        """Return the five tensors, given one shaped like the attention weights, [B, H, L, L]."""
        batch, heads, length, _ = like.shape
        maps, reach = batch * heads, self.reach
        i = self.places[:length].reshape(-1, 1)
        distance = ops.concat((i - length, i)).reshape(-1)
        j = i + self.inner
        inside = ops.logical_and(j >= 0, j <= i[-1:])
        far_right = (i.reshape(1, -1) - i >= reach).astype(ms.float32)
        return (
            ops.minimum(ops.maximum(distance, -reach), reach) + reach,
            (i * length + j) * inside.astype(ms.int32),
            ops.broadcast_to(inside.astype(ms.float32), (maps, length, 2 * reach - 1)),
            ops.broadcast_to(far_right, (maps, length, length)).reshape(-1, length),
            (i >= 0).astype(ms.float32),
        )


def sinusoids(rows: int, size: int) -> np.ndarray:
    """Return the table T[p, 2k] = sin(p / 10000^(2k / d)), with the cosine at T[p, 2k + 1].

    The released weights were trained with p = distance + K. The NEZHA paper's formula takes the
    signed distance instead, and a model written from it loads them and computes something else.
    """
    angles = np.arange(rows)[:, None] / 10000 ** (np.arange(0, size, 2) / size)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(rows, size).astype(np.float32)
