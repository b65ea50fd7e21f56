"""An encoder and its head as a Hugging Face folder, which transformers reads too."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from ms_finkw import __version__
from ms_finkw.checkpoints.config import FORMAT_VERSION, stored_config
from ms_finkw.checkpoints.formats.safetensors_file import METADATA
from ms_finkw.checkpoints.names import PRETRAINING_HEADS, head_name, name_table, prefixed
from ms_finkw.models.config import EncoderConfig
from ms_finkw.outputs import as_json
from ms_finkw.text.wordpiece import WordPiece


def stored_tensors(
    config: EncoderConfig, weights: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The weights of a cell with an ``encoder`` and a head, under Hugging Face's names."""
    table = name_table(config)
    tensors = {}
    for ours, value in weights.items():
        part, _, rest = ours.partition(".")
        names = table[rest].names if part == "encoder" else [head_name(ours)]
        for name, piece in zip(names, np.split(value, len(names)), strict=True):
            tensors[prefixed(config, name)] = piece
    return tensors


def cell_weights(config: EncoderConfig, tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of ``stored_tensors``."""
    rest = {name.removeprefix(f"{config.family}."): x for name, x in tensors.items()}
    weights = {
        f"encoder.{ours}": np.concatenate([rest.pop(name) for name in stack.names])
        for ours, stack in name_table(config).items()
    }
    ours = {theirs: name for name, theirs in PRETRAINING_HEADS.items()}
    return weights | {ours.get(name, name): x for name, x in rest.items()}


def model_files(
    config: EncoderConfig,
    vocabulary: Sequence[str],
    weights: Mapping[str, np.ndarray],
    provenance: Mapping[str, Any],
    more: Mapping[str, Any] | None = None,
    **about: Any,
) -> dict[str, str | bytes]:
    """Each file's content. The config comes last, so that a folder that has one has the rest.

    ``more`` are settings for transformers, and ``about`` our own.
    """
    settings = stored_config(config) | dict(more or {})
    for head, kind in ("classifier", "SequenceClassification"), ("next_sentence", "PreTraining"):
        if f"{head}.weight" in weights:
            settings["architectures"] = [f"{config.family.title()}For{kind}"]
    settings["finkw"] = signature(provenance, **about)
    tensors = safetensors.numpy.save(stored_tensors(config, weights), METADATA)
    return {"model.safetensors": tensors, **text_files(settings, vocabulary)}


def signature(provenance: Mapping[str, Any], **about: Any) -> dict[str, Any]:
    """Our part of a config."""
    provenance = {"ms_finkw": __version__, **provenance}
    return {"format_version": FORMAT_VERSION, **about, "provenance": provenance}


def text_files(settings: Mapping[str, Any], vocabulary: Sequence[str]) -> dict[str, str]:
    """All of a model but its tensors."""
    lower_case = not WordPiece(vocabulary).cased
    return {
        "vocab.txt": "".join(f"{token}\n" for token in vocabulary),
        "tokenizer_config.json": as_json(
            {"tokenizer_class": "BertTokenizer", "do_lower_case": lower_case}
        ),
        "config.json": as_json(settings),
    }
