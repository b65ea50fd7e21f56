"""A linear-chain CRF over K tags, for B sequences of L tokens.

    P(y) is proportional to exp(sum_t emissions[t, y_t] + sum_t transitions[y_t-1, y_t])

Tag 0 stands before and after every sequence, and on its padding, so ``legal`` [K, K] also says how
one may begin and end. A path with an illegal step has no probability at all.
"""

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.layers import TensorTuple, add_up, length_of, with_row

ANY = -100  # a label that allows any tag
FORBIDDEN = -1e9
FLOOR = 1e-12  # the least weight of a tag, so that a product of three does not underflow


class CrfLoss(nn.Cell):
    """-log P(labels) = log Z(all paths) - log Z(those that agree with the labels): [B].

    With the label ``ANY`` all around a span, that is -log of the span's marginal probability.
    """

    def __init__(self, legal: np.ndarray) -> None:
        super().__init__()
        self.tags = len(legal)
        self.legal = Tensor(legal.astype(np.float32))
        self.allowed = Tensor(np.vstack([np.eye(self.tags), np.ones(self.tags)]).astype("f4"))
        self.log_partition = LogPartition(self.tags)

    def construct(
        self, emissions: Tensor, transitions: Tensor, mask: Tensor, labels: Tensor
    ) -> Tensor:
        """Return the losses for emissions [B, L, K], transitions [K, K], mask and labels [B, L]."""
        real = by_step(mask).astype(ms.int32)
        free, labels = real * self.tags, by_step(labels) * real
        allowed = ops.concat((free, ops.select(ops.less(labels, real * 0), free, labels)), 1)
        weights = ops.softmax(by_step(emissions), -1) + FLOOR
        weights = ops.concat((weights, weights), 1) * ops.gather(self.allowed, allowed, 0)
        totals = self.log_partition(weights, ops.exp(transitions) * self.legal)
        everything, agreeing = ops.Split(0, 2)(totals)
        return ops.relu(everything - agreeing)  # which only rounding could make negative


class LogPartition(nn.Cell):
    """Weights p [L, B, K] and moves E [K, K] -> log sum_y prod_t E[y_t-1, y_t] p_t[y_t]: [B].

    The forward algorithm, scaled as Rabiner's, so that a step is a product and no exp or log.
    """

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.tags = tags
        self.start = Tensor(np.eye(1, tags, dtype=np.float32))
        self.ones = Tensor(np.ones((tags, tags), np.float32))
        self.times = ops.MatMul()
        self.transposed_times = ops.MatMul(transpose_a=True)

    def construct(self, weights: Tensor, moves: Tensor) -> Tensor:
        reaching = self.moved(self.sweep(weights, moves), moves)
        return add_up(ops.log(add_up(reaching * weights, 2)), 0)

    def sweep(self, weights: Tensor, moves: Tensor) -> Tensor:
        """Return, for each step, the distribution of the previous tag given the earlier steps."""
        steps, before = length_of(weights, 0), weights * 0.0
        step = steps * 0
        shares = ops.gather(before, step, 0) + self.start
        while step < steps:
            before = with_row(before, step, shares)
            shares = self.times(shares, moves) * ops.gather(weights, step, 0)
            shares = shares / self.times(shares, self.ones)
            step = step + 1
        return before

    def moved(self, shares: Tensor, moves: Tensor) -> Tensor:
        """Multiply the tags' shares by the transition matrix ``moves``, and keep their shape."""
        return self.times(shares.reshape(-1, self.tags), moves).reshape(shares.shape)

    def bprop(
        self, weights: Tensor, moves: Tensor, totals: Tensor, d_totals: Tensor
    ) -> TensorTuple:
        """Return the gradients by the forward-backward algorithm.

        At any one step, Z is a constant times (before E) . (p * leaving).
        """
        back = moves.transpose(1, 0)
        before = self.sweep(weights, moves)
        leaving = self.moved(ops.flip(self.sweep(ops.flip(weights, (0,)), back), (0,)), back)
        reaching = self.moved(before, moves)
        leaving = leaving / self.moved(reaching * weights * leaving, self.ones)
        leaving = leaving * d_totals.reshape(1, -1, 1)
        d_moves = self.transposed_times(
            before.reshape(-1, self.tags), (weights * leaving).reshape(-1, self.tags)
        )
        return reaching * leaving, d_moves


class Viterbi(nn.Cell):
    """Emissions [B, L, K], transitions [K, K] and a mask [B, L] -> the likeliest tags [B, L]."""

    def __init__(self, legal: np.ndarray) -> None:
        super().__init__()
        self.tags = len(legal)
        self.barrier = Tensor(np.where(legal, 0, FORBIDDEN).astype(np.float32))
        self.only_outside = Tensor(np.where(np.arange(self.tags), FORBIDDEN, 0).astype("f4"))

    def construct(self, emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
        scores = by_step(emissions) + (1.0 - by_step(mask)).expand_dims(2) * self.only_outside
        into = (transitions + self.barrier).transpose(1, 0)
        steps, sources = length_of(scores, 0), (scores * 0.0).astype(ms.int32)
        step = steps * 0
        best = ops.gather(scores, step, 0) * 0.0 + self.only_outside
        while step < steps:
            source, best = ops.ArgMaxWithValue(2)(best.reshape(-1, 1, self.tags) + into)
            best = best + ops.gather(scores, step, 0)
            sources = with_row(sources, step, source.astype(ms.int32))
            step = step + 1

        path = sources[:, :, :1] * 0
        tag = ops.gather(path, steps - 1, 0)
        while step > 0:
            step = step - 1
            path = with_row(path, step, tag)
            tag = ops.gather_elements(ops.gather(sources, step, 0), 1, tag)
        return path[:-1, :, 0].transpose(1, 0)


def by_step(x: Tensor) -> Tensor:
    """Put time first, and add a step of padding at the end: [B, L, ...] -> [L + 1, B, ...]."""
    x = x.swapaxes(0, 1)
    return ops.concat((x, x[:1] * 0))
