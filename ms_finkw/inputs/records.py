"""Reading documents from the rows of a table, a DataFrame or JSON."""

import functools
import itertools
import json
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import unescape_formula
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.dates import YEAR_LAST, is_day_first
from ms_finkw.inputs.grids import Grid, cell_text
from ms_finkw.inputs.headers import HEAD_ROWS, Header
from ms_finkw.inputs.options import TableOptions
from ms_finkw.inputs.publication import Time, holds_times, time_in
from ms_finkw.inputs.text_columns import TEXT_COLUMNS, NoTextError, choose_columns
from ms_finkw.inputs.text_tables import Layout, find_layouts, rows_of

SAMPLED_ROWS = 1000  # which show what the columns hold, and which fields JSON has
NOT_SPACE = re.compile(r"\S")


class Document(NamedTuple):
    """A table's row, a JSON record, a page, or a text file up to its next ``# heading``."""

    title: str  # a record's, or the heading
    text: str
    time: Time = None
    names: tuple[str, ...] = ()  # the file's name and a page's titles; a record has none

    @property
    def is_record(self) -> bool:
        return not self.names

    @property
    def has_text(self) -> bool:
        return bool(self.title or self.text.strip())


def table_records(
    grids: list[Grid], options: TableOptions, dated: bool, files_time: Time
) -> Iterator[Document]:
    """Yield the document in each row. Its time is looked for only if ``dated``.

    In a table without a column of dates, every document has the ``files_time``.
    """
    errors, layouts = {}, find_layouts(grids, options, TEXT_COLUMNS)
    for layout in layouts:
        rows = functools.partial(_rows, layout)
        try:
            yield from _documents(
                layout.header, rows(), rows, unescape_formula, options, dated, files_time
            )
        except NoTextError as error:
            errors[layout.grid.sheet] = error
    if len(errors) == len(layouts):
        raise next(iter(errors.values()))
    if errors:
        log.warning("left out the sheets that hold no text: %s", short_list(errors))


def frame_records(frame: pd.DataFrame, options: TableOptions, dated: bool) -> Iterator[Document]:
    """Yield the document in each row of a caller's DataFrame. Its index may hold the dates."""
    levels = (frame.index.get_level_values(n).to_series() for n in range(frame.index.nlevels))
    named = {level.name: level for level in levels if level.name not in frame}
    columns = [
        *frame.items(),
        *(x for x in named.items() if holds_times(list(map(_as_text, x[1].head(HEAD_ROWS))))),
    ]
    values = [_values(column) for _, column in columns]
    rows = functools.partial(zip, *values)
    return _documents(
        Header([[str(name) for name, _ in columns]]), rows(), rows, _as_text, options, dated
    )


def json_records(
    chunks: Callable[[], Iterable[tuple[int, str]]],
    options: TableOptions,
    dated: bool,
    files_time: Time,
) -> Iterator[Document]:
    """Yield the documents in JSON, which comes in chunks of whole values with their first lines."""

    def records() -> Iterator[dict[str, Any]]:
        for line, text in chunks():
            values = _json_values(text, line)
            for value in [_without_wrapper(values[0])] if len(values) == 1 else values:
                yield from (x if isinstance(x, dict) else {"text": x} for x in _as_list(value))

    def rows(some: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
        return (list(map(record.get, names)) for record in some)

    if not (head := list(itertools.islice(rest := records(), SAMPLED_ROWS))):
        raise InputError("it is empty")
    names = list(dict.fromkeys(name for record in head for name in record))
    first_pass = rows(itertools.chain(head, rest))
    return _documents(
        Header([names]), first_pass, lambda: rows(records()), _as_text, options, dated, files_time
    )


def _documents(
    header: Header,
    rows: Iterator[Sequence[Any]],
    rows_again: Callable[[], Iterable[Sequence[Any]]],
    as_text: Callable[[Any], str],
    options: TableOptions,
    dated: bool,
    files_time: Time = None,
) -> Iterator[Document]:
    """Choose the columns by the first rows, and yield a document for each row."""
    head = list(itertools.islice(rows, SAMPLED_ROWS))
    filled = (
        filter(None, map(as_text, map(operator.itemgetter(n), head)))
        for n in range(len(header.names))
    )
    cells = [list(itertools.islice(column, HEAD_ROWS)) for column in filled]
    title, (text, *others), date = choose_columns(header, cells, options, dated)
    # Only dates that end with the year need the whole column, to tell day from month.
    day_first = (
        date is not None
        and any(map(YEAR_LAST.match, cells[date]))
        and is_day_first(as_text(row[date]) for row in rows_again())
    )
    read_time = functools.lru_cache(2**14)(functools.partial(time_in, day_first=day_first))
    for row in itertools.chain(head, rows):
        yield Document(
            "" if title is None else as_text(row[title]),
            as_text(row[text]) or next(filter(None, (as_text(row[n]) for n in others)), ""),
            files_time if date is None else read_time(as_text(row[date])),
        )


def _rows(layout: Layout) -> Iterator[list[str]]:
    """Yield a table's rows, but not its header again. Refuse a cell that has other rows in it."""
    separator, names = layout.grid.separator, layout.header.names
    previous = 0  # the last line of the row before
    for line, row in rows_of(layout):
        if separator and line > previous + 1:
            inner = (x.split(separator) for cell in row for x in cell.split("\n")[1:2])
            if any(
                len(cells) == len(names) > 1 and any(holds_times([x]) for x in cells)
                for cells in inner
            ):
                raise InputError(
                    f"after line {previous}, a stray quotation mark has swallowed rows"
                )
        previous = line
        if row != names:
            yield row


def _values(column: pd.Series) -> list[Any]:
    """Return a DataFrame's column as a list. Each distinct time is turned into text only once."""
    if column.dtype.kind != "M":
        return list(column.tolist())
    codes, distinct = pd.factorize(column)
    texts = [*map(cell_text, distinct), ""]  # a missing value has the code -1
    return [texts[code] for code in codes.tolist()]


def _without_wrapper(value: Any) -> Any:
    """Return the records in a service's reply, or in JSON that has a list for each column."""
    if not isinstance(value, dict):
        return value
    sizes = {len(x) if isinstance(x, list | dict) else 0 for x in value.values()}
    if len(value) > 1 and len(sizes) == 1 and min(sizes) > 1:
        columns = (x.values() if isinstance(x, dict) else x for x in value.values())
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    if Header([list(value)]).matching(TEXT_COLUMNS):
        return value
    inner = (x for x in map(_without_wrapper, value.values()) if isinstance(x, list))
    return max((x for x in inner if x and isinstance(x[0], dict)), key=len, default=value)


def _as_text(value: Any) -> str:
    """Return a value as text. A list holds paragraphs, each perhaps as an object with a text."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n\n".join(map(_as_text, value))
    if isinstance(value, dict):
        return _as_text(value.get("text"))
    return "" if value is None or pd.isna(value) is True else cell_text(value)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def json_rows(text: str, first_line: int = 1) -> list[Any]:
    """Return the records of JSON Lines, or of one JSON list. A record may itself be a list."""
    values = _json_values(text, first_line)

    def holds_records(value: Any) -> bool:
        """Return whether a JSON value is a list of records, and not itself one record."""
        is_list = isinstance(value, list)
        return is_list and (len(values) == 1 or all(isinstance(x, list | dict) for x in value))

    return [row for value in values for row in (value if holds_records(value) else [value])]


def _json_values(text: str, first_line: int) -> list[Any]:
    """Parse JSON values that follow each other, however they are spread over lines."""
    decoder, values, end = json.JSONDecoder(strict=False), [], 0
    while start := NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, start.start()) + first_line
            raise InputError(f"line {line} does not begin a whole JSON value") from error
        values.append(value)
    return values
