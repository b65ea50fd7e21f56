"""The configurations of the Transformer models."""

from dataclasses import dataclass
from typing import Literal

MAX_TRAINING_TOKENS = 512
DRAWS = 4096  # each token draws a random number below this, which selects its dropout masks


@dataclass(frozen=True)
class EncoderConfig:
    """The configuration of a BERT or NEZHA. Sizes have their Hugging Face names.

    BERT's ``positions`` are absolute. NEZHA's are relative: sinusoidal as Huawei released it, and
    learned in the model of that name in MindSpore's model zoo.
    """

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    positions: Literal["absolute", "sinusoidal", "learned"] = "absolute"
    gelu: Literal["erf", "tanh", "fit"] = "erf"  # "fit" is only ever run, never stored
    max_position_embeddings: int = 512
    max_relative_position: int = 64
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12

    @property
    def family(self) -> str:
        """The model's family: "bert" with absolute positions, and "nezha" with relative ones."""
        return "bert" if self.positions == "absolute" else "nezha"

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads

    @property
    def max_tokens(self) -> int:
        """The longest single pass. NEZHA has no limit of its own, but attention is quadratic."""
        return self.max_position_embeddings if self.positions == "absolute" else 2048


@dataclass(frozen=True)
class T5Config:
    """The configuration of a T5 v1.1. Fields have their Hugging Face names."""

    vocab_size: int
    d_model: int
    d_kv: int
    d_ff: int
    num_heads: int
    num_layers: int
    num_decoder_layers: int
    relative_attention_num_buckets: int = 32
    relative_attention_max_distance: int = 128
    layer_norm_epsilon: float = 1e-6
    decoder_start_token_id: int = 0
    eos_token_id: int = 1
