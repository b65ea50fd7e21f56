"""The name table: where each parameter of ``Encoder`` is in a Hugging Face checkpoint."""

import re
from typing import NamedTuple

from ms_finkw.models.config import EncoderConfig

# Tensors that a checkpoint may hold beside the encoder: task heads, and buffers that we compute.
UNUSED = re.compile(
    r"""(pooler\.dense | classifier | cls\.seq_relationship)\.(weight|bias)
    | cls\.predictions\.(bias | (decoder | transform\.dense | transform\.LayerNorm)\.(weight|bias))
    | span_head\.\w+\.(weight|bias)
    | embeddings\.(position_ids | token_type_ids)""",
    re.VERBOSE,
)
NEZHA_BUFFER = re.compile(r"encoder\.layer\.\d+\.attention\.self\.relative_positions_encoding\.\w+")
POSITION_TABLE = "embeddings.position_embeddings.weight"


class Source(NamedTuple):
    """The stored tensors, each of ``shape``, that are stacked to make one parameter."""

    names: tuple[str, ...]
    shape: tuple[int, ...]


def name_table(config: EncoderConfig) -> dict[str, Source]:
    width, inner = config.hidden_size, config.intermediate_size
    table: dict[str, Source] = {}

    def embedding(ours: str, theirs: str, rows: int) -> None:
        table[f"embeddings.{ours}"] = Source((f"embeddings.{theirs}.weight",), (rows, width))

    def dense(ours: str, *theirs: str, shape: tuple[int, int] = (width, width)) -> None:
        table[f"{ours}.weight"] = Source(tuple(f"{name}.weight" for name in theirs), shape)
        table[f"{ours}.bias"] = Source(tuple(f"{name}.bias" for name in theirs), shape[:1])

    def norm(ours: str, theirs: str) -> None:
        table[f"{ours}.gamma"] = Source((f"{theirs}.LayerNorm.weight",), (width,))
        table[f"{ours}.beta"] = Source((f"{theirs}.LayerNorm.bias",), (width,))

    embedding("words", "word_embeddings", config.vocab_size)
    embedding("segments", "token_type_embeddings", config.type_vocab_size)
    if config.positions == "absolute":
        embedding("positions", "position_embeddings", config.max_position_embeddings)
    norm("embeddings.norm", "embeddings")
    for n in range(config.num_hidden_layers):
        ours, theirs = f"layers.{n}", f"encoder.layer.{n}"
        qkv = (f"{theirs}.attention.self.{part}" for part in ("query", "key", "value"))
        dense(f"{ours}.attention.qkv", *qkv)
        dense(f"{ours}.attention.out", f"{theirs}.attention.output.dense")
        norm(f"{ours}.attention_norm", f"{theirs}.attention.output")
        dense(f"{ours}.up", f"{theirs}.intermediate.dense", shape=(inner, width))
        dense(f"{ours}.down", f"{theirs}.output.dense", shape=(width, inner))
        norm(f"{ours}.output_norm", f"{theirs}.output")
    return table


def canonical(stored_name: str) -> str:
    """Without the model's prefix, and with LayerNorm's older gamma and beta as weight and bias."""
    name = re.sub(r"^(bert|nezha)\.", "", stored_name)
    name = re.sub(r"LayerNorm\.gamma$", "LayerNorm.weight", name)
    return re.sub(r"LayerNorm\.beta$", "LayerNorm.bias", name)


def head_name(ours: str) -> str:
    return re.sub(r"^pooler\.", "pooler.dense.", ours)
