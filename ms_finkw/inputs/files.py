"""Paths to text."""

import os
from collections.abc import Iterable
from pathlib import Path

import charset_normalizer

from ms_finkw.errors import InputError

MAX_FILE_BYTES = 512 * 2**20


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a UTF-8, GBK or UTF-16 file."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            raw = b"" if too_large else file.read(max_bytes + 1)  # a pipe has no size
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if too_large or len(raw) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
    # Left to choose among all encodings, the library reads a short GBK list as Korean.
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "gb18030", "utf_16"], preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{path}: not UTF-8, GBK or UTF-16 text")
    return str(match)


def read_lines(path: Path) -> list[str]:
    """Every line, the empty ones too, so that results can be matched to lines by position."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty")
    return lines_of(text)


def lines_of(text: str) -> list[str]:
    """Lines as an editor shows them. ``str.splitlines`` also breaks at form feeds and the like."""
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def files_under(paths: Iterable[Path]) -> list[Path]:
    """Each file, and all that each folder holds except hidden files, in a fixed order."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            files.append(path)
            continue
        files += sorted(
            file
            for file in path.rglob("*")
            if file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
    return list(dict.fromkeys(files))
