"""NEZHA's relative positions. Shapes are named as in ``encoder``."""

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.layers import Product, Tensors, add_up, parameter


class RelativePositions(nn.Cell):
    """NEZHA's two terms, computed against the 2K + 1 rows of T instead of an [L, L, d] array."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.head_size = config.head_size
        shape = 2 * config.max_relative_position + 1, config.head_size
        learned = config.positions == "learned"
        self.table = parameter(*shape) if learned else Tensor(sinusoids(*shape))
        self.times = Product()
        self.times_transposed = Product(transposed=True)

    def key_term(self, q: Tensor, distances: Tensors) -> Tensor:
        """q_i . T[p]: [B, H, L, d] -> [B, H, L, L]."""
        batch, heads, length, _ = q.shape
        by_row = self.times_transposed(q.reshape(-1, self.head_size), self.table)
        by_key = ops.gather(by_row.reshape(batch * heads, -1), distances[0], 1)
        return by_key.reshape(batch, heads, length, length)

    def value_term(self, weights: Tensor, distances: Tensors) -> Tensor:
        """sum_j weights_ij T[p]: [B, H, L, L] -> [B, H, L, d]."""
        batch, heads, length, _ = weights.shape
        _, key_of_row, row_has_key, far_left, far_right = distances
        # Each inner row of T belongs to one key; the first and last collect all the keys beyond K.
        near = ops.gather(weights.reshape(batch * heads, -1), key_of_row, 1) * row_has_key
        weights = weights.reshape(batch * heads, length, length)
        first, inner, last = self.table[:1], self.table[1:-1], self.table[-1:]
        mixed = (
            self.times(near.reshape(-1, inner.shape[0]), inner)
            + self.times(add_up(weights * far_left, 2).reshape(-1, 1), first)
            + self.times(add_up(weights * far_right, 2).reshape(-1, 1), last)
        )
        return mixed.reshape(batch, heads, length, self.head_size)


class Distances(nn.Cell):
    """What ``RelativePositions`` needs in every layer, for M = B * H attention maps.

    row_of_key   [L, L]          for each (i, j), where (i, p) lies in a flat [L, 2K + 1] array
    key_of_row   [L, 2K - 1]     for each inner (i, p), where (i, j) lies in a flat [L, L] array
    row_has_key  [M, L, 2K - 1]  1 where that j is inside the sequence
    far_left     [M, L, L]       1 where j - i <= -K
    far_right    [M, L, L]       1 where j - i >= K
    """

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.reach = config.max_relative_position
        self.places = Tensor(np.arange(config.max_tokens, dtype=np.int32))
        self.inner = Tensor(np.arange(1 - self.reach, self.reach, dtype=np.int32))

    def construct(self, like: Tensor) -> Tensors:
        """``like`` has the shape of the attention weights, [B, H, L, L]."""
        batch, heads, length, _ = like.shape
        maps, reach = batch * heads, self.reach
        i = self.places[:length].reshape(-1, 1)
        distance = i.reshape(1, -1) - i
        row_of_key = i * (2 * reach + 1) + ops.minimum(ops.maximum(distance, -reach), reach) + reach
        j = i + self.inner
        inside = ops.logical_and(j >= 0, j <= i[-1:])
        key_of_row = (i * length + j) * inside.astype(ms.int32)
        return (
            row_of_key,
            key_of_row,
            ops.broadcast_to(inside.astype(ms.float32), (maps, length, 2 * reach - 1)),
            ops.broadcast_to((distance <= -reach).astype(ms.float32), (maps, length, length)),
            ops.broadcast_to((distance >= reach).astype(ms.float32), (maps, length, length)),
        )


def sinusoids(rows: int, size: int) -> np.ndarray:
    """T[p, 2k] = sin(p / 10000^(2k / d)), and T[p, 2k + 1] is the cosine.

    The released weights were trained with p = distance + K. The NEZHA paper's formula takes the
    signed distance instead, and a model written from it loads them and computes something else.
    """
    angles = np.arange(rows)[:, None] / 10000 ** (np.arange(0, size, 2) / size)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(rows, size).astype(np.float32)
