"""A model that one of our commands trained, with what it noted in the config."""

from pathlib import Path
from typing import Any

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.errors import InputError
from ms_finkw.progress import log
from ms_finkw.training.run_folder import is_unfinished


def open_saved(
    name: str | Path, kind: str, command: str, *needed: str
) -> tuple[Checkpoint, dict[str, Any]]:
    """Refuses any model but one of ``kind``, as ``command`` makes it, with the keys ``needed``."""
    if not Path(name).is_dir():
        raise InputError(f"{name}: no such folder; `{command}` makes one")
    checkpoint = Checkpoint(name)
    about = checkpoint.settings.get("finkw")
    if not isinstance(about, dict) or about.get("kind") != kind or not about.keys() >= set(needed):
        raise InputError(f"{name} is not a model that `{command}` has made")
    if is_unfinished(Path(name)):
        log.warning("%s has not finished training; this is its best model so far", name)
    return checkpoint, about
