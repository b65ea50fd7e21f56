"""What has been computed once, kept on disk under a hash of all that it was computed from."""

import contextlib
import functools
import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ms_finkw.progress import log

DIGEST = 16
SECONDS_TO_WAIT = 60  # for another run's write


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ms-finkw"
    return Path(os.environ.get("FINKW_CACHE") or usual).absolute()


def digest_of(text: str) -> str:
    return _digest(text.encode(errors="surrogatepass")).hex()


def remembered(
    kind: Sequence[object], items: Sequence[str], compute: Callable[[list[int]], Iterable[bytes]]
) -> list[bytes]:
    """The result for each of ``items``. ``compute`` gets the indices of those that are not kept.

    ``kind`` names the work, and all else that a result depends on. A cache that is damaged or
    cannot be written costs time, and never the run.
    """
    salt = _digest(repr((_code(), *kind)).encode())
    keys = [_digest(salt + item.encode(errors="surrogatepass")) for item in items]
    found: dict[bytes, bytes] = {}
    with _forgiving() as path, _transaction(path) as database:
        for key in keys:
            row = database.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
            entry = row[0] if row and isinstance(row[0], bytes) else b""
            if entry[:DIGEST] == _digest(key + entry[DIGEST:]):
                found[key] = entry[DIGEST:]
    if missing := {key: index for index, key in enumerate(keys) if key not in found}:
        found.update(zip(missing, compute(list(missing.values())), strict=True))
        rows = ((key, _digest(key + found[key]) + found[key]) for key in sorted(missing))
        with _forgiving() as path, _transaction(path) as database:
            database.executemany("REPLACE INTO results VALUES (?, ?)", rows)
    return [found[key] for key in keys]


@contextlib.contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """SQLite's locks let several runs share the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path, SECONDS_TO_WAIT)) as database, database:
        database.executescript("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, value); BEGIN")
        yield database


@contextlib.contextmanager
def _forgiving() -> Iterator[Path]:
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
def _code() -> bytes:
    """So that no result outlives the code that made it."""
    package = Path(__file__).parent
    files = [*sorted(package.rglob("*.py")), package / "assets" / "stopwords.txt"]
    return _digest(b"".join(file.read_bytes() for file in files))


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=DIGEST).digest()
