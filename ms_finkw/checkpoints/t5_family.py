"""How a T5 v1.1 is stored. Its output layer is ``lm_head``, whatever the config says of tying."""

import dataclasses
import hashlib
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.config import checked_config, read_vocabulary
from ms_finkw.checkpoints.family import Family, Files, Shapes, StackedTensors
from ms_finkw.checkpoints.naming import NamingScheme
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import as_json
from ms_finkw.inputs.files import read_bytes
from ms_finkw.models.config import T5Config
from ms_finkw.text.t5_tokenizer import BySentencePiece, ByWordPiece, T5Tokenizer

if TYPE_CHECKING:
    from ms_finkw.checkpoints.checkpoint import Checkpoint

T5_MODEL_TYPES = "t5", "mt5"
COPIES = re.compile(r"(en|de)coder\.embed_tokens\.weight")


class T5Family(Family):
    title = "a T5"

    def read_config(
        self, settings: Mapping[str, Any], naming: NamingScheme, path: Path
    ) -> T5Config:
        if (feed := settings.get("feed_forward_proj", "relu")) != "gated-gelu":
            raise InputError(
                f"{path}: feed_forward_proj is {feed!r}; only T5 v1.1, gated-gelu, is read"
            )
        layers = settings.get("num_decoder_layers") or settings.get("num_layers")
        return checked_config(T5Config, {**settings, "num_decoder_layers": layers}, path)

    def read_tokenizer(self, path: Path, config: T5Config, is_ours: bool) -> T5Tokenizer:
        if path.suffix == ".json":
            raise InputError(f"{path.parent}: a T5 needs its spiece.model or vocab.txt beside it")
        tokenizer = (
            ByWordPiece(read_vocabulary(path), config.eos_token_id)
            if path.suffix == ".txt"
            else read_sentencepiece(path, config.eos_token_id, config.vocab_size)
        )
        if tokenizer.size > config.vocab_size:
            raise InputError(
                f"{path} has {tokenizer.size} tokens, and the model {config.vocab_size}"
            )
        return tokenizer

    def name_table(self, config: T5Config) -> dict[str, StackedTensors]:
        return t5_name_table(config)

    def drop_reason(self, config: T5Config, name: str, names: Collection[str]) -> str | None:
        if name.endswith("EncDecAttention.relative_attention_bias.weight"):
            return "never used by this model"
        return "a copy of another" if COPIES.fullmatch(name) and "shared.weight" in names else None

    def stored_tensors(
        self, config: T5Config, weights: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        return {stack.names[0]: weights[ours] for ours, stack in t5_name_table(config).items()}

    def text_files(
        self, config: T5Config, tokenizer: T5Tokenizer, settings: Mapping[str, Any], shapes: Shapes
    ) -> Files:
        kind = {"model_type": "t5", "architectures": ["T5ForConditionalGeneration"]}
        version = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        content = {**settings, **kind, **version, **dataclasses.asdict(config)}
        return {tokenizer.file_name: tokenizer.content, "config.json": as_json(content)}

    def identity(self, checkpoint: "Checkpoint", depth: int | None) -> str:
        digest = hashlib.sha256(repr(checkpoint.config).encode() + checkpoint.tokenizer.content)
        for _, value in checkpoint.weights():
            digest.update(value.data)
        return digest.hexdigest()

    def summary(self, checkpoint: "Checkpoint") -> str:
        config = checkpoint.config
        layers = f"{config.num_layers} + {config.num_decoder_layers} layers"
        return f"T5 v1.1, {layers} of {config.d_model}"


T5S = T5Family()


def t5_name_table(config: T5Config) -> dict[str, StackedTensors]:
    """Return the stored tensor behind each parameter of ``T5``, by the parameter's name."""
    width, inner, wide = config.d_model, config.num_heads * config.d_kv, config.d_ff
    buckets = config.relative_attention_num_buckets
    table: dict[str, StackedTensors] = {}

    def add(ours: str, theirs: str, *shape: int) -> None:
        """Add a weight to the table, under our name and with its stored name and shape."""
        table[ours] = StackedTensors((f"{theirs}.weight",), shape)

    add("words", "shared", config.vocab_size, width)
    add("head.weight", "lm_head", config.vocab_size, width)
    for stack, layers in ("encoder", config.num_layers), ("decoder", config.num_decoder_layers):
        bias = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"
        add(f"{stack}.positions.table", bias, buckets, config.num_heads)
        add(f"{stack}.norm.gamma", f"{stack}.final_layer_norm", width)
        attentions = [("attention", "SelfAttention")]
        if stack == "decoder":
            attentions.append(("cross", "EncDecAttention"))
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


def read_sentencepiece(path: Path, end: int | None = None, rows: int = sys.maxsize) -> T5Tokenizer:
    """Read a SentencePiece tokenizer for a model with ``rows`` embeddings and end id ``end``."""
    try:
        tokenizer = BySentencePiece(read_bytes(path), end, rows)
    except RuntimeError as error:
        raise InputError(f"{path}: not a SentencePiece model") from error
    if not tokenizer.size or tokenizer.end < 0:
        raise InputError(f"{path}: this SentencePiece model has no token to end a text")
    return tokenizer
