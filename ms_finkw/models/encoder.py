"""One Transformer encoder for BERT and NEZHA.

Shapes: B sequences of L tokens, hidden size D, H heads of size d. Between layers the states are a
[B * L, D] matrix, so that every dense layer is one plain matrix product.

MindSpore's CPU kernels keep a table of 16 bytes an element for every broadcast of two tensors, for
as long as the graph lives. So the layers broadcast nothing: masks are expanded once, before them.
"""

import math

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
from mindspore.common.initializer import initializer

from ms_finkw.models.config import EncoderConfig

# Added to the scores of padding. Its softmax weight is exactly 0, and it is finite in fp16.
MASKED = -1e4
SQRT_HALF = math.sqrt(0.5)
SQRT_8_OVER_PI = math.sqrt(8 / math.pi)


class Encoder(nn.Cell):
    """Embeddings and ``config.num_hidden_layers`` layers."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.hidden_size = config.hidden_size
        self.heads = config.num_attention_heads
        self.relative = config.positions == "sinusoidal"
        self.reach = config.max_relative_position
        self.embeddings = Embeddings(config)
        self.layers = nn.CellList([Layer(config) for _ in range(config.num_hidden_layers)])

    def construct(self, ids: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        """Token ids, segment ids and a float mask (1 on real tokens), [B, L] -> [B, L, D]."""
        batch, length = ids.shape
        padding = ((1.0 - mask) * MASKED).reshape(batch, 1, 1, length)
        padding = ops.broadcast_to(padding, (batch, self.heads, length, length))
        distances = ()
        if self.relative:
            distances = distance_indices(batch * self.heads, length, self.reach)
        x = self.embeddings(ids, segments)
        for layer in self.layers:
            x = layer(x, padding, distances)
        return x.reshape(batch, length, self.hidden_size)


class Embeddings(nn.Cell):
    """LayerNorm(word + segment + position), without the position in NEZHA: [B, L] -> [B * L, D]."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.hidden_size = config.hidden_size
        self.absolute = config.positions == "absolute"
        self.words = table(config.vocab_size, config.hidden_size)
        self.segments = table(config.type_vocab_size, config.hidden_size)
        if self.absolute:
            self.positions = table(config.max_position_embeddings, config.hidden_size)
        self.norm = layer_norm(config)

    def construct(self, ids: Tensor, segments: Tensor) -> Tensor:
        x = ops.gather(self.words, ids, 0) + ops.gather(self.segments, segments, 0)
        if self.absolute:
            x = x + ops.gather(self.positions, ops.range(0, ids.shape[1], 1), 0)
        return self.norm(x.reshape(-1, self.hidden_size))


class Layer(nn.Cell):
    """Attention, then a feed-forward network, each as LayerNorm(x + f(x))."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.exact_gelu = config.gelu == "erf"
        self.attention = Attention(config)
        self.attention_norm = layer_norm(config)
        self.up = dense(config.hidden_size, config.intermediate_size)
        self.down = dense(config.intermediate_size, config.hidden_size)
        self.output_norm = layer_norm(config)

    def construct(self, x: Tensor, padding: Tensor, distances: tuple[Tensor, ...]) -> Tensor:
        x = self.attention_norm(x + self.attention(x, padding, distances))
        return self.output_norm(x + self.down(self.gelu(self.up(x))))

    def gelu(self, x: Tensor) -> Tensor:
        """Written out, as ``ops.gelu`` broadcasts. tanh's form uses 1 + tanh(u) = 2 sigmoid(2u)."""
        if self.exact_gelu:
            return x * (ops.erf(x * SQRT_HALF) + 1.0) * 0.5
        return x * ops.sigmoid(x * (x * x * 0.044715 + 1.0) * SQRT_8_OVER_PI)


class Attention(nn.Cell):
    """Multi-head self-attention. NEZHA adds the terms in T:

    score_ij = (q_i . k_j + q_i . T[p]) / sqrt(d)      p = clip(j - i, -K, K) + K
    out_i    = sum_j softmax(score)_ij (v_j + T[p])
    """

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads, self.head_size = config.num_attention_heads, config.head_size
        self.scale = 1 / math.sqrt(config.head_size)
        self.qkv = dense(config.hidden_size, 3 * config.hidden_size)
        self.out = dense(config.hidden_size, config.hidden_size)
        self.times = ops.BatchMatMul()
        self.times_transposed = ops.BatchMatMul(transpose_b=True)
        self.relative = RelativePositions(config) if config.positions == "sinusoidal" else None

    def construct(self, x: Tensor, padding: Tensor, distances: tuple[Tensor, ...]) -> Tensor:
        batch, _, _, length = padding.shape
        qkv = self.qkv(x).reshape(batch, length, 3 * self.heads, self.head_size)
        q, k, v = ops.Split(1, 3)(qkv.transpose(0, 2, 1, 3))  # each [B, H, L, d]
        scores = self.times_transposed(q, k)
        if self.relative is not None:
            scores = scores + self.relative.key_term(q, distances)
        weights = ops.softmax(scores * self.scale + padding, -1)
        mixed = self.times(weights, v)
        if self.relative is not None:
            mixed = mixed + self.relative.value_term(weights, distances)
        return self.out(mixed.transpose(0, 2, 1, 3).reshape(-1, self.heads * self.head_size))


class RelativePositions(nn.Cell):
    """NEZHA's two terms, computed against the 2K + 1 rows of T instead of an [L, L, d] array."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.head_size = config.head_size
        self.rows = 2 * config.max_relative_position + 1
        self.table = Tensor(sinusoids(self.rows, config.head_size))
        self.times = ops.MatMul()
        self.times_transposed = ops.MatMul(transpose_b=True)

    def key_term(self, q: Tensor, distances: tuple[Tensor, ...]) -> Tensor:
        """q_i . T[p]: [B, H, L, d] -> [B, H, L, L]."""
        batch, heads, length, _ = q.shape
        by_row = self.times_transposed(q.reshape(-1, self.head_size), self.table)
        by_key = ops.gather(by_row.reshape(batch * heads, -1), distances[0], 1)
        return by_key.reshape(batch, heads, length, length)

    def value_term(self, weights: Tensor, distances: tuple[Tensor, ...]) -> Tensor:
        """sum_j weights_ij T[p]: [B, H, L, L] -> [B, H, L, d]."""
        batch, heads, length, _ = weights.shape
        _, key_of_row, row_has_key, far_left, far_right = distances
        # Each inner row of T belongs to one key; the first and last collect all the keys beyond K.
        near = ops.gather(weights.reshape(batch * heads, -1), key_of_row, 1) * row_has_key
        weights = weights.reshape(batch * heads, length, length)
        left = ops.ReduceSum(keep_dims=True)(weights * far_left, 2)
        right = ops.ReduceSum(keep_dims=True)(weights * far_right, 2)
        by_row = ops.concat((left, near, right), 2).reshape(-1, self.rows)
        return self.times(by_row, self.table).reshape(batch, heads, length, self.head_size)


def distance_indices(maps: int, length: int, reach: int) -> tuple[Tensor, ...]:
    """What ``RelativePositions`` needs for M = B * H attention maps and K = ``reach``.

    row_of_key   [L, L]          for each (i, j), where (i, p) lies in a flat [L, 2K + 1] array
    key_of_row   [L, 2K - 1]     for each inner (i, p), where (i, j) lies in a flat [L, L] array
    row_has_key  [M, L, 2K - 1]  1 where that j is inside the sequence
    far_left     [M, L, L]       1 where j - i <= -K
    far_right    [M, L, L]       1 where j - i >= K
    """
    i = ops.range(0, length, 1).reshape(-1, 1)
    distance = i.reshape(1, -1) - i
    row_of_key = i * (2 * reach + 1) + ops.clamp(distance, -reach, reach) + reach
    j = i + ops.range(1 - reach, reach, 1)
    inside = ops.logical_and(j >= 0, j < length)
    key_of_row = (i * length + j) * inside.astype(ms.int64)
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


def table(rows: int, size: int) -> ms.Parameter:
    return ms.Parameter(initializer("zeros", (rows, size)))


def dense(inputs: int, outputs: int) -> nn.Dense:
    return nn.Dense(inputs, outputs, weight_init="zeros", bias_init="zeros")


def layer_norm(config: EncoderConfig) -> nn.LayerNorm:
    return nn.LayerNorm((config.hidden_size,), epsilon=config.layer_norm_eps)
