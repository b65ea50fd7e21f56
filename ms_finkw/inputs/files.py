"""Finding files, and reading them as bytes, text or lines within size limits."""

import contextlib
import gzip
import io
import os
import re
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import AnyStr, BinaryIO, cast

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import CAUSE_FILES, FORECAST_FILES, KEYWORD_FILES, SUMMARY_FILES
from ms_finkw.inputs.encoding import as_text, bad_byte, encoding_of

MAX_FILE_BYTES = 512 * 2**20
MAX_LINE = 2_000_000
HEAD_BYTES = 16 * 2**20  # the start of a streamed file, which decides its encoding
OWN_JSON = re.compile(rb'\{\s*"format_version": \d+,')

_open_files = weakref.WeakValueDictionary[Path, BinaryIO]()  # so that progress can be shown


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's content, decompressed if its name ends in .gz."""
    with open_bytes(path) as file:
        return _read_to_limit(file, path, max_bytes)


def _read_to_limit(file: BinaryIO, path: Path, max_bytes: int) -> bytes:
    too_large = os.fstat(file.fileno()).st_size > max_bytes
    raw = b"" if too_large else file.read(max_bytes + 1)  # a pipe has no size
    if too_large or len(raw) > max_bytes:
        when = ", once unpacked" if not too_large and _is_packed(path) else ""
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB{when}")
    return raw


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return a file's text."""
    return as_lines(read_bytes(path, max_bytes), path)


def as_lines(raw: bytes, path: Path) -> str:
    """Decode bytes as ``as_text`` does, and refuse a line of over ``MAX_LINE`` characters."""
    if _has_long_line(raw, 4 * MAX_LINE) or _has_long_line(text := as_text(raw, path), MAX_LINE):
        raise InputError(f"{path}: a line is over the limit of {MAX_LINE:,} characters")
    return text


def stream_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file of any size, with their line ends. A pipe is read whole."""
    with open_bytes(path) as file:
        head = file.read(HEAD_BYTES) if path.is_file() else None
        if head is None or len(head) < HEAD_BYTES:
            raw = _read_to_limit(file, path, MAX_FILE_BYTES) if head is None else head
            yield from io.StringIO(as_lines(raw, path), newline="")
            return
        file.seek(0)
        text, done = io.TextIOWrapper(file, encoding_of(head), newline=""), 0
        del head
        try:
            while line := text.readline(MAX_LINE + 2):
                if len(line) > MAX_LINE and len(line.rstrip("\r\n")) > MAX_LINE:
                    raise InputError(f"{path}: a line is over the limit of {MAX_LINE:,} characters")
                yield line.removeprefix("\ufeff")
                done += 1
        except UnicodeError as error:
            raise bad_byte(path, error, text.encoding, done) from error


def check_not_a_pipe(path: Path) -> None:
    """Refuse a pipe, for a job that reads its files more than once."""
    if is_pipe(path):
        raise InputError(f"{path} is a pipe, and a file is needed that can be read again")


def is_pipe(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def bytes_read(path: Path) -> int:
    """Return how far a file on disk has been read. One that is no longer open was read whole."""
    file = _open_files.get(path)
    return file.tell() if file and not file.closed else path.stat().st_size


def read_opening(path: Path) -> str:
    """Return the ASCII characters among a file's first bytes, to detect its format."""
    if not path.is_file():  # a pipe can be read only once
        return ""
    with open_bytes(path) as file:
        return _ascii_of(file.read(256))


def read_first_line(path: Path) -> str:
    """Return the ASCII characters of a file's first line that has any, to detect its format."""
    if not path.is_file():
        return ""
    with open_bytes(path) as file:
        lines = iter(lambda: file.readline(4 * MAX_LINE), b"")
        return next(filter(None, (_ascii_of(line).strip() for line in lines)), "")


def _ascii_of(raw: bytes) -> str:
    return raw.replace(b"\0", b"").decode("ascii", errors="ignore")


def without_gz(path: Path) -> Path:
    """Return the path without a final .gz."""
    return path.with_suffix("") if _is_packed(path) else path


def read_lines(path: Path) -> list[str]:
    """Return every line, including empty ones, so that results match the lines by position."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty")
    return lines_of(text)


def lines_of(text: str) -> list[str]:
    """Split text at line ends only. ``str.splitlines`` also splits at form feeds and the like."""
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def files_under(paths: Iterable[Path]) -> list[Path]:
    """Return the given files and the files in the given folders, in a fixed order.

    In a folder, hidden files, Office lock files and the results of earlier runs are skipped.
    """
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            files.append(path)
            continue
        found = sorted(
            file
            for file in path.rglob("*")
            if file.is_file()
            and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        )
        results = _results_among(found, path)
        files += (file for file in found if file not in results)
    return list(dict.fromkeys(files))


def _results_among(files: Sequence[Path], root: Path) -> set[Path]:
    """Return the files that finkw wrote: tables, pages, and the folders of training runs."""
    results, present = set[Path](), set(files)
    by_json = {names[0]: names for names in (KEYWORD_FILES, FORECAST_FILES, SUMMARY_FILES)}
    for file in files:
        if file.name == CAUSE_FILES[1] and file.with_name(CAUSE_FILES[0]) in present:
            results.update(map(file.with_name, CAUSE_FILES))
        elif file.name in by_json and _is_own_json(file):
            results.update(map(file.with_name, by_json[file.name]))
        elif file.name == "run.json" and file.parent != root and _is_own_json(file):
            results.update(file.parent.rglob("*"))
    return results


def _is_own_json(path: Path) -> bool:
    """Return whether the file begins like a JSON file that this package writes."""
    with _reading(path), path.open("rb") as file:
        return OWN_JSON.match(file.read(100)) is not None


def _is_packed(path: Path) -> bool:
    """Return whether the file's name ends in .gz."""
    return path.suffix.lower() == ".gz"


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open the file to read bytes, and decompress it if its name ends in .gz."""
    with _reading(path), path.open("rb") as file:
        _open_files[path] = file
        yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if _is_packed(path) else file


def _has_long_line(text: AnyStr, limit: int) -> bool:
    ends, start = [b"\n", b"\r"] if isinstance(text, bytes) else ["\n", "\r"], 0
    while start + limit < len(text):
        if not (start := max(text.rfind(end, start, start + limit + 1) for end in ends) + 1):
            return True
    return False


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn errors from opening or decompressing ``path`` into an ``InputError``."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
