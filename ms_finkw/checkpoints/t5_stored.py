"""A T5 v1.1 in any format, checked whole."""

import dataclasses
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ms_finkw.checkpoints.config import MAX_LAYERS
from ms_finkw.checkpoints.locate import ModelFiles
from ms_finkw.checkpoints.names import Stack
from ms_finkw.checkpoints.tensors import StoredTensors
from ms_finkw.checkpoints.vocabulary import read_vocabulary
from ms_finkw.errors import InputError
from ms_finkw.inputs.files import read_bytes
from ms_finkw.models.config import T5Config
from ms_finkw.outputs import as_json
from ms_finkw.text.t5_tokenizer import BySentencePiece, ByWordPiece, T5Tokenizer

MODEL_TYPES = "t5", "mt5"
COPIES = re.compile(r"(en|de)coder\.embed_tokens\.weight")


def name_table(config: T5Config) -> dict[str, Stack]:
    """By the names in our cells."""
    width, inner, wide = config.d_model, config.num_heads * config.d_kv, config.d_ff
    table: dict[str, Stack] = {}

    def add(ours: str, theirs: str, *shape: int) -> None:
        table[ours] = Stack((f"{theirs}.weight",), shape)

    add("words", "shared", config.vocab_size, width)
    add("head.weight", "lm_head", config.vocab_size, width)
    for stack, layers in ("encoder", config.num_layers), ("decoder", config.num_decoder_layers):
        bias = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"
        add(
            f"{stack}.positions.table",
            bias,
            config.relative_attention_num_buckets,
            config.num_heads,
        )
        add(f"{stack}.norm.gamma", f"{stack}.final_layer_norm", width)
        attentions = [("attention", "SelfAttention"), ("cross", "EncDecAttention")]
        attentions = attentions[: 1 + (stack == "decoder")]
        for n in range(layers):
            ours, theirs = f"{stack}.layers.{n}", f"{stack}.block.{n}.layer"
            for k, (branch, name) in enumerate(attentions):
                add(f"{ours}.{branch}_norm.gamma", f"{theirs}.{k}.layer_norm", width)
                for x in "qkv":
                    add(f"{ours}.{branch}.{x}.weight", f"{theirs}.{k}.{name}.{x}", inner, width)
                add(f"{ours}.{branch}.o.weight", f"{theirs}.{k}.{name}.o", width, inner)
            feed = f"{theirs}.{len(attentions)}"
            add(f"{ours}.feed_norm.gamma", f"{feed}.layer_norm", width)
            add(f"{ours}.gate.weight", f"{feed}.DenseReluDense.wi_0", wide, width)
            add(f"{ours}.up.weight", f"{feed}.DenseReluDense.wi_1", wide, width)
            add(f"{ours}.down.weight", f"{feed}.DenseReluDense.wo", width, wide)
    return table


class StoredT5(StoredTensors):
    """Its output layer is the tensor ``lm_head``, whatever the config says of tying."""

    def __init__(self, files: ModelFiles, drop: Sequence[str] = ()) -> None:
        super().__init__(files)
        self.config = _as_config(self.settings, files.config)
        self.tokenizer = read_tokenizer(files.vocabulary, self.config)
        self._index(drop)
        shapes = {stack.names[0]: stack.shape for stack in name_table(self.config).values()}
        self._check_names(shapes, shapes.__contains__)
        self.check(shapes)

    @property
    def identity(self) -> object:
        return self.config, self.tokenizer.content

    def _needless(self, name: str) -> str | None:
        if name.endswith("EncDecAttention.relative_attention_bias.weight"):
            return "never used by this model"
        is_copy = COPIES.fullmatch(name) and any(x.endswith("shared.weight") for x in self._entries)
        return "a copy of another" if is_copy else None


def read_tokenizer(path: Path, config: T5Config) -> T5Tokenizer:
    if path.suffix == ".json":
        raise InputError(f"{path.parent}: a T5 needs its spiece.model or vocab.txt beside it")
    tokenizer = (
        ByWordPiece(read_vocabulary(path), config.eos_token_id)
        if path.suffix == ".txt"
        else read_sentencepiece(path, config.eos_token_id, config.vocab_size)
    )
    if tokenizer.size > config.vocab_size:
        raise InputError(f"{path} has {tokenizer.size} tokens, and the model {config.vocab_size}")
    return tokenizer


def read_sentencepiece(path: Path, end: int | None = None, rows: int = sys.maxsize) -> T5Tokenizer:
    try:
        tokenizer = BySentencePiece(read_bytes(path), end, rows)
    except RuntimeError as error:
        raise InputError(f"{path}: not a SentencePiece model") from error
    if not tokenizer.size or tokenizer.end < 0:
        raise InputError(f"{path}: this SentencePiece model has no token to end a text")
    return tokenizer


def other_files(
    config: T5Config, tokenizer: T5Tokenizer, settings: Mapping[str, Any]
) -> dict[str, str | bytes]:
    """All of a T5 but its tensors. The config comes last."""
    kind = {"model_type": "t5", "architectures": ["T5ForConditionalGeneration"]}
    version = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    content = {**settings, **kind, **version, **dataclasses.asdict(config)}
    return {tokenizer.file_name: tokenizer.content, "config.json": as_json(content)}


def _as_config(settings: Mapping[str, Any], path: Path) -> T5Config:
    if (feed := settings.get("feed_forward_proj", "relu")) != "gated-gelu":
        raise InputError(
            f"{path}: feed_forward_proj is {feed!r}; only T5 v1.1, gated-gelu, is read"
        )
    layers = settings.get("num_decoder_layers") or settings.get("num_layers")
    values, given = {}, {**settings, "num_decoder_layers": layers}
    for field in dataclasses.fields(T5Config):
        values[field.name] = value = given.get(field.name, field.default)
        is_id = field.name.endswith("_id")
        if not isinstance(value, int | type(field.default)) or value is dataclasses.MISSING:
            raise InputError(f"{path}: {field.name} must be a number")
        if not (0 <= value < values["vocab_size"] if is_id else value > 0):
            raise InputError(f"{path}: {field.name} cannot be {value}")
    config = T5Config(**values)
    if max(config.num_layers, config.num_decoder_layers) > MAX_LAYERS:
        raise InputError(f"{path}: the layers are over the limit of {MAX_LAYERS}")
    return config
