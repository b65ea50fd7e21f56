"""Dates, numbers and text as people and spreadsheets write them in a cell."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.text.folding import fold

_TIME = r"(?:[ t]\d{1,2}:\d\d.*)?"
YEAR_FIRST = re.compile(rf"(\d{{4}}) ?[-/.年] ?(\d{{1,2}}) ?[-/.月] ?(\d{{1,2}}) ?日?{_TIME}")
COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)")
YEAR_LAST = re.compile(rf"(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}){_TIME}")
MONTH_NAME = re.compile(r"[a-z]{3,9}\.? \d{1,2},? \d{4}|\d{1,2}[- ][a-z]{3,9}[- ]\d{4}")

MISSING = {"", "-", "--", "—", "na", "n/a", "#n/a", "nan", "none", "null"}
POINT_DECIMAL = re.compile(r"[-+]?(\d{1,3}([, ']\d{3})+|\d+)(\.\d*)?(e[-+]?\d+)?|[-+]?\.\d+")
COMMA_DECIMAL = re.compile(r"[-+]?(\d{1,3}([. ']\d{3})+|\d+)(,\d*)?(e[-+]?\d+)?")

# A spreadsheet runs a cell that starts like this as a formula. A leading ' keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guarded(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def is_date(cell: str) -> bool:
    cell = fold(cell)
    return any(form.fullmatch(cell) for form in (YEAR_FIRST, COMPACT, YEAR_LAST, MONTH_NAME))


def parse_dates(cells: Sequence[str]) -> pd.DatetimeIndex:
    """Whether 01/02/2021 has the day or the month first is settled by the column, or not at all."""
    distinct = {cell: fold(cell) for cell in cells}
    pairs = [m for text in distinct.values() if (m := YEAR_LAST.fullmatch(text))]
    day_first, month_first = (any(int(m[i]) > 12 for m in pairs) for i in (1, 2))
    if pairs and day_first == month_first:
        raise InputError(
            f"cannot tell day from month in dates such as {pairs[0][0]}; the data must be daily, "
            "and dates written as 2021-03-01 are always understood"
        )

    def parse(text: str) -> pd.Timestamp:
        try:
            if m := YEAR_FIRST.fullmatch(text) or COMPACT.fullmatch(text):
                return pd.Timestamp(int(m[1]), int(m[2]), int(m[3]))
            if m := YEAR_LAST.fullmatch(text):
                day, month = (m[1], m[2]) if day_first else (m[2], m[1])
                return pd.Timestamp(int(m[3]), int(month), int(day))
            if MONTH_NAME.fullmatch(text):
                return pd.Timestamp(text)
        except ValueError:
            pass
        raise InputError(f"{text!r} is not a date such as 2021-03-01")

    dates = {cell: parse(text) for cell, text in distinct.items()}
    return pd.DatetimeIndex([dates[cell] for cell in cells], name="date").as_unit("ns")


def parse_numbers(cells: Sequence[str], decimal_comma_likely: bool = False) -> np.ndarray:
    """Floats, with NaN for an empty cell. The whole column settles the decimal mark."""
    distinct = {cell: fold(cell).replace("\u202f", " ") for cell in cells}
    texts = [text for text in distinct.values() if text not in MISSING]
    point, comma = (all(map(form.fullmatch, texts)) for form in (POINT_DECIMAL, COMMA_DECIMAL))
    if not point and not comma:
        bad = next(text for text in texts if not POINT_DECIMAL.fullmatch(text))
        raise InputError(f"{bad!r} is not a number")
    marked = next((text for text in texts if "," in text or "." in text), None)
    if point and comma and marked and decimal_comma_likely:
        raise InputError(f"cannot tell whether {marked} has a decimal mark or a thousands mark")
    marks = str.maketrans("", "", ", '") if point else str.maketrans(",", ".", ". '")
    values = {
        cell: np.nan if text in MISSING else float(text.translate(marks))
        for cell, text in distinct.items()
    }
    return np.array([values[cell] for cell in cells], float)
