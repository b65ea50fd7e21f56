"""A stored model, written in another format and read back."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ms_finkw.checkpoints import names
from ms_finkw.checkpoints.config import stored_config
from ms_finkw.checkpoints.formats import WRITERS
from ms_finkw.checkpoints.locate import locate
from ms_finkw.checkpoints.save import signature, text_files
from ms_finkw.checkpoints.stored import StoredModel, open_stored
from ms_finkw.checkpoints.t5_stored import StoredT5, other_files
from ms_finkw.errors import InputError
from ms_finkw.outputs import write_files

# Settings that describe the source's files or code, and would be untrue of ours.
OUTDATED = (
    *("dtype", "torch_dtype", "compute_type", "transformers_version", "auto_map"),
    *("use_relative_position", "use_relative_positions"),
)
# The first of these tensors that a model has decides its class in transformers.
ARCHITECTURES = {
    "classifier.weight": "ForSequenceClassification",
    "qa_outputs.weight": "ForQuestionAnswering",
    "cls.seq_relationship.weight": "ForPreTraining",
    "cls.predictions.bias": "ForMaskedLM",
    names.WORD_TABLE: "Model",
}


def rewrite(source: StoredModel | StoredT5, origin: str, folder: Path, to: str) -> int:
    """Returns the number of tensors, all of which came back bit for bit."""
    digests: dict[str, bytes] = {}

    def tensors() -> Iterator[tuple[str, np.ndarray]]:
        for name in source.stored_names:
            value = source.read(name)
            digests[name] = _digest(value)
            yield (
                name if isinstance(source, StoredT5) else names.prefixed(source.config, name),
                value,
            )

    WRITERS[to].write(folder / WRITERS[to].file, tensors())
    describe(source, origin, folder)
    copy = open_stored(locate(str(folder)))
    same = {name: _digest(copy.read(name)) for name in copy.stored_names} == digests
    if not same or copy.identity != source.identity:
        raise InputError(f"the copy of {origin} differed from it when read back, and was removed")
    return len(digests)


def describe(source: StoredModel | StoredT5, origin: str, folder: Path) -> None:
    """Writes the config and the vocabulary. Labels, dropout and a scorer's settings carry over."""
    settings: dict[str, Any] = {k: v for k, v in source.settings.items() if k not in OUTDATED}
    settings.setdefault("finkw", signature({"from": origin}))
    if isinstance(source, StoredT5):
        write_files(folder, other_files(source.config, source.tokenizer, settings))
        return
    settings |= stored_config(source.config)
    settings["architectures"] = [architecture(source)]
    if (shape := source.shape("classifier.weight")) and "id2label" not in settings:
        settings["num_labels"] = shape[0]
    write_files(folder, text_files(settings, source.vocabulary))


def architecture(model: StoredModel) -> str:
    """The config's, or else what the heads suggest."""
    match model.settings.get("architectures"):
        case [str(name), *_]:
            return name
    kind = next(kind for name, kind in ARCHITECTURES.items() if model.shape(name))
    if model.shape("classifier.weight") and not model.shape("pooler.dense.weight"):
        kind = "ForTokenClassification"
    return model.config.family.title() + kind


def _digest(value: np.ndarray) -> bytes:
    return str(value.shape).encode() + hashlib.sha256(value.data).digest()
