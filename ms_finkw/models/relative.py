"""NEZHA's relative positions. Shapes are named as in ``encoder``."""

import functools

import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.layers import Product, TensorTuple, axis_swapper, parameter, swap_orders


class RelativePositions(nn.Cell):
    """NEZHA's two terms. Each query's place i has one product, for all sequences and heads."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        shape = 2 * config.max_relative_position + 1, config.head_size
        self.table = parameter(*shape) if config.positions == "learned" else _shared_table(*shape)
        self.swap = axis_swapper()
        self.times = Product(batched=True)
        self.times_transposed = Product(batched=True, transposed=True)

    def key_term(self, q: Tensor, distances: TensorTuple) -> Tensor:
        """Return q_i . T[p]: [B, H, L, d] -> [B, H, L, L]."""
        return self.by_place(self.times_transposed, q, distances)

    def value_term(self, weights: Tensor, distances: TensorTuple) -> Tensor:
        """Return sum_j weights_ij T[p]: [B, H, L, L] -> [B, H, L, d]."""
        return self.by_place(self.times, weights, distances)

    def by_place(self, times: Product, x: Tensor, distances: TensorTuple) -> Tensor:
        """Multiply each x[:, :, i] by the rows of T for the place i, which are [L, d]."""
        (batch, heads, length, width), (rows, order, back) = x.shape, distances
        y = times(self.swap(x.reshape(-1, width), order, back), ops.gather(self.table, rows, 0))
        width = y.shape[3]
        return self.swap(y.reshape(-1, width), back, order).reshape(batch, heads, length, width)


class Distances(nn.Cell):
    """What ``RelativePositions`` needs in every layer: p [1, L, L], and orders for [B * H, L]."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.reach, self.heads = config.max_relative_position, config.num_attention_heads
        self.places = Tensor(np.arange(config.max_tokens, dtype=np.int32))

    def construct(self, mask: Tensor) -> TensorTuple:
        batch, length = mask.shape
        places = self.places[:length]
        distances = places.reshape(1, 1, -1) - places.reshape(1, -1, 1)
        rows = ops.minimum(ops.maximum(distances, -self.reach), self.reach) + self.reach
        return (rows, *swap_orders(1, batch * self.heads, length))


def sinusoids(rows: int, size: int) -> np.ndarray:
    """Return the table T[p, 2k] = sin(p / 10000^(2k / d)), with the cosine at T[p, 2k + 1].

    The released weights were trained with p = distance + K. The NEZHA paper's formula takes the
    signed distance instead, and a model written from it loads them and computes something else.
    """
    angles = np.arange(rows)[:, None] / 10000 ** (np.arange(0, size, 2) / size)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(rows, size).astype(np.float32)


@functools.cache
def _shared_table(rows: int, size: int) -> Tensor:
    """Return one tensor of sinusoids for all layers, so that the compiler looks it up only once."""
    return Tensor(sinusoids(rows, size))
