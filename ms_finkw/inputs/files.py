"""Paths to text."""

import contextlib
import hashlib
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import charset_normalizer

from ms_finkw.errors import InputError

ENCODINGS = ["utf_8", "gb18030", "utf_16"]
MAX_FILE_BYTES = 512 * 2**20
MAX_LINE = 2_000_000


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a UTF-8, GBK or UTF-16 file."""
    with _reading(path), path.open("rb") as file:
        too_large = os.fstat(file.fileno()).st_size > max_bytes
        raw = b"" if too_large else file.read(max_bytes + 1)  # a pipe has no size
    if too_large or len(raw) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
    return str(_decoded(raw, path))


def stream_lines(path: Path) -> Iterator[str]:
    """The lines of such a file of any size, with their ends. Its first MiB gives the encoding."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe, and a file is needed that can be read again")
    with _reading(path):
        with path.open("rb") as file:
            head = file.read(2**20)
        whole_lines = head if len(head) < 2**20 else head.rpartition(b"\n")[0]
        with path.open(encoding=_decoded(whole_lines, path).encoding, newline="") as text:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}: a line is over the limit of {MAX_LINE:,} characters")
                yield line.removeprefix("\ufeff")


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


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with _reading(path), path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _decoded(raw: bytes, path: Path) -> charset_normalizer.CharsetMatch:
    # Left to itself, the library reads a short GBK list as Korean, and UTF-8 with accents as GBK.
    matches = charset_normalizer.from_bytes(
        raw, threshold=math.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise InputError(f"{path}: not UTF-8, GBK or UTF-16 text")
    return match


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: begins as {error.encoding} text, but goes on otherwise"
        ) from error
