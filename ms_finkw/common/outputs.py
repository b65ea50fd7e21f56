"""Writing files atomically: completely or not at all."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from ms_finkw.common.cache import sha256_of
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list

KEYWORD_FILES = ("keywords.json", "keywords.csv", "keywords.html", "to_collect.txt")
FORECAST_FILES = (
    *("metrics.json", "forecasts.csv", "drivers.csv", "screen.csv", "factor.csv"),
    *("to_collect.txt", "report.json", "report.html"),
)
SUMMARY_FILES = ("summary.json", "summary.csv", "summary.html")
MENTIONS_FILE = "mentions.csv"
MENTION_COLUMNS = ("date", "keyword", "value", "count", "documents")
CAUSE_FILES = ("causes.csv", "causes.html")

# A spreadsheet runs a cell that starts like this as a formula. A leading ' keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")

Content = str | bytes | Callable[[Path], None]  # or a function that writes it, if it is large


def check_writable(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Raise before the work starts if ``names`` cannot be written or would replace an input."""
    given = {path.resolve() for path in inputs}
    for path in (folder / name for name in names):
        if path.resolve() in given:
            raise InputError(f"{path} is an input and would be overwritten; choose another --out")
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a file of that name is to be written")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with reporting_write_errors(folder):
        tempfile.TemporaryFile(dir=nearest, suffix=f".{uuid.uuid4().hex}", prefix=".").close()


def write_results(
    folder: Path, files: Mapping[str, str | bytes], inputs: Iterable[Path] = ()
) -> None:
    """Write the files of ``expand``, ``forecast`` or ``run``, so that ``folder`` never mixes runs.

    If an earlier run left both keywords and a forecast of them, and only one half is replaced, then
    the other half moves to a subfolder. Files that are ``inputs`` stay where they are.
    """
    given = {path.resolve() for path in inputs}
    left = [name for name in KEYWORD_FILES + FORECAST_FILES if name not in files]
    left = [x for x in left if (folder / x).is_file()] if _tested_its_keywords(folder) else []
    if given & {(folder / x).resolve() for x in left}:
        left = []
    if "metrics.json" not in files and all(
        (folder / x).is_file() for x in ("metrics.json", "to_collect.txt")
    ):
        if "metrics.json" in left:
            left.append("to_collect.txt")
        else:
            log.warning(
                "%s belongs to the forecast beside it, and is kept", folder / "to_collect.txt"
            )
            files = {name: x for name, x in files.items() if name != "to_collect.txt"}
    if "metrics.json" in files:
        left += [name for name in earlier_forecast(folder) if name not in files]
    write_files(folder, files, left)


def earlier_forecast(folder: Path) -> list[str]:
    """Return what a forecast left in ``folder``: one market's files, or a summary and folders."""
    names = list(FORECAST_FILES) if (folder / "metrics.json").is_file() else []
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        markets = json.loads((folder / "summary.json").read_bytes())["folders"].values()
        names += [*SUMMARY_FILES, *markets]
    return [path.name for path in sorted(folder.glob("*")) if path.name in names]


def write_files(folder: Path, files: Mapping[str, Content], outdated: Sequence[str] = ()) -> None:
    """Write all the files before replacing any, and move ``outdated`` files to a subfolder."""
    staged = {name: folder / f".{name}.{uuid.uuid4().hex}" for name in files}
    with reporting_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, content in files.items():
                staged[name].touch()
                if (folder / name).exists():  # a private file stays private
                    shutil.copymode(folder / name, staged[name])
                if callable(content):
                    mode = staged[name].stat().st_mode
                    content(staged[name])
                    staged[name].chmod(mode)  # safetensors puts a private file in its place
                else:
                    staged[name].write_bytes(
                        content.encode() if isinstance(content, str) else content
                    )
                with staged[name].open("rb") as file:
                    os.fsync(file.fileno())
            with _uninterrupted():
                _set_aside(folder, outdated)
                for name, path in staged.items():
                    path.replace(folder / name)
        finally:
            for path in staged.values():
                path.unlink(missing_ok=True)


def _tested_its_keywords(folder: Path) -> bool:
    """Return whether the forecast in ``folder`` tested the keywords in the same folder."""
    try:
        inputs = json.loads((folder / "metrics.json").read_bytes())
        digests = {entry["sha256"] for entry in inputs["inputs"]}
        return "generated" in inputs["sets"] or sha256_of(folder / "keywords.csv") in digests
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _set_aside(folder: Path, names: Sequence[str]) -> None:
    if names:
        numbered = (folder / f"earlier-{number}" for number in itertools.count(1))
        aside = next(path for path in numbered if not path.exists())
        aside.mkdir()
        for name in names:
            (folder / name).rename(aside / name)
        log.warning("moved %s of an earlier run to %s", short_list(names), aside)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delay Ctrl-C and SIGTERM until the block has ended."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    received: list[int] = []
    numbers = [x for x in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(x) is not None]
    handlers = {x: signal.signal(x, lambda number, _: received.append(number)) for x in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for pending in received:
            signal.raise_signal(pending)


def check_empty_folder(folder: Path) -> None:
    check_writable(folder, ())
    if folder.is_dir() and not all(map(is_staged, folder.iterdir())):
        raise InputError(f"{folder} is not empty, and nothing is overwritten; name a new folder")


@contextlib.contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, and move its content to ``folder`` if nothing is raised.

    If the process is killed, the next call for a folder in the same place removes the hidden one.
    """
    check_empty_folder(folder)
    existed = folder.is_dir()  # if so, keep it: it may be a mount point or a working directory
    staged = (folder if existed else folder.parent) / f".new.{uuid.uuid4().hex}"
    made = [parent for parent in staged.parents if not parent.exists()]
    with reporting_write_errors(folder), contextlib.ExitStack() as stack:
        try:
            staged.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(staged.parent)
            stack.enter_context(_lock_of(staged))
            staged.mkdir()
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
            stack.close()
            with contextlib.suppress(OSError):  # where they are not empty
                for parent in made:
                    parent.rmdir()


@contextlib.contextmanager
def _lock_of(staged: Path) -> Iterator[None]:
    """Hold the lock that says that a hidden folder is in use, and then delete the lock's file."""
    path = staged.with_name(f".lock{staged.suffix}")
    with filelock.FileLock(path, timeout=0):
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _remove_abandoned(parent: Path) -> None:
    """Remove the hidden folders that no living process is filling."""
    for staged in filter(is_staged, list(parent.glob(".new.*"))):
        with contextlib.suppress(OSError), _lock_of(staged):  # filelock.Timeout is an OSError
            shutil.rmtree(staged)


def is_staged(path: Path) -> bool:
    """Return whether ``path`` is a temporary file, ours or safetensors', as a kill leaves."""
    return re.fullmatch(r"\..+\.[0-9a-f]{32}|\.tmp[0-9A-Za-z]{6}", path.name) is not None


@contextlib.contextmanager
def reporting_write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def as_csv(table: pd.DataFrame) -> bytes:
    """Return the table as CSV. Non-ASCII text gets the byte-order mark that Excel needs."""
    text = csv_text(table)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def csv_text(table: pd.DataFrame) -> str:
    """Return the table as CSV text, escaping cells that a spreadsheet would run as formulas."""
    table = table.map(lambda cell: escape_formula(cell) if isinstance(cell, str) else cell)
    return table.rename(columns=escape_formula).to_csv(
        index=False, float_format="%.12g", lineterminator="\n"
    )


def as_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False, indent=2, allow_nan=False) + "\n"


def escape_formula(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
