"""A disk cache of computed results, keyed by a hash of everything that they depend on."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log

DIGEST = 16
SECONDS_TO_WAIT = 60  # for another run's write
DEFAULT_GIGABYTES = 2
SECONDS_IN_USE = 24 * 3600  # a run may still be reading a model that it opened this long ago


def cache_folder() -> Path:
    """Return $FINKW_CACHE, or else the folder ms-finkw in the user's cache folder."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ms-finkw"
    return Path(os.environ.get("FINKW_CACHE") or usual).absolute()


def hash_text(text: str) -> str:
    return _digest(text.encode(errors="surrogatepass")).hex()


def cached_map(
    kind: Sequence[object],
    items: Sequence[str],
    compute: Callable[[list[int]], Iterable[bytes]],
    code: Sequence[str],
) -> list[bytes]:
    """Return the result for each of ``items``, computing only those that are not in the cache.

    ``compute`` gets the indices of the missing items. ``kind`` names the work and everything else
    that a result depends on. ``code`` names the package's files and folders that compute it, so a
    change elsewhere keeps the entries. A damaged or unwritable cache slows the run, but never stops
    it.
    """
    salt = _digest(repr((hash_code(*code), *kind)).encode())
    keys = [_digest(salt + item.encode(errors="surrogatepass")) for item in items]
    found: dict[bytes, bytes] = {}
    with _ignoring_faults() as path, _transaction(path) as database:
        for key in keys:
            row = database.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
            entry = row[0] if row and isinstance(row[0], bytes) else b""
            if entry[:DIGEST] == _digest(key + entry[DIGEST:]):
                found[key] = entry[DIGEST:]
    if missing := {key: index for index, key in enumerate(keys) if key not in found}:
        found.update(zip(missing, compute(list(missing.values())), strict=True))
        rows = ((key, _digest(key + found[key]) + found[key]) for key in sorted(missing))
        with _ignoring_faults() as path, _transaction(path) as database:
            database.executemany("REPLACE INTO results VALUES (?, ?)", rows)
            _evict_oldest(database)
    return [found[key] for key in keys]


def size_limit() -> float:
    """Return the limit in bytes, which applies separately to results and to converted models."""
    text = os.environ.get("FINKW_CACHE_GB") or str(DEFAULT_GIGABYTES)
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise InputError(f"FINKW_CACHE_GB must be a number of gigabytes, not {text!r}")
    return float(text) * 1e9


def trim_folders(parent: Path) -> None:
    """Delete the subfolders that were used longest ago, until the rest are within the limit."""
    total = 0
    with contextlib.suppress(OSError):  # another run may be doing the same
        for used, folder in sorted(
            ((x.stat().st_mtime, x) for x in parent.iterdir()), reverse=True
        ):
            total += sum(file.stat().st_size for file in folder.glob("*"))
            if total > size_limit() and time.time() - used > SECONDS_IN_USE:
                shutil.rmtree(folder, ignore_errors=True)


def _evict_oldest(database: sqlite3.Connection) -> None:
    """Delete the oldest tenth of the entries until the rest fit. SQLite reuses their pages."""
    oldest = (
        "SELECT rowid FROM results ORDER BY rowid LIMIT (SELECT COUNT(*) / 10 + 1 FROM results)"
    )
    pragmas = "page_count", "freelist_count", "page_size"
    while True:
        pages, free, size = (database.execute(f"PRAGMA {x}").fetchone()[0] for x in pragmas)
        if (pages - free) * size <= size_limit():
            return
        if not database.execute(f"DELETE FROM results WHERE rowid IN ({oldest})").rowcount:
            return


@contextlib.contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database for one transaction. SQLite's locks let several runs share the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path, SECONDS_TO_WAIT)) as database, database:
        database.executescript("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, value); BEGIN")
        yield database


@contextlib.contextmanager
def _ignoring_faults() -> Iterator[Path]:
    """Yield the database's path, and turn its errors into warnings. Delete it if it is damaged."""
    path = cache_folder() / "results.sqlite"
    try:
        yield path
    except (OSError, sqlite3.OperationalError) as error:  # read-only, full or locked
        _warn_once(f"going on without the cache {path}: {error}")
    except sqlite3.DatabaseError:
        log.warning("the cache %s is damaged, and starts afresh", path)
        with contextlib.suppress(OSError):
            path.unlink()


_warn_once = functools.cache(log.warning)


@functools.cache
def hash_code(*parts: str) -> str:
    """Return a hash of these files of the package, and of the Python files in these folders."""
    paths = (Path(__file__).parents[1] / part for part in parts)
    files = (x for path in paths for x in (sorted(path.glob("*.py")) if path.is_dir() else [path]))
    return _digest(b"".join(file.read_bytes() for file in files)).hex()


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=DIGEST).digest()


def sha256_of(path: Path) -> str:
    """Return the hash of a file's content, in hexadecimal."""
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return digest.hexdigest()
