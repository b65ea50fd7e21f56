"""Progress bars and messages for the user. All messages go through the ``ms_finkw`` logger."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

log = logging.getLogger("ms_finkw")

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 20


def track(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield ``items``, with a bar on a terminal and an occasional line in a log file."""
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True)
        yield from rich.progress.track(items, label, console=console, transient=True)
        return
    start = last_line = time.monotonic()
    for done, item in enumerate(items):
        now = time.monotonic()
        if done and now - last_line >= SECONDS_BETWEEN_LINES:
            left = (now - start) * (len(items) - done) / done
            log.info("%s: %d%%, about %.0f s left", label, 100 * done / len(items), left)
            last_line = now
        yield item


def track_stream(items: Iterable[Item], label: str) -> Iterator[Item]:
    """Yield ``items`` of unknown number, and occasionally log how many are done."""
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            log.info("%s: %d so far", label, done)
            last_line = time.monotonic()
        yield item


@contextlib.contextmanager
def capture_messages(level: int = logging.WARNING, quietly: bool = False) -> Iterator[list[str]]:
    """Collect the messages logged at ``level`` or above in a list. ``quietly`` also hides them."""
    kept, before = list[str](), log.level

    def keep(record: logging.LogRecord) -> bool:
        """Record the message if its level is high enough, and return whether to show it."""
        if record.levelno >= level:
            kept.append(record.getMessage())
        return not quietly

    log.addFilter(keep)
    log.setLevel(level if quietly else before)
    try:
        yield kept
    finally:
        log.removeFilter(keep)
        log.setLevel(before)


def short_list(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, as in ``a, b, c and 4 more``."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
