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
    return track_shares(((x, n / len(items)) for n, x in enumerate(items, 1)), label)


def track_shares(items: Iterable[tuple[Item, float]], label: str) -> Iterator[Item]:
    """Yield items as ``track`` does. Each comes with the share of the work done after it."""
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        import rich.console
        import rich.progress

        with rich.progress.Progress(
            console=rich.console.Console(stderr=True), transient=True, speed_estimate_period=600
        ) as bar:
            task = bar.add_task(label, total=1)
            for item, done in items:
                yield item
                bar.update(task, completed=done)
        return
    start = last_line = time.monotonic()
    for item, done in items:
        yield item
        if 0 < done < 1 and (now := time.monotonic()) - last_line >= SECONDS_BETWEEN_LINES:
            left = (now - start) * (1 - done) / done
            log.info("%s: %d%%, about %.0f s left", label, 100 * done, left)
            last_line = now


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
