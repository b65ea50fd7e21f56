"""Finding a table of dated rows among a file's titles, header rows, empty rows and footers."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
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
CODE_COLUMN = re.compile(r".*(code|代码|名称|简称)|symbol|ticker|name|indexcd|stkcd")
DAY = re.compile(r"(?:第|day|d)?0?([1-9]\d?)[天日号]?")
PROSE = re.compile(r"(?:[\u4e00-\u9fff].?.?){12}|(?: [a-z]{1,20}){8}")
DATE_LIKE = re.compile(r".*(date|dt|日期)")


@dataclass(frozen=True)
class Table:
    header: Header
    rows: list[list[str]]
    date_column: int  # -1 if the dates are across the top
    grid: Grid
    options: MarketOptions

    @property
    def other_columns(self) -> list[int]:
        """All the columns but that of the dates."""
        return [n for n in range(len(self.header.names)) if n != self.date_column]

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

    def only(self, columns: Sequence[int]) -> "Table":
        """Return a copy with only these columns, of which that of the dates is one."""
        header, rows = ([[x[n] for n in columns] for x in y] for y in (self.header.rows, self.rows))
        return Table(Header(header), rows, columns.index(self.date_column), self.grid, self.options)


class Start(NamedTuple):
    """A row and column where dates begin. The largest tuple is the likeliest start of the table."""

    named: bool  # whether a cell above calls them dates
    dates: int
    earliness: int  # minus the row number, so that an earlier row is larger
    column: int


def read_table(
    path: Path,
    options: MarketOptions = DEFAULT_OPTIONS,
    date_role: str = "date",
    check: Callable[[Header], None] = lambda _: None,
) -> Table:
    """Read a file's table of dated rows, and find its header and its date column.

    ``check`` sees the header before the rows are read. Search volumes may have their dates on top.
    """
    grids = read_grids(path, options.sheets)
    with error_context(path):
        heads = [(grid, first_rows(grid.rows(), 2 * HEAD_ROWS)) for grid in grids]
        if across := [(x, head, top) for x, head in heads if (top := _row_of_dates(head)) >= 0]:
            if date_role == "date":
                raise InputError("its dates are across the top; give each day a row")
            _check_one_sheet(x for x, _, _ in across)
            grid, head, top = max(across, key=lambda option: len(option[1][option[2]]))
            return _across(grid, head, top, options)
        for monthly in False, True:  # a column of months may only be a label beside the dates
            if found := [(x, head, its) for x, head in heads if (its := _starts(head, monthly))]:
                break
        else:
            raise InputError("found no table with a header row and a column of dates or months")
        _check_one_sheet(x for x, _, _ in found)
        grid, head, starts = max(found, key=lambda option: max(option[2])[:2])
        first = -max(starts).earliness
        columns = [start.column for start in starts if start.earliness == -first]
        check(header := _header(head, first, columns))
        if day_columns(header):  # each row is a month, from its earliest date on
            columns = [min(columns, key=lambda n: parse_stamps([head[first][n]]).written[0])]
        column = _date_column(header, columns, date_role, options.columns.get(date_role))
        _check_not_prose(header, head[first:], column)
        return Table(
            header, _body(path, grid, first, header, column, monthly), column, grid, options
        )


def day_columns(header: Header) -> list[int]:
    """Return the columns of a month's days, such as 第1天 to 第31天, or [] if there are none."""
    days = {int(m[1]): n for n, x in enumerate(header.names) if (m := DAY.fullmatch(column_key(x)))}
    is_a_month = 28 <= len(days) <= 31 and max(days) == len(days)
    return [days[day] for day in sorted(days)] if is_a_month else []


def by_date(frame: pd.DataFrame, what: str) -> tuple[pd.DataFrame, Stamps, DatedBy]:
    """Return a caller's DataFrame and its dates, which may be its index or one of its columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame or a path, not {frame!r:.60}")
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


def _check_one_sheet(grids: Iterable[Grid]) -> None:
    if len(sheets := [grid.sheet for grid in grids if grid.sheet]) > 1:
        raise InputError(f"the sheets {short_list(sheets)} each hold a table; choose with --sheet")


def _check_not_prose(header: Header, rows: list[list[str]], date: int) -> None:
    """Refuse dated news or posts. One note for each day, beside numbers, is no such thing."""
    columns = list(itertools.zip_longest(*rows, fillvalue=""))
    has_numbers = any(all(x[:1].isdigit() and not is_date(x) for x in y if x) for y in columns)
    if has_numbers and len({x[:10] for x in columns[date]}) > 0.9 * len(rows):
        return
    for name, cells in zip(header.names, columns, strict=False):
        if len({cell for cell in cells if PROSE.search(cell[:200])}) > len(rows) / 2:
            raise InputError(
                f"its column {name} holds text, and no series. Dated text goes to --corpus, where "
                "`finkw mentions` and `finkw run` count the words in it"
            )


def _row_of_dates(head: list[list[str]]) -> int:
    """Return the index of a header row that is mostly dates, above rows that have none, or -1."""
    for index, (row, below) in enumerate(itertools.pairwise(head[:HEAD_ROWS])):
        filled = [cell for cell in row[:40] if cell]
        dates = sum(is_date(cell, or_month=True) for cell in filled)
        if dates > 1 and is_date(filled[-1], or_month=True) and len(below) > 2:
            is_header = not is_date(row[0], or_month=True) or len(below) > len(row)
            if is_header and not any(is_date(cell, or_month=True) for cell in below[:40]):
                return index if 2 * dates >= len(filled) else -1
    return -1


def _across(grid: Grid, head: list[list[str]], top: int, options: MarketOptions) -> Table:
    """Return a table whose header is the row of dates. R leaves out the name of the labels."""
    names = [""] * is_date(head[top][0], or_month=True) + head[top]
    rows = itertools.islice(grid.rows(), top + 1, None)
    body = [fitted_to(len(names), line, row) for line, row in rows if any(row[1:])]
    return Table(Header.of([names]), body, -1, grid, options)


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


def _holds_a_row(cell: str) -> bool:
    """Return whether a cell of several lines has a date between separators."""
    return "\n" in cell and any(map(is_date, re.split("[\n,;\t]", cell)))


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
        if "\n" in "".join(row) and any(map(_holds_a_row, row)):
            raise InputError(f"line {line}: a stray quotation mark has swallowed rows")
    if notes:
        log.warning("%s: left out rows without a date, on line %s", path, short_list(notes, 5))
    return rows
