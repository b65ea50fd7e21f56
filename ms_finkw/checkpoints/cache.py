"""``--model`` in any format: what is not safetensors is converted once, and kept."""

import contextlib
import hashlib
import shutil
from pathlib import Path

import filelock

from ms_finkw import __version__
from ms_finkw.cache import cache_folder
from ms_finkw.checkpoints.formats import SAFETENSORS, format_of
from ms_finkw.checkpoints.locate import ModelFiles, locate
from ms_finkw.checkpoints.rewrite import rewrite
from ms_finkw.checkpoints.stored import StoredModel, holds_t5, open_stored
from ms_finkw.checkpoints.t5_stored import StoredT5
from ms_finkw.errors import InputError
from ms_finkw.inputs.files import sha256_of
from ms_finkw.outputs import new_folder, writing_to
from ms_finkw.progress import log


def open_model(name: str) -> StoredModel | StoredT5:
    files = locate(name)
    if format_of(files.weights) is SAFETENSORS:
        return open_stored(files)
    copy = cache_folder() / "models" / digest_of(files)
    if model := _opened(copy):
        return model
    with writing_to(copy.parent):
        copy.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(copy.with_suffix(".lock")):  # the workers of a job all arrive here
            if not _opened(copy):
                source = open_stored(files)
                log.info("converting %s into %s", files.weights, copy)
                shutil.rmtree(copy, ignore_errors=True)
                with new_folder(copy) as staged:
                    rewrite(source, name, staged, "safetensors")
    return open_stored(locate(str(copy)))


def is_t5(name: str | Path) -> bool:
    return holds_t5(locate(str(name)))


def _opened(copy: Path) -> StoredModel | StoredT5 | None:
    """None if it is absent or damaged."""
    with contextlib.suppress(InputError):
        return open_stored(locate(str(copy)))
    return None


def digest_of(files: ModelFiles) -> str:
    parts = __version__, *map(sha256_of, files.all())
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]
