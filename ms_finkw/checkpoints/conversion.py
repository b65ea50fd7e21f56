"""``finkw convert``."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ms_finkw.checkpoints import names
from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.exports import EXPORTS, export
from ms_finkw.checkpoints.formats import WRITERS, format_of
from ms_finkw.checkpoints.locate import locate
from ms_finkw.checkpoints.rewrite import architecture, describe, rewrite
from ms_finkw.checkpoints.stored import KINDS, StoredModel, open_stored
from ms_finkw.checkpoints.t5_stored import StoredT5
from ms_finkw.errors import InputError, need
from ms_finkw.outputs import check_new, new_folder
from ms_finkw.runtime.device import use_device

EXTRAS = {"pytorch": "bin", "onnx": "onnx"}


class Conversion(NamedTuple):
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
    drop: Sequence[str] = (),
    device: str = "auto",
) -> Conversion:
    """Writes the folder ``dest``, which appears only once it has been read back and compared.

    Only an export runs anything on ``device``.
    """
    if to not in WRITERS | EXPORTS:
        raise InputError(f"unknown format {to!r}: choose {', '.join(WRITERS | EXPORTS)}")
    if to in EXTRAS:
        need(EXTRAS[to], f"--to {to}")
    origin, dest = str(source), Path(dest).expanduser()
    check_new(dest)
    files = locate(origin, *(Path(path) if path else None for path in (config, vocab)))
    model = open_stored(files, [drop] if isinstance(drop, str) else drop)
    heads: dict[str, list[str]] = {}
    if isinstance(model, StoredModel):
        _drop_tied(model)
        heads = _heads(model)
    with new_folder(dest) as staged:
        if to in WRITERS:
            check = f"all {rewrite(model, origin, staged, to)} tensors read back bit for bit"
        elif not isinstance(model, StoredModel):
            raise InputError(f"{origin} is a T5, which goes only to {', '.join(WRITERS)}")
        else:
            use_device(device)
            heads = _keep_for_export(model, heads)
            difference = export(Checkpoint(origin, model), "classifier" in heads, staged, to)
            describe(model, origin, staged)
            check = f"reloaded, its outputs are within {difference:.1e} of the model's"
    kind = format_of(files.weights)
    assert kind
    read = f"{files.weights} ({kind.title}, named as in {model.naming.title})"
    return Conversion(read, _summary(model), list(heads), dict(model.dropped), check)


def _summary(model: StoredModel | StoredT5) -> str:
    if isinstance(model, StoredT5):
        t5 = model.config
        return f"T5 v1.1, {t5.num_layers} + {t5.num_decoder_layers} layers of {t5.d_model}"
    sizes = model.config
    return (
        f"{KINDS[sizes.positions]}, {sizes.num_hidden_layers} layers of {sizes.hidden_size}, "
        f"{sizes.gelu} GELU, epsilon {sizes.layer_norm_eps:g}, as {architecture(model)}"
    )


def _drop_tied(model: StoredModel) -> None:
    """A decoder that was trained apart from its twin is carried."""
    for name, twin in names.TIED.items():
        if model.shape(name) and not model.shape(twin):
            model.stored_names[twin] = model.stored_names.pop(name)
        elif model.shape(name) and np.array_equal(model.read(name), model.read(twin)):
            model.dropped["a copy of another"].append(model.stored_names.pop(name))


def _heads(model: StoredModel) -> dict[str, list[str]]:
    """The tensors of each. A head must be whole, or transformers would make up the rest."""
    labels = (model.shape("classifier.weight") or (2,))[0]
    heads = {}
    for head, shapes in names.head_shapes(model.config, labels).items():
        if shapes.keys() & model.stored_names.keys():
            model.check(shapes)
            heads[head] = list(shapes)
    for name in model.stored_names:
        if own := names.own_head(name):
            heads.setdefault(own, []).append(name)
    return heads


def _keep_for_export(model: StoredModel, heads: dict[str, list[str]]) -> dict[str, list[str]]:
    """An export has one output: a classifier's logits on [CLS], or else the encoder's states."""
    on_tokens = "TokenClassification" in architecture(model)
    classifies = heads.keys() >= {"pooler", "classifier"} and not on_tokens
    kept = {head: heads[head] for head in ("pooler", "classifier") if classifies}
    used = set(names.encoder_shapes(model.config)).union(*kept.values())
    for name in [name for name in model.stored_names if name not in used]:
        model.dropped["not part of an export"].append(model.stored_names.pop(name))
    return kept
