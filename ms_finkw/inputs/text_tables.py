"""Finding a table of text in a file: its separator, its titles, and its header if it has one."""

import contextlib
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import unescape_formula
from ms_finkw.inputs.grids import (
    Grid,
    MalformedRowError,
    NumberedRow,
    first_rows,
    fitted_to,
    parse_delimited,
)
from ms_finkw.inputs.headers import HEAD_ROWS, Header, column_key
from ms_finkw.inputs.options import TableOptions
from ms_finkw.inputs.publication import MIN_AGREEMENT, date_within, holds_times
from ms_finkw.text.sentences import ends_sentence

PROSE_UNIT = re.compile(r"[\u3040-\u9fff]|(?<!\S)[A-Za-z']+(?=[\s,.])")  # a character, or a word
MAX_NAME = 8  # such units in a column's name
MAX_DATED_TITLES = 5  # rows above a header
IN_PROSE_TOO = "， "  # separators that do not show by themselves that a file is a table


class Layout(NamedTuple):
    """Where a table's rows begin, and what its columns are called."""

    grid: Grid
    start: int  # how many rows are above the first document
    header: Header


def text_tables(
    grids: list[Grid], options: TableOptions, names: Sequence[str]
) -> Iterator[tuple[Header, str, Iterator[NumberedRow]]]:
    """Yield the header, separator and rows of each table with a text column named in ``names``."""
    if not (layouts := _named_layouts(grids, options, names)):
        raise _no_text_column(grids, options)
    for layout in layouts:
        rows = ((line, list(map(unescape_formula, row))) for line, row in rows_of(layout))
        yield layout.header, layout.grid.separator, rows


def find_layouts(grids: list[Grid], options: TableOptions, names: Sequence[str]) -> list[Layout]:
    """Return the tables whose header names the text column, or else find them by their shape."""
    asked, layouts = options.columns.get("text", ""), []
    for table in [[sheet] for sheet in grids] if grids and grids[0].sheet else [grids]:
        named = [] if asked.isdecimal() else _named_layouts(table, options, names)
        layouts += named or (_layouts_by_shape(table) if not asked or asked.isdecimal() else [])
    if not layouts:
        raise _no_text_column(grids, options)
    return layouts


def is_dated_table(lines: Sequence[str]) -> bool:
    """Return whether the first lines of a text file are a table of dates and prose, and no more.

    Prose has commas too, so with those a table needs a header.
    """
    for separator in "\t,":
        if 2 * sum(separator in line for line in lines) <= len(list(filter(str.strip, lines))):
            continue
        head = first_rows(parse_delimited(lines, separator), len(lines))
        rows = list(itertools.dropwhile(lambda x: len(x) == 1 and not ends_sentence(x[0]), head))
        is_even = len(set(map(len, rows))) == 1 and (separator == "\t" or not _has_dates(rows[:1]))
        if (
            is_even
            and _has_dates(rows)
            and any(prose_units(x) > MAX_NAME for row in rows for x in row)
        ):
            return True
    return False


def _named_layouts(grids: list[Grid], options: TableOptions, names: Sequence[str]) -> list[Layout]:
    """Return every sheet whose header names the text column, or the first such separator."""
    found = filter(None, (_find_header(grid, options, names) for grid in grids))
    return list(found if grids and grids[0].sheet else itertools.islice(found, 1))


def _find_header(grid: Grid, options: TableOptions, names: Sequence[str]) -> Layout | None:
    """Return the layout that the first row with the text column gives, or None.

    A row with a date is a title or a document, and after a few of those no header will come.
    """
    asked, dated = options.columns.get("text", ""), 0
    with contextlib.suppress(MalformedRowError):  # as the separator may be wrong
        for position, (_, row) in enumerate(itertools.islice(grid.rows(), HEAD_ROWS)):
            has_date, header = date_within(" ".join(row)), Header.of([row])
            by_number = asked.isdecimal() and len(row) >= max(int(asked), 2)
            is_named = not has_date and header.matching([column_key(asked)] if asked else names)
            if by_number or is_named:
                return Layout(grid, position + 1, header)
            if (dated := dated + bool(has_date)) > MAX_DATED_TITLES:
                break
    return None


def _layouts_by_shape(grids: list[Grid]) -> list[Layout]:
    """Return the layout of every sheet, or of the first separator that gives even rows."""
    layouts = []
    for grid in grids:
        if not (head := first_rows(grid.rows(), 2 * HEAD_ROWS)):
            continue
        if not grid.separator:
            layouts.append(_layout(grid, head))
        elif _is_table(head, grid.separator):
            return [_layout(grid, head)]
        elif not layouts:  # unless another separator does better, it is one column
            layouts.append(_layout(grid, head, width=1))
    return layouts


def _is_table(head: Sequence[list[str]], separator: str) -> bool:
    """Return whether a separator cuts most of the first rows into the same number of cells."""
    width = _usual_width(head)
    rows = list(itertools.dropwhile(lambda row: len(row) < width, head))
    even = [row for row in rows if len(row) == width]
    if width < 2 or len(even) < MIN_AGREEMENT * len(rows) or 2 * len(rows) < len(head):
        return False
    return separator not in IN_PROSE_TOO or _has_dates(even)


def _has_dates(rows: Sequence[list[str]]) -> bool:
    return any(map(holds_times, itertools.zip_longest(*rows, fillvalue="")))


def _usual_width(head: Sequence[list[str]]) -> int:
    return statistics.mode(map(len, reversed(head)))


def _layout(grid: Grid, head: list[list[str]], width: int = 0) -> Layout:
    """Pass over a table's titles, and take its first row as a header unless it looks like data."""
    width = width or _usual_width(head)
    filled = [sum(map(bool, row)) for row in head]
    enough = min(statistics.mode(filled), width, 2)
    start = next(n for n, row in enumerate(head) if len(row) >= width and filled[n] >= enough)
    first = head[start] if width > 1 else [grid.separator.join(head[start])]
    if any(holds_times([x]) or x[:1].isdigit() or prose_units(x) > MAX_NAME for x in first):
        return Layout(grid, start, Header([[f"column {n + 1}" for n in range(width)]]))
    return Layout(grid, start + 1, Header.of([first]))


def _no_text_column(grids: list[Grid], options: TableOptions) -> InputError:
    first = next(grids[0].rows(), (0, [""]))[1] if grids else [""]
    wanted = options.columns.get("text", "content, text or 正文")
    return Header([[cell[:20] for cell in first]]).lack("text", wanted)


def rows_of(layout: Layout) -> Iterator[NumberedRow]:
    """Yield the rows below the header, each with a cell for every column."""
    grid, width = layout.grid, len(layout.header.names)
    for line, row in itertools.islice(grid.rows(), layout.start, None):
        if width == 1:  # a list, whose commas are text
            row = [grid.separator.join(row)]
        yield line, row if len(row) == width else fitted_to(width, line, row)


def prose_units(cell: str) -> int:
    """Count the Chinese characters and the English words at the start of a cell."""
    return len(PROSE_UNIT.findall(cell[:2000]))
