"""Dates, numbers and text as people and spreadsheets write them in a cell."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.text.folding import fold

_TIME = r"(?:[ t](?:[上下]午 ?)?\d{1,2}:\d\d.*| - \d{4}-\d\d-\d\d)?"  # or the end of a week
YEAR_FIRST = re.compile(rf"(\d{{4}}) ?[-/.年] ?(\d{{1,2}}) ?[-/.月] ?(\d{{1,2}}) ?日?{_TIME}")
COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?:\.0|\d{6})?" + _TIME)
YEAR_LAST = re.compile(rf"(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}){_TIME}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
MONTH_NAME = re.compile(
    rf"({_MONTH} \d{{1,2}},? \d{{4}}|\d{{1,2}}[- ]?{_MONTH},?[- ]?(?:\d\d){{1,2}}){_TIME}"
)
SHORT_YEAR = re.compile(r"\d{1,2}([-/.])\d{1,2}\1\d\d")
SERIAL = re.compile(r"([2-6]\d{4})(?:[.,]\d*)?")  # Excel's days since 1899-12-30: 1954 to 2091
WEEKDAY = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | (mon|tue|wed|thu|fri|sat|sun)[a-z]*$"
    r"|[ ,]?\(?(星期|周)[一二三四五六日天]\)?$|,[一二三四五六日]$"
)

MISSING = {"", "-", "--", "—", "na", "n/a", "#n/a", "nan", "none", "null"}
MISSING |= {"#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!", "#n/a n/a"}
SCALED = re.compile(r"([^e]*\d) ?(k|m|b|千|万|百万|千万|亿|万亿)")
POWERS = {"k": 3, "m": 6, "b": 9, "千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12}
BELOW_ONE = 0.5  # for Google Trends' <1
POINT_DECIMAL = re.compile(r"[-+]?(\d{1,3}([, ']\d{3})+|\d+)(\.\d*)?(e[-+]?\d+)?|[-+]?\.\d+")
COMMA_DECIMAL = re.compile(r"[-+]?(\d{1,3}([. ']\d{3})+|\d+)(,\d*)?(e[-+]?\d+)?")

# A spreadsheet runs a cell that starts like this as a formula. A leading ' keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guarded(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def is_date(cell: str, or_serial: bool = False) -> bool:
    """Any number could be Excel's serial of a day, so allow that only in a column of dates."""
    forms = YEAR_FIRST, COMPACT, YEAR_LAST, MONTH_NAME, SHORT_YEAR, *[SERIAL] * or_serial
    cell = _date_text(cell[:60])
    return any(form.fullmatch(cell) for form in forms)


def _date_text(cell: str) -> str:
    return WEEKDAY.sub("", fold(cell).lstrip("'"))


def parse_dates(cells: Sequence[str]) -> pd.DatetimeIndex:
    """Whether 01/02/2021 has the day or the month first is settled by the column, or not at all."""
    distinct = {cell: _date_text(cell) for cell in cells}
    pairs = [m for text in distinct.values() if (m := YEAR_LAST.fullmatch(text))]
    day_first, month_first = (any(int(m[i]) > 12 for m in pairs) for i in (1, 2))
    if pairs and day_first == month_first:
        raise InputError(
            f"cannot tell day from month in dates such as {pairs[0][0]}. Monthly data looks so, "
            "and cannot be used; for daily data, write the dates as 2021-03-01"
        )

    def parse(text: str) -> pd.Timestamp:
        try:
            if m := YEAR_FIRST.fullmatch(text) or COMPACT.fullmatch(text):
                return pd.Timestamp(int(m[1]), int(m[2]), int(m[3]))
            if m := YEAR_LAST.fullmatch(text):
                day, month = (m[1], m[2]) if day_first else (m[2], m[1])
                return pd.Timestamp(int(m[3]), int(month), int(day))
            if m := MONTH_NAME.fullmatch(text):
                return pd.Timestamp(m[1])
            if m := SERIAL.fullmatch(text):
                return pd.Timestamp(1899, 12, 30) + pd.Timedelta(days=int(m[1]))
        except ValueError:
            pass
        if SHORT_YEAR.fullmatch(text):
            raise InputError(f"cannot tell which part of {text} is the year; write it in full")
        raise InputError(f"{text!r} is not a date such as 2021-03-01")

    dates = {cell: parse(text) for cell, text in distinct.items()}
    if odd := [cell for cell, day in dates.items() if not 1800 < day.year < 2200]:
        raise InputError(f"{odd[0]!r} is not a date such as 2021-03-01")
    return pd.DatetimeIndex([dates[cell] for cell in cells], name="date").as_unit("ns")


def parse_numbers(cells: Sequence[str], decimal_comma_likely: bool = False) -> np.ndarray:
    """Floats, with NaN for an empty cell. The whole column settles the decimal mark."""
    distinct = {cell: _digits_and_power(cell) for cell in set(cells)}
    texts = sorted(text for text, _ in distinct.values() if text not in MISSING and text != "<1")
    point, comma = (all(map(form.fullmatch, texts)) for form in (POINT_DECIMAL, COMMA_DECIMAL))
    if not point and not comma:
        bad = next(text for text in texts if not POINT_DECIMAL.fullmatch(text))
        raise InputError(f"{bad!r} is not a number")
    marked = next((text for text in texts if "," in text or "." in text), None)
    if point and comma and marked and decimal_comma_likely:
        raise InputError(f"cannot tell whether {marked} has a decimal mark or a thousands mark")
    marks = str.maketrans("", "", ", '") if point else str.maketrans(",", ".", ". '")
    special = dict.fromkeys(MISSING, np.nan) | {"<1": BELOW_ONE}
    values = {
        cell: special[text]
        if text in special
        else float(text.translate(marks) + f"e{power}" * (power > 0))
        for cell, (text, power) in distinct.items()
    }
    return np.array([values[cell] for cell in cells], float)


def _digits_and_power(cell: str) -> tuple[str, int]:
    """1.5万 -> 1.5 and 4."""
    text = fold(cell).replace("\u202f", " ").strip("¥$ ")
    return (m[1], POWERS[m[2]]) if (m := SCALED.fullmatch(text)) else (text, 0)
