"""Writing files whole or not at all."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.cells import guarded


def check_writable(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Fail now, not after the work, if ``names`` cannot be written or would replace an input."""
    given = {path.resolve() for path in inputs}
    for path in (folder / name for name in names):
        if path.resolve() in given:
            raise InputError(f"{path} is an input and would be overwritten; choose another --out")
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a file of that name is to be written")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with writing_to(folder):
        tempfile.TemporaryFile(dir=nearest, suffix=f".{uuid.uuid4().hex}", prefix=".").close()


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """No file replaces an earlier one until all of them are on the disk."""
    staged = {name: folder / f".{name}.{uuid.uuid4().hex}" for name in files}
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, content in files.items():
                with staged[name].open("wb") as file:
                    if (folder / name).exists():  # a private file stays private
                        shutil.copymode(folder / name, staged[name])
                    file.write(content.encode() if isinstance(content, str) else content)
                    file.flush()
                    os.fsync(file.fileno())
            for name, path in staged.items():
                path.replace(folder / name)
        finally:
            for path in staged.values():
                path.unlink(missing_ok=True)


def check_new(folder: Path) -> None:
    check_writable(folder, ())
    if folder.is_dir() and not all(map(is_staged, folder.iterdir())):
        raise InputError(f"{folder} is not empty, and nothing is overwritten; name a new folder")


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder to fill, whose content becomes that of ``folder`` if nothing is raised."""
    check_new(folder)
    existed = folder.is_dir()  # then it stays: it may be a mount point, or someone's shell is in it
    staged = (folder if existed else folder.parent) / f".new.{uuid.uuid4().hex}"
    made = [parent for parent in staged.parents if not parent.exists()]
    with writing_to(folder):
        try:
            staged.mkdir(parents=True)
            yield staged
            mode = staged.stat().st_mode  # by the umask, which some libraries ignore
            for path in staged.rglob("*"):
                path.chmod(mode if path.is_dir() else mode & 0o666)
                if path.is_file():
                    with path.open("rb") as file:
                        os.fsync(file.fileno())
            if existed:
                for path in list(staged.iterdir()):
                    path.rename(folder / path.name)
            else:
                staged.rename(folder)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
            with contextlib.suppress(OSError):  # where they are not empty
                for parent in made:
                    parent.rmdir()


def is_staged(path: Path) -> bool:
    """Whether it is a passing file of this module. Only a killed process leaves one behind."""
    return re.fullmatch(r"\..+\.[0-9a-f]{32}", path.name) is not None


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def as_csv(table: pd.DataFrame) -> bytes:
    """Chinese gets the byte-order mark that Excel needs."""
    text = csv_text(table)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def csv_text(table: pd.DataFrame) -> str:
    """Text stays text in a spreadsheet."""
    table = table.map(lambda cell: guarded(cell) if isinstance(cell, str) else cell)
    return table.rename(columns=guarded).to_csv(
        index=False, float_format="%.12g", lineterminator="\n"
    )


def as_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False, indent=2, allow_nan=False) + "\n"
