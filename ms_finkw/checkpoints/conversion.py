"""Converting a model to another format, for ``finkw convert``."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.encoder_family import (
    ENCODERS,
    TIED,
    architecture,
    encoder_name_table,
    head_shapes,
    own_head,
)
from ms_finkw.checkpoints.export import EXPORTS, export
from ms_finkw.checkpoints.formats import WRITERS, format_of
from ms_finkw.checkpoints.loading import write_copy, write_text_files
from ms_finkw.checkpoints.locate import locate
from ms_finkw.checkpoints.pooling import pooling_files
from ms_finkw.common.errors import InputError, require_extra
from ms_finkw.common.outputs import check_empty_folder, staged_folder
from ms_finkw.common.settings import check_types
from ms_finkw.runtime.device import use_device

EXTRAS = {"pytorch": "bin", "onnx": "onnx"}


class Conversion(NamedTuple):
    """A report of what ``convert`` read, kept, dropped and checked."""

    source: str
    model: str
    heads: list[str]
    dropped: dict[str, list[str]]  # the source's tensors, by the reason
    check: str


def convert(
    source: str | Path,
    dest: str | Path,
    to: str = "safetensors",
    *,
    config: str | Path | None = None,
    vocab: str | Path | None = None,
    drop: str | Sequence[str] = (),
    device: str = "auto",
) -> Conversion:
    """Write a BERT, NEZHA or T5 in another format, and check the copy against its source.

    Args:
        source: A name on the hub, a model's folder, or the weights in one.
        dest: A new or empty folder. It is filled only once the copy has passed its check.
        to: safetensors, mindspore or pytorch; for an encoder, also mindir or onnx.
        config: The model's JSON or YAML, if it is not beside the weights.
        vocab: Its vocabulary, if that is not beside the weights.
        drop: Patterns for tensors to leave out, such as "crf.*".
        device: Where the check of a mindir or onnx export runs: auto, ascend, gpu or cpu.

    Returns:
        What was read, which heads were kept, which tensors were dropped, and what was checked.

    Example:
        >>> ms_finkw.convert("ckpt/scorer", "out/onnx", to="onnx")
    """
    check_types(convert, source=source, dest=dest, to=to, config=config, vocab=vocab, drop=drop)
    if to not in WRITERS | EXPORTS:
        raise InputError(f"unknown format {to!r}: choose {', '.join(WRITERS | EXPORTS)}")
    if to in EXTRAS:
        require_extra(EXTRAS[to], f"--to {to}")
    check_empty_folder(dest := Path(dest).expanduser())
    files = locate(str(source), *(Path(path) if path else None for path in (config, vocab)))
    model = Checkpoint(files, str(source), [drop] if isinstance(drop, str) else drop)
    if to in EXPORTS and model.family is not ENCODERS:
        raise InputError(
            f"{source} is {model.family.title}, which goes only to {', '.join(WRITERS)}"
        )
    _drop_tied(model)
    heads = _tensors_by_head(model) if model.family is ENCODERS else {}
    with staged_folder(dest) as staged:
        if to in WRITERS:
            check = f"all {write_copy(model, staged, to)} tensors read back bit for bit"
        else:
            use_device(device)
            heads = _keep_for_export(model, heads)
            difference = export(model, "classifier" in heads, staged, to)
            write_text_files(model, staged)
            if pooling := pooling_files(files.config.parent):
                model.dropped["not part of an export, which gives token states"] = [
                    x.name for x in pooling
                ]
            check = f"reloaded, its outputs are within {difference:.1e} of the model's"
    kind = format_of(files.weights)
    assert kind
    read = f"{files.weights} ({kind.title}, named as in {model.naming.title})"
    return Conversion(read, model.family.summary(model), list(heads), dict(model.dropped), check)


def _drop_tied(model: Checkpoint) -> None:
    """Drop the decoder tensors that are copies of their tied tensors. Keep any that differ."""
    for name, twin in TIED.items():
        if model.shape(name) and not model.shape(twin):
            model.stored_names[twin] = model.stored_names.pop(name)
        elif model.shape(name) and np.array_equal(model.read(name), model.read(twin)):
            model.dropped["a copy of another"].append(model.stored_names.pop(name))


def _tensors_by_head(model: Checkpoint) -> dict[str, list[str]]:
    """Return each head's tensor names. Refuse a partial head, which transformers fills randomly."""
    labels = (model.shape("classifier.weight") or (2,))[0]
    heads = {}
    for head, shapes in head_shapes(model.config, labels).items():
        if shapes.keys() & model.stored_names.keys():
            model.check_shapes(shapes)
            heads[head] = list(shapes)
    for name in model.stored_names:
        if own := own_head(name):
            heads.setdefault(own, []).append(name)
    return heads


def _keep_for_export(model: Checkpoint, heads: dict[str, list[str]]) -> dict[str, list[str]]:
    """Drop the tensors that an export does not use, and return the heads that remain.

    An export has one output: a classifier's logits on [CLS], or else the encoder's states.
    """
    model_class = architecture(model.config, model.settings, model.stored_names)
    classifies = (
        heads.keys() >= {"pooler", "classifier"} and "TokenClassification" not in model_class
    )
    kept = {head: heads[head] for head in ("pooler", "classifier") if classifies}
    stacks = encoder_name_table(model.config).values()
    used = set[str]().union(*(stack.names for stack in stacks), *kept.values())
    for name in [name for name in model.stored_names if name not in used]:
        model.dropped["not part of an export"].append(model.stored_names.pop(name))
    return kept
