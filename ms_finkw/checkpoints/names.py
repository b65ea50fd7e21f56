"""The tensors of an encoder and its heads: transformers' names, and those in our cells."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ms_finkw.models.config import EncoderConfig

Shapes = Mapping[str, tuple[int, ...]]

WORD_TABLE = "embeddings.word_embeddings.weight"
POSITION_TABLE = "embeddings.position_embeddings.weight"
# What transformers stores although it follows from the config.
BUFFERS = re.compile(r"embeddings\.(position_ids|token_type_ids)")
NEZHA_BUFFERS = re.compile(
    r"encoder\.layer\.\d+\.attention\.self\.relative_positions_encoding\.\w+"
)
# Tensors that are usually a second name for another.
TIED = {
    "cls.predictions.decoder.weight": WORD_TABLE,
    "cls.predictions.decoder.bias": "cls.predictions.bias",
}
# Heads that transformers does not know, by their prefix. Each is checked by what runs it.
OWN_HEADS = {
    "span_head": "one-pass scorer",
    "cause_head": "cause tagger",
    "aspect_head": "aspect classifier",
}
# Where the names in our cells differ from transformers'.
PRETRAINING_HEADS = {
    "pooler.weight": "pooler.dense.weight",
    "pooler.bias": "pooler.dense.bias",
    "next_sentence.weight": "cls.seq_relationship.weight",
    "next_sentence.bias": "cls.seq_relationship.bias",
    "transform.weight": "cls.predictions.transform.dense.weight",
    "transform.bias": "cls.predictions.transform.dense.bias",
    "transform_norm.gamma": "cls.predictions.transform.LayerNorm.weight",
    "transform_norm.beta": "cls.predictions.transform.LayerNorm.bias",
    "word_bias": "cls.predictions.bias",
}


class Stack(NamedTuple):
    """The stored tensors, each of ``shape``, that are stacked to make one parameter."""

    names: tuple[str, ...]
    shape: tuple[int, ...]


def name_table(config: EncoderConfig) -> dict[str, Stack]:
    width, inner = config.hidden_size, config.intermediate_size
    table: dict[str, Stack] = {}

    def embedding(ours: str, theirs: str, rows: int) -> None:
        table[f"embeddings.{ours}"] = Stack((f"embeddings.{theirs}.weight",), (rows, width))

    def dense(ours: str, *theirs: str, shape: tuple[int, int] = (width, width)) -> None:
        table[f"{ours}.weight"] = Stack(tuple(f"{name}.weight" for name in theirs), shape)
        table[f"{ours}.bias"] = Stack(tuple(f"{name}.bias" for name in theirs), shape[:1])

    def norm(ours: str, theirs: str) -> None:
        table[f"{ours}.gamma"] = Stack((f"{theirs}.LayerNorm.weight",), (width,))
        table[f"{ours}.beta"] = Stack((f"{theirs}.LayerNorm.bias",), (width,))

    embedding("words", "word_embeddings", config.vocab_size)
    embedding("segments", "token_type_embeddings", config.type_vocab_size)
    if config.positions == "absolute":
        embedding("positions", "position_embeddings", config.max_position_embeddings)
    norm("embeddings.norm", "embeddings")
    for n in range(config.num_hidden_layers):
        ours, theirs = f"layers.{n}", f"encoder.layer.{n}"
        qkv = (f"{theirs}.attention.self.{part}" for part in ("query", "key", "value"))
        dense(f"{ours}.attention.qkv", *qkv)
        if config.positions == "learned":
            rows = 2 * config.max_relative_position + 1, config.head_size
            name = f"{theirs}.attention.self.relative_table.weight"
            table[f"{ours}.attention.relative.table"] = Stack((name,), rows)
        dense(f"{ours}.attention.out", f"{theirs}.attention.output.dense")
        norm(f"{ours}.attention_norm", f"{theirs}.attention.output")
        dense(f"{ours}.up", f"{theirs}.intermediate.dense", shape=(inner, width))
        dense(f"{ours}.down", f"{theirs}.output.dense", shape=(width, inner))
        norm(f"{ours}.output_norm", f"{theirs}.output")
    return table


def encoder_shapes(config: EncoderConfig) -> Shapes:
    return {name: stack.shape for stack in name_table(config).values() for name in stack.names}


def head_shapes(config: EncoderConfig, labels: int = 2) -> dict[str, Shapes]:
    """The tensors of each head that transformers knows."""
    width = config.hidden_size

    def dense(name: str, outputs: int) -> dict[str, tuple[int, ...]]:
        return {f"{name}.weight": (outputs, width), f"{name}.bias": (outputs,)}

    return {
        "pooler": dense("pooler.dense", width),
        "masked language model": {
            **dense("cls.predictions.transform.dense", width),
            "cls.predictions.transform.LayerNorm.weight": (width,),
            "cls.predictions.transform.LayerNorm.bias": (width,),
            "cls.predictions.bias": (config.vocab_size,),
        },
        "next sentence": dense("cls.seq_relationship", 2),
        "classifier": dense("classifier", labels),
        "question answering": dense("qa_outputs", 2),
    }


def own_head(name: str) -> str | None:
    return OWN_HEADS.get(name.partition(".")[0])


def prefixed(config: EncoderConfig, name: str) -> str:
    """As it is stored: the encoder and the pooler lie under the model's name, and heads do not."""
    inside = name.startswith(("embeddings.", "encoder.", "pooler."))
    return f"{config.family}.{name}" if inside else name


def head_name(ours: str) -> str:
    return PRETRAINING_HEADS.get(ours, ours)
