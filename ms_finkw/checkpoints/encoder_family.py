"""How BERT and NEZHA are stored: their configs, and the names of their tensors and heads."""

import dataclasses
import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.config import checked_config, read_wordpiece
from ms_finkw.checkpoints.family import Family, Files, Shapes, StackedTensors
from ms_finkw.checkpoints.naming import NamingScheme
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import as_json
from ms_finkw.models.config import EncoderConfig
from ms_finkw.text.wordpiece import WordPiece

if TYPE_CHECKING:
    from ms_finkw.checkpoints.checkpoint import Checkpoint

# The zoo's NEZHA has a type of its own, so that no other library takes it for Huawei's.
MODEL_TYPES = {"absolute": "bert", "sinusoidal": "nezha", "learned": "zoo_nezha"}
TANH_GELUS = ("gelu_new", "gelu_pytorch_tanh", "gelu_fast")
ZOO_MAX_DISTANCE = 16  # the zoo's max_relative_position, which is in its code, not its configs
KINDS = {"absolute": "BERT", "sinusoidal": "NEZHA", "learned": "the model zoo's NEZHA"}
WORD_TABLE = "embeddings.word_embeddings.weight"
WORD_BIAS, DECODER_BIAS = "cls.predictions.bias", "cls.predictions.decoder.bias"
POSITION_TABLE = "embeddings.position_embeddings.weight"
# What transformers stores although it follows from the config.
BUFFERS = re.compile(r"embeddings\.(position_ids|token_type_ids)")
NEZHA_BUFFERS = re.compile(
    r"encoder\.layer\.\d+\.attention\.self\.relative_positions_encoding\.\w+"
)
# Tensors that are usually a second name for another.
TIED = {
    "cls.predictions.decoder.weight": WORD_TABLE,
    DECODER_BIAS: WORD_BIAS,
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


# The first of these tensors that a model has decides its class in transformers.
ARCHITECTURES = {
    "classifier.weight": "ForSequenceClassification",
    "qa_outputs.weight": "ForQuestionAnswering",
    "cls.seq_relationship.weight": "ForPreTraining",
    "cls.predictions.bias": "ForMaskedLM",
    WORD_TABLE: "Model",
}


class EncoderFamily(Family):
    title = "a BERT or NEZHA"

    def read_config(
        self, settings: Mapping[str, Any], naming: NamingScheme, path: Path
    ) -> EncoderConfig:
        def choose(key: str, *choices: str) -> str:
            """Return a setting, by default the first choice, and refuse any other than these."""
            if (value := str(settings.get(key, choices[0]))) not in choices:
                raise InputError(f"{path}: {key} is {value!r}, not one of {', '.join(choices)}")
            return value

        model_type = choose("model_type", *MODEL_TYPES.values())
        choose("position_embedding_type", "absolute")
        if settings.get("is_decoder"):
            raise InputError(f"{path}: is_decoder is set, and only encoders are supported")
        is_tanh = choose("hidden_act", "gelu", *TANH_GELUS) in TANH_GELUS
        values: dict[str, Any] = {**settings, **naming.fixed, "positions": "absolute"}
        values["gelu"] = "tanh" if is_tanh else naming.gelu
        if model_type == MODEL_TYPES["learned"] or settings.get("use_relative_positions"):
            values["positions"] = "learned"
        elif model_type == "nezha" or settings.get("use_relative_position"):  # Huawei's own mark
            values["positions"] = naming.relative
        if values["positions"] == "learned":
            values.setdefault("max_relative_position", ZOO_MAX_DISTANCE)
        config = checked_config(EncoderConfig, values, path)
        if config.hidden_size % config.num_attention_heads:
            raise InputError(f"{path}: hidden_size is not a multiple of num_attention_heads")
        return config

    def read_tokenizer(self, path: Path, config: EncoderConfig, is_ours: bool) -> WordPiece:
        return read_wordpiece(path, config.vocab_size, is_ours)

    def name_table(self, config: EncoderConfig) -> dict[str, StackedTensors]:
        return encoder_name_table(config)

    def is_head(self, config: EncoderConfig, name: str) -> bool:
        is_standard = any(name in shapes for shapes in head_shapes(config).values())
        return is_standard or name in TIED or own_head(name) is not None

    def drop_reason(self, config: EncoderConfig, name: str, names: Collection[str]) -> str | None:
        is_nezha = config.positions == "sinusoidal"
        if BUFFERS.fullmatch(name) or (is_nezha and NEZHA_BUFFERS.fullmatch(name)):
            return "follows from the config"
        if name == POSITION_TABLE and config.positions == "learned":
            return "never used by this model"
        return None

    def mismatch(self, config: EncoderConfig, names: Collection[str]) -> str | None:
        positions = "absolute" if POSITION_TABLE in names else "sinusoidal"
        if any("relative_table" in name for name in names):
            positions = "learned"
        if positions == config.positions or WORD_TABLE not in names:
            return None
        kind = KINDS[config.positions].removeprefix("the ")
        return f"these look like {KINDS[positions]} tensors with a {kind} config"

    def stored_name(self, config: EncoderConfig, name: str) -> str:
        """Return the name with the model's prefix, which the encoder and pooler have, not heads."""
        is_inside = name.startswith(("embeddings.", "encoder.", "pooler."))
        return f"{config.family}.{name}" if is_inside else name

    def stored_tensors(
        self, config: EncoderConfig, weights: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        table, tensors = encoder_name_table(config), dict[str, np.ndarray]()
        for ours, value in weights.items():
            part, _, rest = ours.partition(".")
            names = table[rest].names if part == "encoder" else [head_name(ours)]
            tensors.update(zip(names, np.split(value, len(names)), strict=True))
        return tensors

    def text_files(
        self,
        config: EncoderConfig,
        tokenizer: WordPiece,
        settings: Mapping[str, Any],
        shapes: Shapes,
    ) -> Files:
        settings = {**settings, **stored_config(config)}
        settings["architectures"] = [architecture(config, settings, shapes)]
        if "classifier.weight" in shapes and "id2label" not in settings:
            settings["num_labels"] = shapes["classifier.weight"][0]
        about = {"tokenizer_class": "BertTokenizer", "do_lower_case": not tokenizer.cased}
        return {
            "vocab.txt": tokenizer.content,
            **({"added_tokens.json": as_json(tokenizer.added)} if tokenizer.added else {}),
            "tokenizer_config.json": as_json(about),
            "config.json": as_json(settings),
        }

    def identity(self, checkpoint: "Checkpoint", depth: int | None) -> str:
        config = checkpoint.config
        heads, max_distance = config.num_attention_heads, config.max_relative_position
        shape = heads, config.positions, config.gelu, max_distance
        fingerprint = checkpoint.fingerprint(depth or config.num_hidden_layers)
        return hashlib.sha256(f"{fingerprint} {shape}".encode()).hexdigest()

    def summary(self, checkpoint: "Checkpoint") -> str:
        config = checkpoint.config
        return (
            f"{KINDS[config.positions]}, {config.num_hidden_layers} layers of "
            f"{config.hidden_size}, {config.gelu} GELU, epsilon {config.layer_norm_eps:g}, as "
            f"{architecture(config, checkpoint.settings, checkpoint.shapes())}"
        )


ENCODERS = EncoderFamily()


def encoder_name_table(config: EncoderConfig) -> dict[str, StackedTensors]:
    """Return the stored tensors behind each parameter of ``Encoder``, by the parameter's name."""
    width, inner = config.hidden_size, config.intermediate_size
    table: dict[str, StackedTensors] = {}

    def embedding(ours: str, theirs: str, rows: int) -> None:
        """Add an embedding to the table, under our name and with its stored name."""
        names = (f"embeddings.{theirs}.weight",)
        table[f"embeddings.{ours}"] = StackedTensors(names, (rows, width))

    def dense(ours: str, *theirs: str, shape: tuple[int, int] = (width, width)) -> None:
        """Add a dense layer to the table, stacked from one or more stored layers."""
        table[f"{ours}.weight"] = StackedTensors(tuple(f"{name}.weight" for name in theirs), shape)
        table[f"{ours}.bias"] = StackedTensors(tuple(f"{name}.bias" for name in theirs), shape[:1])

    def norm(ours: str, theirs: str) -> None:
        """Add a layer norm's scale and shift to the table, with their stored names."""
        table[f"{ours}.gamma"] = StackedTensors((f"{theirs}.LayerNorm.weight",), (width,))
        table[f"{ours}.beta"] = StackedTensors((f"{theirs}.LayerNorm.bias",), (width,))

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
            table[f"{ours}.attention.relative.table"] = StackedTensors((name,), rows)
        dense(f"{ours}.attention.out", f"{theirs}.attention.output.dense")
        norm(f"{ours}.attention_norm", f"{theirs}.attention.output")
        dense(f"{ours}.up", f"{theirs}.intermediate.dense", shape=(inner, width))
        dense(f"{ours}.down", f"{theirs}.output.dense", shape=(width, inner))
        norm(f"{ours}.output_norm", f"{theirs}.output")
    return table


def head_shapes(config: EncoderConfig, labels: int = 2) -> dict[str, Shapes]:
    """Return the tensor shapes of each head that transformers knows."""
    width = config.hidden_size

    def dense(name: str, outputs: int) -> dict[str, tuple[int, ...]]:
        """Return the shapes of a dense layer's weight and bias, by name."""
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
    """Return the title of the head in ``OWN_HEADS`` that this tensor belongs to, or None."""
    return OWN_HEADS.get(name.partition(".")[0])


def head_name(ours: str) -> str:
    """Return transformers' name for a parameter of one of our heads."""
    return PRETRAINING_HEADS.get(ours, ours)


def stored_config(config: EncoderConfig) -> dict[str, Any]:
    """Return the config in transformers' terms."""
    sizes = dataclasses.asdict(config)
    model_type = MODEL_TYPES[sizes.pop("positions")]
    activation = {"erf": "gelu", "tanh": "gelu_new"}[sizes.pop("gelu")]
    return {"model_type": model_type, "hidden_act": activation, **sizes}


def cell_weights(config: EncoderConfig, tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Turn transformers' tensors into the weights of a cell with an ``encoder`` and a head."""
    rest = {name.removeprefix(f"{config.family}."): x for name, x in tensors.items()}
    weights = {
        f"encoder.{ours}": np.concatenate([rest.pop(name) for name in stack.names])
        for ours, stack in encoder_name_table(config).items()
    }
    ours = {theirs: name for name, theirs in PRETRAINING_HEADS.items()}
    return weights | {ours.get(name, name): x for name, x in rest.items()}


def architecture(config: EncoderConfig, settings: Mapping[str, Any], names: Collection[str]) -> str:
    """Return the model's class in transformers: the config's, or else what the heads suggest."""
    match settings.get("architectures"):
        case [str(name), *_]:
            return name
    kind = next(kind for name, kind in ARCHITECTURES.items() if name in names)
    if "classifier.weight" in names and "pooler.dense.weight" not in names:
        kind = "ForTokenClassification"
    return config.family.title() + kind
