"""An encoder and its head as a Hugging Face folder, which transformers reads too."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from ms_finkw import __version__
from ms_finkw.checkpoints.names import name_table
from ms_finkw.models.config import EncoderConfig
from ms_finkw.outputs import as_json
from ms_finkw.text.wordpiece import WordPiece

FORMAT_VERSION = 1


def model_type(config: EncoderConfig) -> str:
    return "bert" if config.positions == "absolute" else "nezha"


def stored_tensors(
    config: EncoderConfig, weights: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The weights of a cell with an ``encoder`` and a head, under Hugging Face's names."""
    table = name_table(config)
    tensors = {}
    for name, value in weights.items():
        part, _, rest = name.partition(".")
        if part == "encoder":
            parts = np.split(value, len(table[rest].names))
            for theirs, piece in zip(table[rest].names, parts, strict=True):
                tensors[f"{model_type(config)}.{theirs}"] = piece
        elif part == "pooler":
            tensors[f"{model_type(config)}.pooler.dense.{rest}"] = value
        else:
            tensors[name] = value
    return tensors


def cell_weights(config: EncoderConfig, tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of ``stored_tensors``."""
    rest = {name.removeprefix(f"{model_type(config)}."): x for name, x in tensors.items()}
    weights = {
        f"encoder.{ours}": np.concatenate([rest.pop(name) for name in source.names])
        for ours, source in name_table(config).items()
    }
    return weights | {name.replace("pooler.dense.", "pooler."): x for name, x in rest.items()}


def stored_config(config: EncoderConfig) -> dict[str, Any]:
    sizes = dataclasses.asdict(config)
    del sizes["positions"]
    activation = {"erf": "gelu", "tanh": "gelu_new"}[sizes.pop("gelu")]
    return {"model_type": model_type(config), "hidden_act": activation, **sizes}


def model_files(
    config: EncoderConfig,
    vocabulary: Sequence[str],
    weights: Mapping[str, np.ndarray],
    provenance: Mapping[str, Any],
    **about: Any,
) -> dict[str, str | bytes]:
    """Each file's content. The config comes last, so that a folder that has one has the rest."""
    settings = stored_config(config)
    if "classifier.weight" in weights:
        settings["architectures"] = [f"{model_type(config).title()}ForSequenceClassification"]
    settings["finkw"] = {
        "format_version": FORMAT_VERSION,
        **about,
        "provenance": {"ms_finkw": __version__, **provenance},
    }
    lower_case = not WordPiece(vocabulary).cased
    return {
        "model.safetensors": safetensors.numpy.save(
            stored_tensors(config, weights), {"format": "pt"}
        ),
        "vocab.txt": "".join(f"{token}\n" for token in vocabulary),
        "tokenizer_config.json": as_json(
            {"tokenizer_class": "BertTokenizer", "do_lower_case": lower_case}
        ),
        "config.json": as_json(settings),
    }
