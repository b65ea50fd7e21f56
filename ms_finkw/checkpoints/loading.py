"""Opening a model by its name. Other formats are converted to safetensors once, and cached."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint, family_of, hash_files
from ms_finkw.checkpoints.config import model_info, read_settings
from ms_finkw.checkpoints.encoder_family import ENCODERS
from ms_finkw.checkpoints.family import Family
from ms_finkw.checkpoints.formats import SAFETENSORS, WRITERS, format_of
from ms_finkw.checkpoints.locate import locate
from ms_finkw.checkpoints.pooling import pooling_files
from ms_finkw.checkpoints.t5_family import T5S
from ms_finkw.common.cache import cache_folder, trim_folders
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import reporting_write_errors, staged_folder, write_files
from ms_finkw.common.progress import log

# Settings that describe the source's files or code, and would be untrue of ours.
OUTDATED = (
    *("dtype", "torch_dtype", "compute_type", "transformers_version", "auto_map"),
    *("use_relative_position", "use_relative_positions"),
)


def load_checkpoint(name: str | Path, family: Family | None = ENCODERS) -> Checkpoint:
    """Open the model at a path or on the hub, and refuse one that is not of ``family``."""
    files = locate(name := str(name))
    if family not in (None, found := family_of(read_settings(files.config))):
        raise InputError(f"{name} is {found.title}, and this needs {family and family.title}")
    if format_of(files.weights) is SAFETENSORS:
        return Checkpoint(files, name)
    copy = cache_folder() / "models" / hash_files(files)
    if checkpoint := _open_copy(copy, name):
        return checkpoint
    with reporting_write_errors(copy.parent):
        copy.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(copy.with_suffix(".lock")):  # the workers of a job all arrive here
            if not _open_copy(copy, name):
                source = Checkpoint(files, name)
                log.info("converting %s into %s", files.weights, copy)
                shutil.rmtree(copy, ignore_errors=True)
                trim_folders(copy.parent)
                with staged_folder(copy) as staged:
                    write_copy(source, staged, "safetensors")
    return Checkpoint(locate(str(copy)), name)


def is_t5(name: str | Path) -> bool:
    """Return whether the model is a T5, without opening its weights."""
    return family_of(read_settings(locate(str(name)).config)) is T5S


def write_copy(source: Checkpoint, folder: Path, to: str) -> int:
    """Write the model in the format ``to``, check it bit for bit, and return its tensor count."""
    digests: dict[str, bytes] = {}

    def tensors() -> Iterator[tuple[str, np.ndarray]]:
        """Yield each tensor with the name to store it under, and record its hash."""
        for name in source.stored_names:
            digests[name] = _hash_tensor(value := source.read(name))
            yield source.family.stored_name(source.config, name), value

    WRITERS[to].write(folder / WRITERS[to].file, tensors())
    write_text_files(source, folder)
    for file in pooling_files(origin := source.files.config.parent):
        (target := folder / file.relative_to(origin)).parent.mkdir(exist_ok=True)
        shutil.copyfile(file, target)
    copy = Checkpoint(locate(str(folder)))
    same_tensors = {name: _hash_tensor(copy.read(name)) for name in copy.stored_names} == digests
    same_tokenizer = copy.tokenizer.content == source.tokenizer.content
    if not (same_tensors and same_tokenizer and copy.config == source.config):
        raise InputError(
            f"the copy of {source.name} differed from it when read back, and was removed"
        )
    return len(digests)


def write_text_files(source: Checkpoint, folder: Path) -> None:
    """Write the config and the vocabulary. Labels, dropout and a scorer's settings carry over."""
    settings = {key: value for key, value in source.settings.items() if key not in OUTDATED}
    settings.setdefault("finkw", model_info({"from": source.name}))
    files = source.family.text_files(source.config, source.tokenizer, settings, source.shapes())
    write_files(folder, files)


def _open_copy(copy: Path, name: str) -> Checkpoint | None:
    """Open a converted copy and mark it as used, or return None if it is absent or damaged."""
    with contextlib.suppress(OSError):
        os.utime(copy)
    with contextlib.suppress(InputError):
        return Checkpoint(locate(str(copy)), name)
    return None


def _hash_tensor(value: np.ndarray) -> bytes:
    return str(value.shape).encode() + hashlib.sha256(value.data).digest()
