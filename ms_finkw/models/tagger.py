"""The cause-effect tagger, up to its CRF."""

import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.crf import CrfLoss
from ms_finkw.models.encoder import Encoder
from ms_finkw.models.gru import BiGru
from ms_finkw.models.layers import Dense, DropoutMasks, TensorTuple, add_up, parameter


class Tagger(nn.Cell):
    """[B, L] -> the CRF's emissions [B, L, K]."""

    def __init__(self, encoder: Encoder, head: "CauseHead") -> None:
        super().__init__()
        self.encoder = encoder
        self.cause_head = head

    def construct(
        self, draws: Tensor | None, tokens: Tensor, segments: Tensor, mask: Tensor, *flags: Tensor
    ) -> Tensor:
        states = self.encoder.encode(tokens, segments, mask, draws)
        states = self.encoder.drop(states.reshape(-1, self.encoder.hidden_size), draws, 1)
        return self.cause_head(draws, states, mask, *flags)


class CauseHead(nn.Cell):
    """emissions = V relu(W [LayerNorm(A BiGRU(states)), self-attention(parts of speech)])

    ``grammar`` is the shape of that self-attention, or None to do without it.
    """

    def __init__(
        self, width: int, units: int, grammar: EncoderConfig | None, tags: int, dropout: float
    ) -> None:
        super().__init__()
        self.tags = tags
        self.gru = BiGru(width, units)
        self.masks = DropoutMasks(dropout, 2 * units, 1, 1) if dropout else None
        self.dense = Dense(2 * units, units)
        self.norm = nn.LayerNorm((units,), epsilon=1e-5)
        self.grammar = None if grammar is None else Encoder(grammar)
        self.fusion = Dense(units + (0 if grammar is None else grammar.hidden_size), units)
        self.out = Dense(units, tags)
        self.transitions = parameter(tags, tags)

    def construct(
        self, draws: Tensor | None, states: Tensor, mask: Tensor, flags: Tensor, openings: Tensor
    ) -> Tensor:
        x = self.gru(states, mask)
        if draws is not None and self.masks is not None:
            x = x * self.masks.states(draws, 0)
        x = self.norm(self.dense(x))
        if self.grammar is not None:
            grammar = self.grammar(flags, openings, mask)
            x = ops.concat((x, grammar.reshape(-1, self.grammar.hidden_size)), 1)
        batch, length = mask.shape
        return self.out(ops.relu(self.fusion(x))).reshape(batch, length, self.tags)


class TaggerLoss(nn.Cell):
    """The sum of the sentences' negative log-likelihoods, and their number."""

    def __init__(self, model: Tagger, legal: np.ndarray) -> None:
        super().__init__(auto_prefix=False)
        self.model = model
        self.crf = CrfLoss(legal)

    def construct(
        self,
        labels: Tensor,
        draws: Tensor,
        tokens: Tensor,
        segments: Tensor,
        mask: Tensor,
        *flags: Tensor,
    ) -> TensorTuple:
        emissions = self.model(draws, tokens, segments, mask, *flags)
        losses = self.crf(emissions, self.model.cause_head.transitions, mask, labels)
        return add_up(losses), add_up(mask[:, 0])
