"""T5 v1.1: no biases, RMS norm before each branch, a gated GELU, and an output layer of its own.

Shapes are named as in ``encoder``, with S tokens in the source and T in the target. Between layers
the states are a matrix with a row for each token.
"""

import math

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models import gelu
from ms_finkw.models.config import T5Config
from ms_finkw.models.layers import (
    DropoutMasks,
    Product,
    TensorTuple,
    add_up,
    axis_swapper,
    cross_entropies,
    parameter,
    swap_orders,
)

MASKED = -1e9  # T5's scores are not scaled, and reach the thousands. They are summed in fp32.


class T5(nn.Cell):
    """The encoder and the decoder. Dropout is on the embeddings and on what each branch adds."""

    def __init__(self, config: T5Config, dropout: float = 0.0) -> None:
        super().__init__()
        self.width, self.heads = config.d_model, config.num_heads
        self.words = parameter(config.vocab_size, config.d_model)
        self.encoder = Stack(config, config.num_layers, decodes=False)
        self.decoder = Stack(config, config.num_decoder_layers, decodes=True)
        self.head = Linear(config.d_model, config.vocab_size)
        self.decoder_site = 1 + 2 * config.num_layers
        sites = self.decoder_site + 1 + 3 * config.num_decoder_layers
        self.masks = DropoutMasks(dropout, config.d_model, 1, sites) if dropout else None

    def construct(
        self, draws: Tensor | None, source: Tensor, mask: Tensor, target: Tensor, places: Tensor
    ) -> Tensor:
        """Source [B, S], its mask, and the shifted target [B, T] -> the logits at ``places``.

        The target needs no mask: its padding comes last, where no real token looks.
        """
        memory, every = self.encode(draws, source, mask), ops.ones_like(target).astype(mask.dtype)
        orders = self.head_orders(every)
        own, across = self.decoder.positions(every, every), self.padding(mask, every)
        x = self.embed(target, draws, self.decoder_site)
        for n, layer in enumerate(self.decoder.layers):
            site, normed = self.decoder_site + 3 * n, layer.attention_norm(x)
            change = layer.attention(normed, layer.attention.pairs(normed, orders), own, orders)
            x = x + self.drop(change, draws, target, site + 1)
            change = layer.cross(layer.cross_norm(x), memory[2 * n : 2 * n + 2], across, orders)
            x = x + self.drop(change, draws, target, site + 2)
            x = x + self.drop(layer.feed(x), draws, target, site + 3)
        return self.head(self.decoder.norm(ops.gather(x, places, 0)))

    def encode(self, draws: Tensor | None, source: Tensor, mask: Tensor) -> TensorTuple:
        """Return the keys and values [B, H, S, d] that each layer of the decoder attends to."""
        orders, bias = self.head_orders(mask), self.encoder.positions(mask, mask)
        x = self.embed(source, draws, 0)
        for n, layer in enumerate(self.encoder.layers):
            normed = layer.attention_norm(x)
            change = layer.attention(normed, layer.attention.pairs(normed, orders), bias, orders)
            x = x + self.drop(change, draws, source, 2 * n + 1)
            x = x + self.drop(layer.feed(x), draws, source, 2 * n + 2)
        x = self.encoder.norm(x)
        memory: TensorTuple = ()
        for layer in self.decoder.layers:
            memory += layer.cross.pairs(x, orders)
        return memory

    def embed(self, ids: Tensor, draws: Tensor | None, site: int) -> Tensor:
        """Look up the embeddings of the flattened ids, with dropout if ``draws`` is given."""
        return self.drop(ops.gather(self.words, ids.reshape(-1), 0), draws, ids, site)

    def drop(self, x: Tensor, draws: Tensor | None, ids: Tensor, site: int) -> Tensor:
        """Apply dropout to x. ``draws`` is as long as the longer of the source and the target."""
        if draws is None or self.masks is None:
            return x
        return x * self.masks.states(draws[:, : ids.shape[1]], site)

    def head_orders(self, mask: Tensor) -> TensorTuple:
        """Return the orders that turn [B, L, H] into [B, H, L] and back, for a mask [B, L]."""
        return swap_orders(mask.shape[0], mask.shape[1], self.heads)

    def padding(self, mask: Tensor, queries: Tensor) -> Tensor:
        """Return the bias to add to attention scores, so that no query sees a padding token."""
        batch, keys = mask.shape
        padding = ((1.0 - mask) * MASKED).reshape(batch, 1, 1, keys)
        return ops.broadcast_to(padding, (batch, self.heads, queries.shape[1], keys))


class Stack(nn.Cell):
    def __init__(self, config: T5Config, layers: int, decodes: bool) -> None:
        super().__init__()
        self.positions = PositionBias(config, causal=decodes)
        self.layers = nn.CellList([Layer(config, decodes) for _ in range(layers)])
        self.norm = RmsNorm(config)


class Layer(nn.Cell):
    def __init__(self, config: T5Config, decodes: bool) -> None:
        super().__init__()
        self.attention_norm, self.attention = RmsNorm(config), Attention(config)
        if decodes:
            self.cross_norm, self.cross = RmsNorm(config), Attention(config)
        self.feed_norm, self.gelu = RmsNorm(config), gelu.function_for("tanh")
        self.gate = Linear(config.d_model, config.d_ff)
        self.up = Linear(config.d_model, config.d_ff)
        self.down = Linear(config.d_ff, config.d_model)

    def feed(self, x: Tensor) -> Tensor:
        """Apply the layer norm and the gated feed-forward block, without adding the residual."""
        x = self.feed_norm(x)
        return self.down(self.gelu(self.gate(x)) * self.up(x))


class Attention(nn.Cell):
    """softmax(q k^T + bias) v, without the usual 1 / sqrt(d)."""

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.head_size, self.inner = config.d_kv, config.num_heads * config.d_kv
        self.q, self.k, self.v = (Linear(config.d_model, self.inner) for _ in range(3))
        self.o, self.swap = Linear(self.inner, config.d_model), axis_swapper()
        self.times = Product(batched=True)
        self.times_transposed = Product(batched=True, transposed=True)

    def construct(self, x: Tensor, pairs: TensorTuple, bias: Tensor, orders: TensorTuple) -> Tensor:
        scores = self.times_transposed(self.in_order(self.q(x), *orders), pairs[0])
        mixed = self.times(ops.softmax(scores + bias, -1), pairs[1])
        return self.o(self.in_order(mixed, orders[1], orders[0]).reshape(-1, self.inner))

    def pairs(self, x: Tensor, orders: TensorTuple) -> TensorTuple:
        """Return the keys and the values of x, each [B, H, L, d]."""
        return self.in_order(self.k(x), *orders), self.in_order(self.v(x), *orders)

    def in_order(self, x: Tensor, order: Tensor, back: Tensor) -> Tensor:
        """Split ``x`` into rows of one head's size, and return them in the given order."""
        return self.swap(x.reshape(-1, self.head_size), order, back)


class RmsNorm(nn.Cell):
    """gamma x / sqrt(mean(x^2) + eps).

    That is half of the LayerNorm of [x, -x], whose mean is 0. Only Ascend has a kernel for RMS
    norm, and this way nothing is broadcast.
    """

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.gamma = parameter(config.d_model)
        self.layer_norm = ops.LayerNorm(-1, -1, config.layer_norm_epsilon)

    def construct(self, x: Tensor) -> Tensor:
        gamma = ops.concat((self.gamma, self.gamma))
        return ops.Split(1, 2)(self.layer_norm(ops.concat((x, -x), 1), gamma, gamma * 0.0)[0])[0]


class Linear(nn.Cell):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = parameter(outputs, inputs)
        self.times = Product(transposed=True)

    def construct(self, x: Tensor) -> Tensor:
        return self.times(x, self.weight)


class PositionBias(nn.Cell):
    """Masks [B, Q] and [B, K] -> what is added to the scores, [B, H, Q, K].

    The queries are the last Q of the keys. Padding is hidden, and if ``causal`` so is the future.
    """

    def __init__(self, config: T5Config, causal: bool) -> None:
        super().__init__()
        self.reach = config.relative_attention_max_distance
        self.table = parameter(config.relative_attention_num_buckets, config.num_heads)
        distances = np.arange(-self.reach, self.reach + 1)
        self.buckets = Tensor(buckets_of(distances, config, causal))
        self.future = Tensor((MASKED * (distances > 0) * causal).astype(np.float32))

    def construct(self, queries: Tensor, keys: Tensor) -> Tensor:
        places = ops.CumSum()(ops.ones_like(keys[0]), 0)
        distances = places.reshape(1, -1) - places[-queries.shape[1] :].reshape(-1, 1)
        rows = (ops.minimum(ops.relu(distances + self.reach), 2.0 * self.reach)).astype(ms.int32)
        by_distance = ops.gather(self.table, self.buckets, 0).transpose(1, 0) + self.future
        padding = ((1.0 - keys) * MASKED).expand_dims(1).expand_dims(1)
        return ops.gather(by_distance, rows, 1).expand_dims(0) + padding


def buckets_of(distances: np.ndarray, config: T5Config, causal: bool) -> np.ndarray:
    """Return the bucket of each distance, key - query.

    Half of a direction's buckets hold one distance each, and the rest grow by a constant factor.
    """
    count = config.relative_attention_num_buckets // (1 if causal else 2)
    exact, sizes = count // 2, np.maximum(-distances, 0) if causal else np.abs(distances)
    # In fp32 and in this order, as transformers has it: a bucket's edge may depend on the rounding.
    logs = np.log(np.maximum(sizes, 1).astype(np.float32) / np.float32(exact))
    shares = logs / np.float32(math.log(config.relative_attention_max_distance / exact))
    far = np.minimum(exact + (shares * np.float32(count - exact)).astype(int), count - 1)
    buckets = np.where(sizes < exact, sizes, far)
    return (buckets if causal else buckets + count * (distances > 0)).astype("i4")


class T5Wrapper(nn.Cell):
    def __init__(self, model: T5) -> None:
        super().__init__(auto_prefix=False)
        self.model = model


class TargetLoss(T5Wrapper):
    """The sum of the target tokens' cross-entropies, and their number."""

    def construct(self, draws: Tensor, answers: Tensor, *inputs: Tensor) -> TensorTuple:
        losses = cross_entropies(self.model(draws, *inputs), answers)
        return add_up(losses), add_up(ops.ones_like(losses))


class TargetScores(T5Wrapper):
    """[2, N]: each target token's cross-entropy, and 1 if it is the likeliest."""

    def construct(self, answers: Tensor, *inputs: Tensor) -> Tensor:
        logits = self.model(None, *inputs)
        likeliest = ops.equal(ops.Argmax(1)(logits), answers).astype(ms.float32)
        return ops.stack((cross_entropies(logits, answers), likeliest))


class Encoding(T5Wrapper):
    def construct(self, source: Tensor, mask: Tensor) -> TensorTuple:
        return self.model.encode(None, source, mask)


class Decoding(T5Wrapper):
    """One decoding step for each of K beams of B sources, with a cache of the earlier steps.

    ``tokens`` [B, K] go on from the beams ``parents`` [B * K]. ``caches`` are the keys and values
    [B * K, H, T, d] of each layer, and then those of ``Encoding``, which a source's beams share.
    ``seen`` [B * K, T + 1] masks the first kind. Out come log-probabilities and the longer caches.
    """

    def construct(
        self, tokens: Tensor, parents: Tensor, seen: Tensor, mask: Tensor, *caches: Tensor
    ) -> TensorTuple:
        model, beams, last = self.model, ops.ones_like(tokens).astype(ms.float32), seen[:, -1:]
        alone, together = model.head_orders(last), model.head_orders(beams)
        own, across = model.decoder.positions(last, seen), model.padding(mask, beams)
        x, memory = model.embed(tokens, None, 0), caches[len(caches) // 2 :]
        longer: TensorTuple = ()
        for n, layer in enumerate(model.decoder.layers):
            normed = layer.attention_norm(x)
            key, value = layer.attention.pairs(normed, alone)
            pairs = (
                ops.concat((ops.gather(caches[2 * n], parents, 0), key), 2),
                ops.concat((ops.gather(caches[2 * n + 1], parents, 0), value), 2),
            )
            x = x + layer.attention(normed, pairs, own, alone)
            x = x + layer.cross(layer.cross_norm(x), memory[2 * n : 2 * n + 2], across, together)
            x = x + layer.feed(x)
            longer += pairs
        return (ops.log_softmax(model.head(model.decoder.norm(x)), -1), *longer)
