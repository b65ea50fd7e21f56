"""Parsing dates and time stamps in many formats, and assigning each to a day of the market."""

import datetime
import functools
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log
from ms_finkw.inputs.options import zone_named
from ms_finkw.text.folding import fold

# After a date may come a time, or the last day of a week.
_TIME = r"(?:[ t](?:[上下]午 ?)?\d{1,2}:\d\d.*| - \d{4}-\d\d-\d\d)?"
YEAR_FIRST = re.compile(rf"(\d{{4}}) ?[-/.年] ?(\d{{1,2}}) ?[-/.月] ?(\d{{1,2}}) ?日?{_TIME}")
COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?:\.0|\d{6})?" + _TIME)
YEAR_LAST = re.compile(rf"(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}){_TIME}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
MONTH_NAME = re.compile(
    rf"({_MONTH} \d{{1,2}},? \d{{4}}|\d{{1,2}}[- ]?{_MONTH},?[- ]?(?:\d\d){{1,2}}){_TIME}"
)
_YEAR, _MONTH_NUMBER = r"(?:19|20)\d\d", "(?:0?[1-9]|1[0-2])"
MONTH = re.compile(
    rf"({_YEAR}) ?[-/年m] ?({_MONTH_NUMBER}) ?(?:月份?)?"
    rf"|{_MONTH}[- ,]+{_YEAR}|{_YEAR}[- ]{_MONTH}|{_MONTH_NUMBER}[-/]{_YEAR}"
)
COMPACT_MONTH = re.compile(rf"({_YEAR})\.?(0[1-9]|1[0-2])")
SHORT_YEAR = re.compile(rf"\d{{1,2}}([-/.])\d{{1,2}}\1\d\d|{_MONTH}-\d\d")
SERIAL = re.compile(r"([2-6]\d{4})(?:[.,](\d*))?")  # Excel's days since 1899-12-30: 1954 to 2091
WEEKDAY = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | (mon|tue|wed|thu|fri|sat|sun)[a-z]*$"
    r"|[ ,]?\(?(星期|周)[一二三四五六日天]\)?$|,[一二三四五六日]$"
)
CHINESE_CLOCK = re.compile(r"日 ?([上下]午)?(\d\d?)[:时点](\d\d)(?:分(?:\d\d?秒)?)?")
YEAR_AFTER_CLOCK = re.compile(r"^([a-z]{3} \d\d) (\d\d:\d\d.*) (\d{4})$")  # as Weibo writes it
CLOCK = re.compile(
    r"[ t](?P<before>[上下]午)? ?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?"
    r" ?(?P<after>[ap]\.?m\.?|[上下]午)? ?\(?(?P<utc>z|utc|gmt)?"
    r" ?(?:(?P<hours>[-+]\d\d?):?(?P<minutes>\d\d)?\b)?"
)

# Headers that say which day of its period a row is dated by, as ``column_key`` spells them.
FIRST_DAY = re.compile(
    r"(week|period)(start(ing|s)?|begin(ning|s)?|commencing|of)(on|date)?|w/c|.*(start|begin)date"
    r"|(start|beginning)ofweek|周?(开始|起始)日期?|周初(日期)?"
)
LAST_DAY = re.compile(
    r"(week|period)end(ing|ed|s)?(on|date)?|w/e|.*end(ing)?date|endofweek"
    r"|周?(结束|截止|截至)日期?|周末日期"
)
DatedBy = Literal["first", "last"] | None

MIDNIGHT, OPEN, CLOSE = (pd.Timedelta(hours=hour) for hour in (0, 9, 15))  # on Chinese exchanges


class Stamps(NamedTuple):
    """Dates with their time of day, which is midnight where none is given."""

    written: pd.DatetimeIndex  # as the clock of their own zone shows them
    offsets: pd.TimedeltaIndex  # how far that zone is ahead of UTC; NaT where none is given

    @classmethod
    def of(cls, index: pd.DatetimeIndex) -> "Stamps":
        """Split each timestamp into its local time as written and its offset from UTC."""
        written = index.tz_localize(None).as_unit("ns").rename("date")
        utc = index.tz_convert(None) if index.tz else pd.DatetimeIndex([pd.NaT] * len(index))
        return cls(written, written - utc)

    @property
    def times_of_day(self) -> pd.TimedeltaIndex:
        """The time since midnight of each timestamp, as written."""
        return self.written - self.written.normalize()

    def in_zone(self, zone: str) -> pd.DatetimeIndex:
        """Return the stamps as local times in ``zone``. Stamps without a zone are unchanged."""
        converted = _from_utc(self.written - self.offsets, zone)
        return converted.where(self.offsets.notna(), self.written)

    def midnights_in_utc(self, zone: str) -> np.ndarray:
        """Mark the stamps without a zone that, read as UTC, are midnight in ``zone``."""
        converted = _from_utc(self.written, zone)
        later = converted.normalize() > self.written.normalize()
        return np.asarray(self.offsets.isna() & later & (converted == converted.normalize()))


def trading_days(stamps: Stamps, zone: str) -> pd.DatetimeIndex:
    """Return the day on which each price was traded, in a market whose time zone is ``zone``.

    A stamp at midnight, in ``zone`` or in its own, names that day. Any other takes the earlier of
    its two dates, since a price that is dated too late would meet its own day's searches.
    """
    written, local = stamps.written.normalize(), stamps.in_zone(zone)
    earlier = written.where(written < local, local.normalize())
    days = written.where(
        stamps.times_of_day == MIDNIGHT, local.where(local == local.normalize(), earlier)
    )
    shares = np.bincount(days.day_of_week, minlength=7) / max(len(days), 1)
    runs_from_sunday = min(shares[6], shares[0]) > 0.1 and shares[4] < 0.02
    if runs_from_sunday and (days == written).all() and (stamps.times_of_day > OPEN).all():
        return days + pd.Timedelta(days=1)  # they are an Asian market's midnights, in UTC
    return days


def market_zone(stamps: Stamps, zone: str) -> str:
    """Return the time zone of the prices' stamps, or ``zone`` if the stamps do not show one."""
    local, hours = stamps.in_zone(zone), (stamps.offsets / pd.Timedelta(hours=1)).dropna()
    if not hours.any() or (local == local.normalize()).all() or (local == stamps.written).all():
        return zone
    return f"Etc/GMT{-int(hours.min()):+d}"  # these names have the opposite sign


def search_days(stamps: Stamps, zone: str) -> pd.DatetimeIndex:
    """Return the market's day that each search value counts for.

    A stamp on the hour in a foreign zone may mark the start of a day in some zone. If that day is
    not over when the market next opens, the value counts for the next day. The same holds for
    stamps without a zone that look like the market's midnight written in UTC.
    """
    local = stamps.in_zone(zone)
    time = local - local.normalize()
    may_begin_a_day = (local != stamps.written) & (
        stamps.written == stamps.written.floor("30min")
    ).all()
    ends_too_late = (
        may_begin_a_day & (time > OPEN) & ((time != CLOSE) | (stamps.times_of_day == MIDNIGHT))
    )
    a_day_later = ends_too_late | stamps.midnights_in_utc(zone).all()
    if a_day_later.any():
        log.warning(
            "search: each value counts for the day after its stamp, which may begin a day in "
            "another zone than %s; if the market is elsewhere, give --timezone",
            zone,
        )
    return local.normalize() + pd.to_timedelta(a_day_later.astype(int), unit="D")


@functools.lru_cache(2**16)
def is_date(cell: str, or_serial: bool = False, or_month: bool = False) -> bool:
    """Return whether a cell holds a date. ``or_serial`` also accepts Excel's day numbers.

    Any number could be such a day number, so set it only for a column known to hold dates.
    ``or_month`` also accepts 2021-03, which stands for that month's first day.
    """
    if len(cell) < 5 or (cell.isdecimal() and len(cell) < 8 and not or_serial):
        return False
    forms = [YEAR_FIRST, COMPACT, YEAR_LAST, MONTH_NAME, SHORT_YEAR]
    if or_serial:
        forms.append(SERIAL)
    if or_month:
        forms += [MONTH, COMPACT_MONTH] if or_serial else [MONTH]
    cell = _date_text(cell[:60])
    return any(form.fullmatch(cell) for form in forms)


def parse_dates(cells: Sequence[str]) -> pd.DatetimeIndex:
    """Return the dates as they are written, without their times."""
    return parse_stamps(cells).written.normalize()


def parse_stamps(cells: Sequence[str]) -> Stamps:
    """Parse a column of dates and times. Raise if the order of day and month is ambiguous."""
    codes, distinct = pd.factorize(np.array(cells, object))
    texts = [_date_text(cell) for cell in distinct]
    day_first = is_day_first(texts)
    days = pd.DatetimeIndex([_day(text, day_first) for text in texts]).as_unit("ns")
    clocks = np.array([_minutes_and_offset(text) for text in texts], float).reshape(-1, 2)
    times, offsets = (pd.to_timedelta(column, unit="min") for column in clocks.T)
    return Stamps((days + times)[codes].rename("date"), offsets[codes])


def is_day_first(cells: Iterable[str]) -> bool:
    """Return whether a column writes 1 March as 01/03/2021. Raise if that cannot be told.

    A part above 12 is the day. So is one that is always 1 over several years, as in monthly data.
    """
    matches = filter(None, (YEAR_LAST.fullmatch(_date_text(cell)) for cell in cells))
    if not (dates := {tuple(map(int, match.groups())) for match in matches}):
        return False
    firsts, seconds, years = map(set, zip(*dates, strict=True))
    day_first, month_first = max(firsts) > 12, max(seconds) > 12
    if not (day_first or month_first) and len(years) > 1:
        day_first, month_first = firsts == {1}, seconds == {1}
    if day_first == month_first:
        raise InputError(
            "cannot tell day from month in dates such as {:02}/{:02}/{}; write them as "
            "2021-03-01".format(*min(dates))
        )
    return day_first


def parse_time(cell: str, day_first: bool) -> datetime.datetime:
    """Parse one cell as ``parse_stamps`` would, with its zone if it gives one."""
    minutes, offset = _minutes_and_offset(text := _date_text(cell))
    zone = None if np.isnan(offset) else datetime.timezone(datetime.timedelta(minutes=offset))
    day = _day(text, day_first).to_pydatetime().replace(tzinfo=zone)
    return day + datetime.timedelta(minutes=minutes)


def _date_text(cell: str) -> str:
    """Normalise a date cell, and remove a leading apostrophe and the weekday's name."""
    text = WEEKDAY.sub("", fold(cell).lstrip("'"))
    return CHINESE_CLOCK.sub(r"日 \1\2:\3", YEAR_AFTER_CLOCK.sub(r"\1 \3 \2", text))


def _day(text: str, day_first: bool) -> pd.Timestamp:
    """Parse a date in any supported format; ``day_first`` reads 01/03/2021 as 1 March."""
    day = None
    try:
        if m := YEAR_FIRST.fullmatch(text) or COMPACT.fullmatch(text):
            day = pd.Timestamp(int(m[1]), int(m[2]), int(m[3]))
        elif m := YEAR_LAST.fullmatch(text):
            number, month = (m[1], m[2]) if day_first else (m[2], m[1])
            day = pd.Timestamp(int(m[3]), int(month), int(number))
        elif m := MONTH_NAME.fullmatch(text):
            day = pd.Timestamp(m[1])
        elif m := MONTH.fullmatch(text) or COMPACT_MONTH.fullmatch(text):
            day = pd.Timestamp(int(m[1]), int(m[2]), 1) if m[1] else pd.Timestamp(text)
        elif m := SERIAL.fullmatch(text):
            day = pd.Timestamp(1899, 12, 30) + pd.Timedelta(days=int(m[1]))
    except ValueError:
        pass
    if SHORT_YEAR.fullmatch(text):
        raise InputError(f"cannot tell which part of {text} is the year; write it in full")
    if day is None or not 1800 < day.year < 2200:
        raise InputError(f"{text!r} is not a date such as 2021-03-01")
    return day


def _minutes_and_offset(text: str) -> tuple[float, float]:
    """Return the time of day and the zone's offset from UTC, in minutes. No zone gives NaN."""
    if serial := SERIAL.fullmatch(text):
        return min(round(float(f"0.{serial[2] or 0}") * 1440), 1439), np.nan
    if not (clock := CLOCK.search(text)):
        return 0, np.nan
    hour = int(clock["hour"])
    if half := clock["before"] or clock["after"]:
        hour = hour % 12 + (12 if half[0] in "下p" else 0)
    offset = 0 if clock["utc"] else np.nan
    if hours := clock["hours"]:
        offset = int(hours) * 60 + int(hours[0] + (clock["minutes"] or "0"))
    return min(hour * 60 + int(clock["minute"]), 1439), offset


def _from_utc(stamps: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    """Convert UTC times to local times in ``zone``, which must be an IANA name."""
    zone_named(zone)
    return stamps.tz_localize("UTC").tz_convert(zone).tz_localize(None)
