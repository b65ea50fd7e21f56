"""The graphs that are made of a T5: its loss, and the two halves of decoding."""

import mindspore as ms
from mindspore import Tensor, nn, ops

from ms_finkw.models.encoder import head_orders
from ms_finkw.models.layers import Tensors, add_up, cross_entropies
from ms_finkw.models.t5 import T5


class Use(nn.Cell):
    def __init__(self, model: T5) -> None:
        super().__init__(auto_prefix=False)
        self.model = model


class TargetLoss(Use):
    """The sum of the target tokens' cross-entropies, and their number."""

    def construct(self, draws: Tensor, answers: Tensor, *inputs: Tensor) -> Tensors:
        losses = cross_entropies(self.model(draws, *inputs), answers)
        return add_up(losses), add_up(ops.ones_like(losses))


class TargetScores(Use):
    """[2, N]: each target token's cross-entropy, and 1 if it is the likeliest."""

    def construct(self, answers: Tensor, *inputs: Tensor) -> Tensor:
        logits = self.model(None, *inputs)
        likeliest = ops.equal(ops.Argmax(1)(logits), answers).astype(ms.float32)
        return ops.stack((cross_entropies(logits, answers), likeliest))


class Encoding(Use):
    def construct(self, source: Tensor, mask: Tensor) -> Tensors:
        return self.model.encode(None, source, mask)


class Decoding(Use):
    """One token more for each of K beams of B sources, with a cache of what came before.

    ``tokens`` [B, K] go on from the beams ``parents`` [B * K]. ``caches`` are the keys and values
    [B * K, H, T, d] of each layer, and then those of ``Encoding``, which a source's beams share.
    ``seen`` [B * K, T + 1] masks the first kind. Out come log-probabilities and the longer caches.
    """

    def construct(
        self, tokens: Tensor, parents: Tensor, seen: Tensor, mask: Tensor, *caches: Tensor
    ) -> Tensors:
        model, beams, last = self.model, ops.ones_like(tokens).astype(ms.float32), seen[:, -1:]
        alone, together = head_orders(last, model.heads, 1), head_orders(beams, model.heads, 1)
        own, across = model.decoder.positions(last, seen), model.padding(mask, beams)
        x, memory = model.embed(tokens, None, 0), caches[len(caches) // 2 :]
        longer: Tensors = ()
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
