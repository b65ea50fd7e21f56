"""A model that one of our commands trained, with what it noted in the config."""

from pathlib import Path
from typing import Any

from ms_finkw.checkpoints.config import read_settings
from ms_finkw.errors import InputError
from ms_finkw.progress import log
from ms_finkw.training.run_folder import is_unfinished


def notes_on(folder: str | Path, kind: str, command: str, *needed: str) -> dict[str, Any]:
    """Refuses any model but one of ``kind``, as ``command`` makes it, with the keys ``needed``."""
    if not (path := Path(folder)).is_dir():
        raise InputError(f"{folder}: no such folder; `{command}` makes one")
    about = read_settings(path / "config.json").get("finkw")
    if not isinstance(about, dict) or about.get("kind") != kind or not about.keys() >= set(needed):
        raise InputError(f"{folder} is not a model that `{command}` has made")
    if is_unfinished(path):
        log.warning("%s has not finished training; this is its best model so far", folder)
    return about
