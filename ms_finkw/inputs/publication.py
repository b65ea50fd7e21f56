"""When a document was published, and the market's day that it counts for."""

import contextlib
import datetime
import re
from collections.abc import Sequence

from ms_finkw.inputs.dates import OPEN, is_date, parse_time
from ms_finkw.inputs.headers import Header, column_key
from ms_finkw.inputs.options import Calendar, zone_named

Time = datetime.datetime | None

UNIX_TIME = re.compile(r"(1\d{9}|[1-9]\d{8}(?!\d))(\d{3}){0,3}(\.\d+)?")  # seconds to nanoseconds
ISO_TIME = re.compile(r"(19|20)\d\d-\d\d-\d\d([ T]\d\d:\d\d.*)?")
NAMES_A_TIME = re.compile("date|time|day|creat|publish|posted|^(ts|dt)$|日期|时间|发布|发表")
NAMES_A_LATER_TIME = re.compile(
    "update|modif|edit|last|crawl|scrap|fetch|更新|修改|最[后新]|[抓爬获]取|采集"
)
NAMES_ANOTHER_TIME = re.compile(
    "regist|join|birth|expir|period|注册|出生|报告期|截[止至]|到期|上市"
)
TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d)?")
DAY_WITHOUT_YEAR = re.compile(r"\d\d?[-/月]\d\d?(日|\s|$)")
DATE_IN_TEXT = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_. 年](\d\d?)[-_. 月](\d\d?)|(\d\d)(\d\d)(?:\d{4}|\d{6})?)(?!\d)"
)
MIN_AGREEMENT = 0.8  # the share of the first rows for which a rule must hold
START_OF_DAY, OPENING = datetime.time(), (datetime.datetime.min + OPEN.to_pytimedelta()).time()


def day_of(time: datetime.datetime, calendar: Calendar) -> datetime.date:
    """Return the day that a document counts for. It is known from the day after that one.

    A time without a zone may be in UTC, where a report on the close seems to precede the open.
    So it gives only its date, as does midnight, which is how a bare date is often stored.
    """
    if time.tzinfo is None:
        if not calendar.text_timezone or time.time() == START_OF_DAY:
            return time.date()
        time = time.replace(tzinfo=zone_named(calendar.text_timezone))
    local = time.astimezone(zone_named(calendar.timezone))
    if time.time() == START_OF_DAY:
        return max(time.date(), local.date())
    is_early = calendar.until_open and START_OF_DAY < local.time() < OPENING
    return local.date() - datetime.timedelta(days=is_early)


def time_in(cell: str, day_first: bool = False) -> Time:
    """Return the time in a cell of a column of dates or Unix times, or None if it has none."""
    with contextlib.suppress(ValueError):
        if unix := UNIX_TIME.fullmatch(cell):
            return datetime.datetime.fromtimestamp(int(unix[1]), datetime.timezone.utc)
        if cell.startswith("1970-01-01"):  # which stands for a missing Unix time
            return None
        if ISO_TIME.fullmatch(cell):  # the usual case, which this parses many times as quickly
            return datetime.datetime.fromisoformat(cell)
    with contextlib.suppress(ValueError):
        if is_date(cell, or_serial=True):  # a month alone is no time
            return parse_time(cell[:60], day_first)
    return None


def date_within(text: str) -> Time:
    """Return the date in a text such as a file's name, or None. Of several, the latest is safe."""
    days = (time_in("-".join(filter(None, parts))) for parts in DATE_IN_TEXT.findall(text))
    return max(filter(None, days), default=None)


def date_column(header: Header, columns: Sequence[Sequence[str]], asked: str | None) -> int | None:
    """Choose the column with the time of publication, from the first cells of each.

    Of several that agree on the day, the most exact is taken.
    """
    if asked:
        return header.find("text-date", asked, ())
    keys = list(map(column_key, header.names))
    possible = [n for n, key in enumerate(keys) if not NAMES_ANOTHER_TIME.search(key)]
    found = [n for n in possible if holds_times(columns[n], keys[n])]
    found = [n for n in found if not NAMES_A_LATER_TIME.search(keys[n])] or found
    if not found:  # times that cannot be read, such as 03-01 10:30, must not take the file's date
        return next((n for n in possible if _looks_like_times(columns[n], keys[n])), None)
    if len(found) == 1:
        return found[0]
    times = {n: list(map(time_in, columns[n])) for n in found}

    def exactness(column: int) -> tuple[int, int]:
        known = [time for time in times[column] if time and time.time() != START_OF_DAY]
        return len(known), sum(time.tzinfo is not None for time in known)

    best = max(found, key=exactness)
    for column in found:
        pairs = [(x, y) for x, y in zip(times[best], times[column], strict=True) if x and y]
        if sum(_may_be_one_day(*pair) for pair in pairs) < MIN_AGREEMENT * len(pairs):
            raise header.ambiguity("text-date", found)
    return best


def holds_times(cells: Sequence[str], key: str = "") -> bool:
    """Return whether the cells are dates. Plain numbers count only under a name such as ctime."""
    is_named, filled = bool(NAMES_A_TIME.search(key)), list(filter(None, cells))
    dated = sum(is_date(x, is_named) or bool(is_named and UNIX_TIME.fullmatch(x)) for x in filled)
    return dated > len(filled) / 2


def _looks_like_times(cells: Sequence[str], key: str) -> bool:
    """Return whether a column says on which day each row is, in a way that cannot be read."""
    is_unread = NAMES_A_TIME.search(key) and not any(map(TIME_OF_DAY.fullmatch, cells))
    return bool(is_unread) or 2 * sum(map(bool, map(DAY_WITHOUT_YEAR.match, cells))) > len(cells)


def _may_be_one_day(first: datetime.datetime, second: datetime.datetime) -> bool:
    """Return whether two times have the same date, or would have in some zone."""
    if first.tzinfo is None and second.tzinfo is None:
        return first.date() == second.date()
    apart = first.replace(tzinfo=None) - second.replace(tzinfo=None)
    return abs(apart) < datetime.timedelta(hours=36)
