"""The classification heads on top of the encoder, and their losses."""

import mindspore as ms
from mindspore import Tensor, nn, ops

from ms_finkw.models.encoder import Encoder
from ms_finkw.models.layers import Dense, Product, add_up


class Classifier(nn.Cell):
    """z = W tanh(P x[CLS]), as in transformers' BertForSequenceClassification: [B, L] -> [B, C]."""

    def __init__(self, encoder: Encoder, labels: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.pooler = Dense(encoder.hidden_size, encoder.hidden_size)
        self.classifier = Dense(encoder.hidden_size, labels)

    def construct(self, draws: Tensor | None, *tokens: Tensor) -> Tensor:
        return self.logits(draws, *tokens)

    def logits(self, draws: Tensor | None, ids: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        """Return each sequence's class logits, with dropout only if ``draws`` is given."""
        states = self.encoder.encode(ids, segments, mask, draws)
        pooled = ops.tanh(self.pooler(states[:, 0]))
        return self.classifier(self.encoder.drop(pooled, None if draws is None else draws[:, 0], 1))


class PairClassifier(Classifier):
    """The paper's softmax over two classes, as the one logit z1 - z0: [B, L] -> [B]."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder, 2)

    def construct(self, draws: Tensor | None, *tokens: Tensor) -> Tensor:
        no, yes = ops.Split(1, 2)(self.logits(draws, *tokens))
        return (yes - no).reshape(-1)


class AspectClassifier(nn.Cell):
    """y = W sum(x[m] for m in [CLS] and the target) + b, for T targets: [B, L] -> [T, C].

    ``picks`` [T, B * L] is 1 at each target's m, so one pass serves all the targets of a text.
    """

    def __init__(self, encoder: Encoder, labels: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.aspect_head = Dense(encoder.hidden_size, labels)
        self.times = Product()

    def construct(
        self, draws: Tensor | None, tokens: Tensor, segments: Tensor, mask: Tensor, picks: Tensor
    ) -> Tensor:
        states = self.encoder.encode(tokens, segments, mask, draws)
        states = self.encoder.drop(states.reshape(-1, self.encoder.hidden_size), draws, 1)
        return self.aspect_head(self.times(picks, states))


class SpanClassifier(nn.Cell):
    """The one-pass scorer with its encoder: [B, L] -> [S], for spans within the B * L tokens."""

    def __init__(self, encoder: Encoder, features: int, units: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.span_head = SpanHead(encoder.hidden_size, features, units)

    def construct(
        self, draws: Tensor | None, ids: Tensor, segments: Tensor, mask: Tensor, *spans: Tensor
    ) -> Tensor:
        states = self.encoder.encode(ids, segments, mask, draws)
        return self.span_head(states.reshape(-1, self.encoder.hidden_size), *spans)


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


class WithoutDropout(nn.Cell):
    """A classifier that is called without dropout, for inference."""

    def __init__(self, classifier: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.classifier = classifier

    def construct(self, *inputs: Tensor) -> Tensor:
        return self.classifier(None, *inputs)


class BinaryLoss(nn.Cell):
    """The weighted cross-entropy of a model's logits, as its sum and the sum of the weights."""

    def __init__(self, model: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.model = model

    def construct(self, labels: Tensor, weights: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        losses = ops.SigmoidCrossEntropyWithLogits()(self.model(*inputs), labels)
        return add_up(losses * weights), add_up(weights)


class LabelLoss(nn.Cell):
    """The cross-entropy of logits [N, C] with labels of 0 and 1, as its sum and N.

    Each label has a sigmoid of its own where a row may have ``many``, and else all share a softmax.
    """

    def __init__(self, model: nn.Cell, many: bool) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.many = model, many

    def construct(self, labels: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.model(*inputs)
        if self.many:
            losses = ops.SigmoidCrossEntropyWithLogits()(logits, labels)
        else:
            losses = -labels * ops.log_softmax(logits, -1)
        return add_up(losses), add_up(ops.ones_like(labels[:, 0]))
