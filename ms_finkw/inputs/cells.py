"""Parsing numbers as people and spreadsheets write them in a cell."""

import re
from collections.abc import Sequence

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.text.folding import fold

MISSING = {"", "-", "--", "—", "na", "n/a", "#n/a", "nan", "none", "null"}
MISSING |= {"#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!", "#n/a n/a"}
SCALED = re.compile(r"([^e]*\d) ?(k|m|b|千|万|百万|千万|亿|万亿)")
POWERS = {"k": 3, "m": 6, "b": 9, "千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12}
BELOW_ONE = 0.5  # for Google Trends' <1
POINT_DECIMAL = re.compile(r"[-+]?(\d{1,3}([, ']\d{3})+|\d+)(\.\d*)?(e[-+]?\d+)?|[-+]?\.\d+")
COMMA_DECIMAL = re.compile(r"[-+]?(\d{1,3}([. ']\d{3})+|\d+)(,\d*)?(e[-+]?\d+)?")


def parse_numbers(cells: Sequence[str], decimal_comma_likely: bool = False) -> np.ndarray:
    """Return the cells as floats, with NaN if empty. The whole column decides the decimal mark."""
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
    values = {}
    for cell, (text, power) in distinct.items():
        exponent = f"e{power}" if power else ""
        values[cell] = special[text] if text in special else float(text.translate(marks) + exponent)
    return np.array([values[cell] for cell in cells], float)


def _digits_and_power(cell: str) -> tuple[str, int]:
    """Split a cell into its digits and its power of ten: 1.5万 gives "1.5" and 4."""
    text = fold(cell).replace("\u202f", " ").strip("¥$% ")
    return (m[1], POWERS[m[2]]) if (m := SCALED.fullmatch(text)) else (text, 0)
