"""A delimited file of dated rows, found among its titles, empty rows and footers."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.cells import is_date, parse_dates, parse_numbers, unguarded
from ms_finkw.inputs.files import read_text
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold

MAX_BYTES = 128 * 2**20
SEPARATORS = ",\t;| "
HEAD_ROWS = 50  # the header must be among these
DATE_COLUMNS = ("date", "tradedate", "day", "time", "日期", "交易日期", "交易时间", "时间")


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    header: list[str]
    rows: list[list[str]]
    date_column: int

    def find(self, names: Sequence[str]) -> int | None:
        """The column with the first of ``names`` that the header has."""
        keys = [column_key(cell) for cell in self.header]
        for name in names:
            if keys.count(name) > 1:
                raise InputError(f"{self.path}: more than one column is named {name}")
            if name in keys:
                return keys.index(name)
        return None

    def texts(self, column: int) -> list[str]:
        return [unguarded(row[column]) for row in self.rows]

    def dates(self) -> pd.DatetimeIndex:
        try:
            return parse_dates([row[self.date_column] for row in self.rows])
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def numbers(self, column: int) -> np.ndarray:
        try:
            return parse_numbers(self.texts(column), decimal_comma_likely=self.separator == ";")
        except InputError as error:
            raise InputError(f"{self.path}, column {self.header[column]}: {error}") from error


def column_key(name: str) -> str:
    """``Trade Date`` -> ``tradedate``; ``收盘价(元)`` -> ``收盘价``."""
    return re.sub(r"\([^()]*\)|[\s_.]", "", fold(name))


def by_date(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """A caller's DataFrame, indexed by its days. They may be its index or a column."""
    named = [name for name in frame.columns if column_key(str(name)) in DATE_COLUMNS]
    if named and not isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.set_index(named[0])
    if isinstance(frame.index, pd.DatetimeIndex):
        days = frame.index.tz_localize(None).normalize().as_unit("ns")
    elif all(is_date(str(day)) for day in frame.index):
        days = parse_dates([str(day) for day in frame.index])
    else:
        raise InputError(f"{what} must be indexed by date, or have a column named date")
    if days.hasnans:
        raise InputError(f"{what} have a row without a date")
    return frame.set_axis(days.rename("date"))


def read_table(path: Path) -> Table:
    text = read_text(path, MAX_BYTES)
    for separator in SEPARATORS:
        try:
            head = [row for _, row in itertools.islice(_rows(text, separator), HEAD_ROWS)]
        except csv.Error:
            continue
        if found := _find_header(head):
            break
    else:
        raise InputError(f"{path}: found no table with a header row and a column of dates")
    position, date_column = found
    header = [unguarded(cell) for cell in head[position]]
    try:
        body = list(itertools.islice(_rows(text, separator), position + 1, None))
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error

    rows, notes = [], []
    for line, row in body:
        if any(row[len(header) :]):
            raise InputError(f"{path}, line {line}: more cells than the header has names")
        row += [""] * (len(header) - len(row))
        if is_date(row[date_column]):
            rows.append(row)
        elif row[date_column][:1].isdigit() and sum(map(bool, row)) > 1:
            raise InputError(f"{path}, line {line}: {row[date_column]!r} is not a date")
        else:  # a footer, a total, or the header again
            notes.append(line)
    if notes:
        log.warning("%s: left out rows without a date, on line %s", path, listed(notes, 5))
    return Table(path, separator, header, rows, date_column)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their line numbers."""
    source = io.StringIO(text, newline=None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _find_header(rows: list[list[str]]) -> tuple[int, int] | None:
    """The header's position and the date column: the header is the row above the first dates.

    A title such as "Exported, 2024-05-08" has a date too, so a header that names its date column
    is preferred, and the dates must go on in the next row.
    """
    found: list[tuple[bool, int, int]] = []
    for position, (header, first) in enumerate(itertools.pairwise(rows)):
        second = rows[min(position + 2, len(rows) - 1)]
        if len(header) < 2 or any(map(is_date, header)) or any(first[len(header) :]):
            continue
        for column, (name, cell, below) in enumerate(zip(header, first, second, strict=False)):
            named = column_key(name) in DATE_COLUMNS
            if is_date(cell) and (named or is_date(below)):
                found.append((not named, position, column))
    return min(found)[1:] if found else None
