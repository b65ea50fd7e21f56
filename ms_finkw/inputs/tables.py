"""Finding a table of dated rows among a file's titles, header rows, empty rows and footers."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.outputs import unescape_formula
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.cells import parse_numbers
from ms_finkw.inputs.dates import FIRST_DAY, LAST_DAY, DatedBy, Stamps, is_date, parse_stamps
from ms_finkw.inputs.grids import Grid, first_rows, fitted_to, read_grids
from ms_finkw.inputs.headers import HEAD_ROWS, Header, column_key
from ms_finkw.inputs.options import DEFAULT_OPTIONS, MarketOptions

DATE_COLUMNS = (
    *("date", "tradedate", "tradingday", "日期", "交易日期", "交易日", "交易时间"),
    *("day", "week", "天", "周", "datetime", "time", "时间"),
    *("month", "月份", "月", "年月"),
)
CODE_OR_UNIT = re.compile(r"[A-Za-z]*\d{3,}[\w.]*|[次点元股手日%]?|.*单位")
DATE_LIKE = re.compile(r".*(date|dt|日期)")


@dataclass(frozen=True)
class Table:
    header: Header
    rows: list[list[str]]
    date_column: int
    grid: Grid
    options: MarketOptions

    def find(self, role: str, names: Sequence[str | re.Pattern[str]]) -> int | None:
        """Return the column that the user chose for ``role``, or one of ``names``, or None."""
        return self.header.find(role, self.options.columns.get(role), names)

    def texts(self, column: int) -> list[str]:
        """Return a column's cells, without the escapes that guard against spreadsheet formulas."""
        return [unescape_formula(row[column]) for row in self.rows]

    def stamps(self) -> Stamps:
        """Parse the date column into timestamps."""
        return parse_stamps([row[self.date_column] for row in self.rows])

    def dated_by(self) -> DatedBy:
        """Return whether the header dates each period by its "first" or "last" day, or None."""
        return _dated_by([row[self.date_column] for row in self.header.rows])

    def numbers(self, column: int) -> np.ndarray:
        """Parse a column's cells as numbers, and name the column in any error."""
        with error_context(f"column {self.header.names[column]}"):
            return parse_numbers(self.texts(column), self.grid.separator == ";")

    def where(self, wanted: Sequence[bool]) -> "Table":
        """Return a copy with only the rows for which ``wanted`` is true."""
        return dataclasses.replace(self, rows=list(itertools.compress(self.rows, wanted)))


class Start(NamedTuple):
    """A row and column where dates begin. The largest tuple is the likeliest start of the table."""

    named: bool  # whether a cell above calls them dates
    dates: int
    earliness: int  # minus the row number, so that an earlier row is larger
    column: int


def read_table(
    path: Path, options: MarketOptions = DEFAULT_OPTIONS, date_role: str = "date"
) -> Table:
    """Read a file's table of dated rows, and find its header and its date column."""
    grids = read_grids(path, options.sheets)
    with error_context(path):
        heads = [(grid, first_rows(grid.rows(), 2 * HEAD_ROWS)) for grid in grids]
        for monthly in False, True:  # a column of months may only be a label beside the dates
            if found := [(x, head, its) for x, head in heads if (its := _starts(head, monthly))]:
                break
        else:
            raise InputError("found no table with a header row and a column of dates or months")
        if len(sheets := [grid.sheet for grid, _, _ in found if grid.sheet]) > 1:
            raise InputError(
                f"the sheets {short_list(sheets)} each hold a table; choose with --sheet"
            )
        grid, head, starts = max(found, key=lambda option: max(option[2])[:2])
        first = -max(starts).earliness
        columns = [start.column for start in starts if start.earliness == -first]
        header = _header(head, first, columns)
        column = _date_column(header, columns, date_role, options.columns.get(date_role))
        return Table(
            header, _body(path, grid, first, header, column, monthly), column, grid, options
        )


def by_date(frame: pd.DataFrame, what: str) -> tuple[pd.DataFrame, Stamps, DatedBy]:
    """Return a caller's DataFrame and its dates, which may be its index or one of its columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame, not {frame!r:.60}")
    named = [x for x in frame if column_key(str(x)) in DATE_COLUMNS or _dated_by([str(x)])]
    if named and not isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.set_index(named[0]).drop(
            columns=frame[named[1:]].select_dtypes(exclude="number").columns
        )
    if frame.index.to_frame().isna().any(axis=None):
        raise InputError(f"{what} have a row without a date")
    if isinstance(frame.index, pd.DatetimeIndex):
        stamps = Stamps.of(frame.index)
    elif all(is_date(str(day), or_month=True) for day in frame.index):
        stamps = parse_stamps([str(day) for day in frame.index])
    else:
        raise InputError(f"{what} must be indexed by date, or have a column named date")
    return frame, stamps, _dated_by([str(frame.index.name)])


def _starts(head: list[list[str]], monthly: bool) -> list[Start]:
    """Return where the dates begin in each column that has some.

    A date above the column's name, as in the title "From, 2024-05-08", is ignored.
    """
    starts = []
    for column, cells in enumerate(itertools.zip_longest(*head, fillvalue="")):
        rows = [n for n, row in enumerate(head) if len(row) > 1]
        label = next((n for n in rows if _names_dates(cells[n])), -1)
        dated = [n for n in rows if n > label and is_date(cells[n], label >= 0, monthly)]
        if label < 0:  # with no name, begin at the first two dates in a row
            dated = dated[next((k for k, n in enumerate(dated) if n + 1 in dated), len(dated)) :]
        elif dated:  # a row with a mistyped date is no header
            dated[0] = next(
                n for n in rows if n == dated[0] or (n > label and _is_data(head[n], column))
            )
        if dated and rows[0] < dated[0] <= HEAD_ROWS:
            starts.append(Start(label >= 0, len(dated), -dated[0], column))
    return starts


def _names_dates(name: str) -> bool:
    """Return whether ``name`` looks like the header of a date column."""
    header = Header([[name]])
    return bool(header.matching(DATE_COLUMNS) or header.matching(DATE_LIKE) or _dated_by([name]))


def _dated_by(names: Sequence[str]) -> DatedBy:
    """Return which day of a period the dates are, if a name of their column says so."""
    header = Header([list(names), [re.sub("[-()（）]", "", name) for name in names]])
    return "last" if header.matching(LAST_DAY) else "first" if header.matching(FIRST_DAY) else None


def _header(head: list[list[str]], first: int, dates: list[int]) -> Header:
    """Return the header above row ``first``, with the row that has the most names on top.

    A row whose width differs from the table's is a title.
    """

    def width(row: list[str]) -> int:
        """Return the number of cells up to the row's last non-empty one."""
        return max(n for n, cell in enumerate(row, 1) if cell)

    def likelihood(row: list[str]) -> tuple[bool, int, bool]:
        """Return a sort key that is highest for the row that is most like a header."""
        names = {x for n, x in enumerate(row) if n not in dates and not CODE_OR_UNIT.fullmatch(x)}
        return width(row) <= len(head[first]), len(names), any(map(_names_dates, row))

    rows = [row for row in head[:first] if len(row) >= width(head[first])]
    if not (rows := [row for row in rows if not any(map(is_date, row))]):
        raise InputError("its rows have more cells than the header has names")
    return Header.of(sorted(rows, key=likelihood)[::-1])


def _date_column(header: Header, columns: list[int], role: str, asked: str | None) -> int:
    """Choose the date column among ``columns``, which all hold dates."""
    if asked:
        if (column := header.find(role, asked, ())) not in columns:
            raise InputError(f"the column {asked} holds no dates")
        return column
    named = ([n for n in header.matching([name]) if n in columns] for name in DATE_COLUMNS)
    if len(columns := next(filter(None, named), columns)) > 1:
        raise header.ambiguity(role, columns)
    return columns[0]


def _is_data(row: list[str], column: int) -> bool:
    """Return whether a row has numbers both in the date column and in another."""
    numbered = [n for n, cell in enumerate(row) if cell[:1].isdigit()]
    return column in numbered and len(numbered) > 1


def _is_another_header(row: list[str], header: Header, column: int) -> bool:
    """Return whether the row is the header of a second, different table."""
    names = Header.of([row]).names
    has_names = _names_dates(row[column]) and sum(map(bool, row)) > 1
    return has_names and names not in header.rows and not any(map(is_date, row))


def _body(
    path: Path, grid: Grid, first: int, header: Header, column: int, monthly: bool
) -> list[list[str]]:
    """Return the dated rows, skip notes and footers, and refuse a row that looks damaged."""
    rows, notes, width = [], [], len(header.names)
    for line, row in itertools.islice(grid.rows(), first, None):
        row = row + [""] * (width - len(row))
        if is_date(row[column], or_serial=True, or_month=monthly):
            rows.append(fitted_to(width, line, row))
        elif _is_data(row, column):
            raise InputError(f"line {line}: {row[column]!r} is not a date")
        elif _is_another_header(row, header, column):
            raise InputError(f"line {line}: another table begins; give each a file of its own")
        else:  # a footer, a total, or the header again
            notes.append(line)
        if any("\n" in cell and any(map(is_date, re.split("[\n,;\t]", cell))) for cell in row):
            raise InputError(f"line {line}: a stray quotation mark has swallowed rows")
    if notes:
        log.warning("%s: left out rows without a date, on line %s", path, short_list(notes, 5))
    return rows
