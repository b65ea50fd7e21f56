"""BERT's two pre-training heads, as in transformers' BertForPreTraining."""

from mindspore import Tensor, nn, ops

from ms_finkw.models import gelu
from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.encoder import Encoder, layer_norm
from ms_finkw.models.layers import Dense, Product, TensorTuple, add_up, cross_entropies, parameter


class Pretrainer(nn.Cell):
    """The cross-entropies of M masked tokens, followed by those of B sentence pairs: [M + B].

    The vocabulary is scored only at the masked places, which saves 85% of the largest product.
    """

    def __init__(self, config: EncoderConfig, dropout: float = 0.0, frozen: int = 0) -> None:
        super().__init__()
        width = config.hidden_size
        self.encoder = Encoder(config, dropout, frozen)
        self.gelu = gelu.function_for(config.gelu)
        self.transform = Dense(width, width)
        self.transform_norm = layer_norm(config)
        self.word_bias = parameter(config.vocab_size)
        self.times_transposed = Product(transposed=True)
        self.pooler = Dense(width, width)
        self.next_sentence = Dense(width, 2)

    def construct(self, draws: Tensor | None, *inputs: Tensor) -> Tensor:
        return ops.concat(self.losses(draws, *inputs))

    def losses(
        self,
        draws: Tensor | None,
        ids: Tensor,
        segments: Tensor,
        mask: Tensor,
        places: Tensor,
        answers: Tensor,
        is_random: Tensor,
    ) -> TensorTuple:
        """Return the loss of each masked token, and the next-sentence loss of each pair."""
        states = self.encoder.encode(ids, segments, mask, draws)
        masked = ops.gather(states.reshape(-1, self.encoder.hidden_size), places, 0)
        masked = self.transform_norm(self.gelu(self.transform(masked)))
        words = self.times_transposed(masked, self.encoder.embeddings.words)
        pairs = self.next_sentence(ops.tanh(self.pooler(states[:, 0])))
        words = ops.bias_add(words, self.word_bias)
        return cross_entropies(words, answers), cross_entropies(pairs, is_random)


class PretrainingLoss(nn.Cell):
    """The sum of both mean losses, as a sum over the masked tokens and their number.

    So that micro-batches and workers add up, a pair weighs as much as it has masked tokens:
    ``counts`` [B]. Packed sequences all have about as many.
    """

    def __init__(self, model: Pretrainer) -> None:
        super().__init__(auto_prefix=False)
        self.model = model

    def construct(self, counts: Tensor, *inputs: Tensor) -> TensorTuple:
        words, pairs = self.model.losses(*inputs)
        return add_up(words) + add_up(pairs * counts), add_up(counts)
