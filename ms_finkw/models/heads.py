"""What sits on top of the encoder."""

import mindspore as ms
from mindspore import Tensor, nn, ops


class SpanHead(nn.Cell):
    """The logit that a span of tokens is a keyword of its text.

    logit = w . relu(A mean(x[first..last]) + B x[first] + C x[last] + D x[first - 1]
                     + E x[last + 1] + F features)

    A to E are applied once to every token, so a span costs a few look-ups and no product.
    """

    def __init__(self, hidden_size: int, features: int, units: int) -> None:
        super().__init__()
        self.tokens = nn.Dense(hidden_size, 5 * units)
        self.features = nn.Dense(features, units, has_bias=False)
        self.out = nn.Dense(units, 1)

    def construct(self, states: Tensor, first: Tensor, last: Tensor, features: Tensor) -> Tensor:
        """States [T, D]; the spans' first and last tokens [S] and features [S, F] -> [S].

        [CLS] and [SEP] are among the T tokens, so every span has a neighbour on each side.
        """
        inside, head, tail, before, after = ops.Split(1, 5)(self.tokens(states))
        totals = ops.CumSum()(inside, 0)
        lengths = (last - first + 1).astype(ms.float32).reshape(-1, 1)
        x = (ops.gather(totals, last, 0) - ops.gather(totals, first - 1, 0)) / lengths
        x = x + ops.gather(head, first, 0) + ops.gather(tail, last, 0)
        x = x + ops.gather(before, first - 1, 0) + ops.gather(after, last + 1, 0)
        return self.out(ops.relu(x + self.features(features))).reshape(-1)


class SpanLoss(nn.Cell):
    """The weighted mean of the spans' binary cross-entropy."""

    def __init__(self, head: SpanHead) -> None:
        super().__init__(auto_prefix=False)
        self.head = head

    def construct(
        self,
        states: Tensor,
        first: Tensor,
        last: Tensor,
        features: Tensor,
        labels: Tensor,
        weights: Tensor,
    ) -> Tensor:
        logits = self.head(states, first, last, features)
        losses = ops.SigmoidCrossEntropyWithLogits()(logits, labels)
        return (losses * weights).sum() / weights.sum()
