"""One Transformer encoder for BERT and NEZHA.

Shapes: B sequences of L tokens, hidden size D, H heads of size d. Between layers the states are a
[B * L, D] matrix, so that every dense layer is one plain matrix product.

MindSpore's CPU kernels keep a table of 16 bytes an element for every broadcast of two tensors, for
as long as the graph lives. So the layers broadcast nothing: masks are expanded once, before them.
"""

import math
from typing import Any

from mindspore import Tensor, nn, ops

from ms_finkw.common.progress import log
from ms_finkw.models import gelu
from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.fused import FusedLayer, Packing
from ms_finkw.models.layers import (
    Add,
    Dense,
    DropoutMasks,
    Masked,
    Product,
    TensorTuple,
    axis_swapper,
    parameter,
    set_precision,
    swap_orders,
)
from ms_finkw.models.relative import Distances, RelativePositions
from ms_finkw.runtime.batching import TOKENS_PER_BATCH
from ms_finkw.runtime.device import Hardware, has_kernels
from ms_finkw.runtime.kernels import ROW_MULTIPLE
from ms_finkw.runtime.layer_kernel import Dropout, LayerKernel

# Added to the scores of padding. Its softmax weight is exactly 0, and it is finite in fp16.
MASKED = -1e4
# What all layers need of a batch's shape: the padding, the orders that split and merge the heads,
# and NEZHA's distances.
Layout = tuple[Tensor, TensorTuple, TensorTuple, TensorTuple]


class Encoder(nn.Cell):
    """Embeddings and ``config.num_hidden_layers`` layers. The first ``frozen`` have no dropout."""

    def __init__(self, config: EncoderConfig, dropout: float = 0.0, frozen: int = 0) -> None:
        super().__init__()
        self.config, self.hidden_size = config, config.hidden_size
        self.heads = config.num_attention_heads
        self.packing: Any = None  # see ``use_kernels``
        self.distances = Distances(config) if config.family == "nezha" else None
        self.embeddings = Embeddings(config)
        self.layers = nn.CellList([Layer(config) for _ in range(config.num_hidden_layers)])
        self.frozen = frozen
        self.sites = self.heads + 2  # of dropout, in one layer
        sites = self.sites * (config.num_hidden_layers + 1)
        self.masks = DropoutMasks(dropout, self.hidden_size, self.heads, sites) if dropout else None

    def construct(self, ids: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        """Token ids, segment ids and a float mask (1 on real tokens), [B, L] -> [B, L, D]."""
        return self.encode(ids, segments, mask, None)

    def encode(
        self, tokens: Tensor, segments: Tensor, mask: Tensor, draws: Tensor | None
    ) -> Tensor:
        """Return the states [B, L, D], with dropout if ``draws`` [B, L] are given.

        ``tokens`` are ids, or the states [B, L, D] that the frozen layers have already given.
        """
        batch, length = mask.shape
        done = self.frozen if tokens.ndim == 3 else 0
        x = tokens.reshape(-1, self.hidden_size) if done else self.embeddings(tokens, segments)
        if not self.frozen:
            x = self.drop(x, draws, 0)
        if self.packing is None:
            x = self.plain_layers(x, mask, draws, done)
        else:
            x = self.fused_layers(x, mask, draws, done)
        return x.reshape(batch, length, self.hidden_size)

    def plain_layers(self, x: Tensor, mask: Tensor, draws: Tensor | None, done: int) -> Tensor:
        """Run the layers after the first ``done`` with MindSpore's own operators."""
        batch, length = mask.shape
        padding = ((1.0 - mask) * MASKED).reshape(batch, 1, 1, length)
        padding = ops.broadcast_to(padding, (batch, self.heads, length, length))
        distances = () if self.distances is None else self.distances(mask)
        split = swap_orders(batch, length, 3 * self.heads)
        merge = swap_orders(batch, self.heads, length)
        for n, layer in enumerate(self.layers):
            keep: TensorTuple = ()
            if draws is not None and self.masks is not None and n >= self.frozen:
                site = (n + 1) * self.sites
                keep = (
                    self.masks.attention(draws, site + 2),
                    self.masks.states(draws, site),
                    self.masks.states(draws, site + 1),
                )
            if n >= done:
                x = layer(x, (padding, split, merge, distances), keep)
        return x

    def fused_layers(self, x: Tensor, mask: Tensor, draws: Tensor | None, done: int) -> Tensor:
        """Do the same with a kernel for each layer. Only a pass with ``draws`` has a gradient."""
        x, tokens = self.packing.pack(x, mask), self.packing.tokens(mask, draws)
        for n, layer in enumerate(self.layers):
            if draws is not None and n >= self.frozen:
                x = layer.fused(x, tokens, layer.weights())
            elif n >= done:
                x = layer.fused.infer(x, tokens)
        return self.packing.unpack(x, mask)

    def use_kernels(self, precision: str, tokens: int) -> None:
        """Run the layers as the CPU's kernels, on batches of at most so many real tokens."""
        self.packing = Packing(rows := -(-tokens // ROW_MULTIPLE) * ROW_MULTIPLE)
        pools = self.masks and (self.masks.by_unit.asnumpy(), self.masks.by_key.asnumpy())
        for n, layer in enumerate(self.layers):
            dropout = Dropout(*pools, (n + 1) * self.sites) if pools else None
            kernel = LayerKernel(self.config, precision, dropout)
            kernel.load([weight.asnumpy() for weight in layer.weights()])
            layer.fused = FusedLayer(kernel, rows)

    def drop(self, x: Tensor, draws: Tensor | None, site: int) -> Tensor:
        """Apply dropout to x [N, D]. Site 0 is for the embeddings, and site 1 for a head."""
        if draws is None or self.masks is None:
            return x
        return x * self.masks.states(draws, site)


class Embeddings(nn.Cell):
    """LayerNorm(word + segment + position), without the position in NEZHA: [B, L] -> [B * L, D]."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.hidden_size = config.hidden_size
        self.absolute = config.positions == "absolute"
        self.words = parameter(config.vocab_size, config.hidden_size)
        self.segments = parameter(config.type_vocab_size, config.hidden_size)
        if self.absolute:
            self.positions = parameter(config.max_position_embeddings, config.hidden_size)
        self.norm = layer_norm(config)

    def construct(self, ids: Tensor, segments: Tensor) -> Tensor:
        x = ops.gather(self.words, ids, 0) + ops.gather(self.segments, segments, 0)
        if self.absolute:
            x = x + self.positions[: ids.shape[1]]
        return self.norm(x.reshape(-1, self.hidden_size))


class Layer(nn.Cell):
    """Attention, then a feed-forward network, each as LayerNorm(x + f(x))."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.gelu, self.add, self.masked = gelu.function_for(config.gelu), Add(), Masked()
        self.attention = Attention(config)
        self.attention_norm = layer_norm(config)
        self.up = Dense(config.hidden_size, config.intermediate_size)
        self.down = Dense(config.intermediate_size, config.hidden_size)
        self.output_norm = layer_norm(config)

    def construct(self, x: Tensor, layout: Layout, keep: TensorTuple) -> Tensor:
        """Run the layer. ``keep`` is empty, or the dropout masks of attention and the two f(x)."""
        change = self.attention(x, layout, keep)
        x = self.attention_norm(self.add(x, self.masked(change, keep[1]) if keep else change))
        change = self.down(self.gelu(self.up(x)))
        return self.output_norm(self.add(x, self.masked(change, keep[2]) if keep else change))

    def weights(self) -> TensorTuple:
        """Return the weights in the order in which a ``LayerKernel`` takes them."""
        weights: TensorTuple = ()
        for dense in (self.attention.qkv, self.attention.out, self.up, self.down):
            weights += (dense.weight, dense.bias)
        for norm in (self.attention_norm, self.output_norm):
            weights += (norm.gamma, norm.beta)
        relative = self.attention.relative
        return weights if relative is None else (*weights, relative.table)


class Attention(nn.Cell):
    """Multi-head self-attention. NEZHA adds the terms in T:

    score_ij = (q_i . k_j + q_i . T[p]) / sqrt(d)      p = clip(j - i, -K, K) + K
    out_i    = sum_j softmax(score)_ij (v_j + T[p])
    """

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads, self.head_size = config.num_attention_heads, config.head_size
        self.scale = 1 / math.sqrt(config.head_size)
        self.qkv = Dense(config.hidden_size, 3 * config.hidden_size)
        self.out = Dense(config.hidden_size, config.hidden_size)
        self.times = Product(batched=True)
        self.times_transposed = Product(batched=True, transposed=True)
        self.swap, self.add, self.masked = axis_swapper(), Add(), Masked()
        self.relative = RelativePositions(config) if config.family == "nezha" else None

    def construct(self, x: Tensor, layout: Layout, keep: TensorTuple) -> Tensor:
        padding, split, merge, distances = layout
        qkv = self.swap(self.qkv(x).reshape(-1, self.head_size), *split)
        q, k, v = ops.Split(1, 3)(qkv)  # each [B, H, L, d]
        q = q * self.scale  # before the product, which may be in fp16
        scores = self.times_transposed(q, k)
        if self.relative is not None:
            scores = self.add(scores, self.relative.key_term(q, distances))
        weights = ops.softmax(self.add(scores, padding), -1)
        if keep:
            weights = self.masked(weights, keep[0])
        mixed = self.times(weights, v)
        if self.relative is not None:
            mixed = self.add(mixed, self.relative.value_term(weights, distances))
        mixed = self.swap(mixed.reshape(-1, self.head_size), *merge)
        return self.out(mixed.reshape(-1, self.heads * self.head_size))


def set_hardware(model: nn.Cell, hardware: Hardware, tokens: int = 0) -> str:
    """Have a loaded model compute as ``hardware`` says, and return the precision that it has.

    On a CPU, only an encoder's layers have kernels, and all else is in fp32. Their batches may
    have so many real ``tokens``, or by default as many as in inference.
    """
    if not has_kernels(hardware):
        set_precision(model, hardware.precision)
        return hardware.precision
    encoder = getattr(model, "encoder", model)
    if not isinstance(encoder, Encoder):
        return "fp32"
    most = max(tokens, TOKENS_PER_BATCH["cpu"], encoder.config.max_tokens)
    encoder.use_kernels(precision := hardware.for_width(encoder.hidden_size).precision, most)
    if precision != "fp32":
        log.info("the encoder's products are in %s", precision)
    return precision


def reload_kernels(model: nn.Cell) -> None:
    """Give the kernels of a model's layers their weights again, as is needed after any change."""
    for _, cell in model.cells_and_names():
        if isinstance(cell, Layer) and hasattr(cell, "fused"):
            cell.fused.kernel.load([weight.asnumpy() for weight in cell.weights()])


def layer_norm(config: EncoderConfig) -> nn.LayerNorm:
    return nn.LayerNorm((config.hidden_size,), epsilon=config.layer_norm_eps)
