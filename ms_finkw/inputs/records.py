"""Reading documents from the rows of a table or from JSON, and finding which column is which."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import MENTION_COLUMNS, unescape_formula
from ms_finkw.inputs.grids import Grid, cell_text
from ms_finkw.inputs.headers import HEAD_ROWS, Header
from ms_finkw.inputs.options import TableOptions
from ms_finkw.inputs.publication import Time, date_column, day_first_in, holds_times, time_in
from ms_finkw.inputs.text_tables import MAX_NAME, Layout, find_layouts, prose_units, rows_of

TITLE_COLUMNS = ("title", "标题", "题名", "新闻标题", "帖子标题", "headline")
TEXT_COLUMNS = (
    *("content", "text", "body", "article", "正文", "内容", "新闻内容", "文本"),
    *("abstract", "摘要"),
)

JSON_HEAD = 1000  # records, among which a field must occur to be read
NOT_SPACE = re.compile(r"\S")
MIN_PROSE = 4  # such units in the average cell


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


class Columns(NamedTuple):
    """Which column holds what."""

    title: int | None
    text: int
    date: int | None


def table_records(
    grids: list[Grid], options: TableOptions, dated: bool, files_time: Time
) -> Iterator[Document]:
    """Yield the record in each row. Its time is looked for only if ``dated``.

    In a table without a column of dates, every record has the ``files_time``.
    """
    layouts = find_layouts(grids, options, TEXT_COLUMNS)
    errors = []
    for layout in layouts:
        rows = functools.partial(_cells, layout)
        try:
            columns = choose_columns(layout.header, _sample(rows()), options, dated)
        except NoTextError as error:  # such as a sheet of prices
            errors.append(error)
            continue
        yield from _records(rows, columns, files_time)
    if len(errors) == len(layouts):
        raise errors[0]


def frame_records(frame: pd.DataFrame, options: TableOptions, dated: bool) -> Iterator[Document]:
    """Yield the record in each row of a caller's DataFrame. Its index may hold the dates."""
    frame = frame.reset_index(drop=not holds_times(_texts(frame.index[:HEAD_ROWS])))
    sample = zip(*(_texts(x[:HEAD_ROWS]) for _, x in frame.items()), strict=True)
    chosen = choose_columns(Header([list(map(str, frame))]), list(sample), options, dated)
    cells = [[""] * len(frame) if n is None else _texts(frame.iloc[:, n]) for n in chosen]
    columns = Columns(0, 1, None if chosen.date is None else 2)
    return _records(lambda: zip(*cells, strict=True), columns)


def json_records(
    chunks: Iterable[tuple[int, str]], options: TableOptions, dated: bool, files_time: Time
) -> Iterator[Document]:
    """Yield the records of JSON, which comes in chunks of whole values with their first lines.

    The first records show which fields to read. A text may be a list of paragraphs.
    """
    values = (x for line, text in chunks for y in _json_values(text, line) for x in _as_list(y))
    records = (value if isinstance(value, dict) else {"text": value} for value in values)
    if not (head := list(itertools.islice(records, JSON_HEAD))):
        raise InputError("it is empty")
    header = Header([names := list(dict.fromkeys(name for record in head for name in record))])
    sample = [[_json_text(record.get(name)) for name in names] for record in head[:HEAD_ROWS]]
    title, text, date = (
        "" if n is None else names[n] for n in choose_columns(header, sample, options, dated)
    )
    others = [] if "text" in options.columns else header.matching(TEXT_COLUMNS)
    bodies = [text, *(names[n] for n in others)]
    stamps = [_json_text(record.get(date)) for record in head]
    read_time = _time_reader(day_first_in(stamps, lambda: stamps))
    for record in itertools.chain(head, records):
        yield Document(
            _json_text(record.get(title)),
            _json_text(next(filter(None, map(record.get, bodies)), "")),
            read_time(_json_text(record.get(date))) if date else files_time,
        )


class NoTextError(InputError):
    """A table in which no column holds text."""


def choose_columns(
    header: Header, sample: Sequence[Sequence[str]], options: TableOptions, dated: bool
) -> Columns:
    """Find the title, the text and the date by their names, or else by what the first rows hold."""
    if header.names == list(MENTION_COLUMNS):
        raise NoTextError("it holds counts of mentions, and no text")
    cells = [[row[n] for row in sample] for n in range(len(header.names))]
    title = header.find("title", options.columns.get("title"), TITLE_COLUMNS)
    text = header.find("text", options.columns.get("text"), TEXT_COLUMNS)
    if text is None:
        text = _prose_column(header, cells, title)
    date = date_column(header, cells, options.columns.get("text-date")) if dated else None
    return Columns(None if title == text else title, text, date)


def _prose_column(header: Header, columns: Sequence[Sequence[str]], title: int | None) -> int:
    """Return the column with by far the most prose. A title serves if no other has more."""
    amounts = [sum(map(prose_units, set(cells))) / max(len(cells), 1) for cells in columns]
    if title is not None and amounts[title] >= max(amounts):
        return title
    most = max(amounts, default=0)
    longest = max(map(prose_units, columns[amounts.index(most)])) if most else 0
    if most < MIN_PROSE and longest <= MAX_NAME:
        raise NoTextError(header.lack("text", "content, text or 正文, and none holds prose"))
    if len(found := [n for n, x in enumerate(amounts) if n != title and x > most / 2]) > 1:
        raise header.ambiguity("text", found)
    return found[0]


def _records(
    rows: Callable[[], Iterable[Sequence[str]]], columns: Columns, files_time: Time = None
) -> Iterator[Document]:
    """Yield a record for each of the ``rows``, which may be read more than once."""
    title, text, date = columns
    if date is not None:
        stamps = [row[date] for row in _sample(rows())]
        read_time = _time_reader(day_first_in(stamps, lambda: (row[date] for row in rows())))
    for row in rows():
        yield Document(
            "" if title is None else unescape_formula(row[title]),
            unescape_formula(row[text]),
            files_time if date is None else read_time(row[date]),
        )


def _time_reader(day_first: bool) -> Callable[[str], Time]:
    """Return ``time_in`` with a memory, since many documents have the same date."""
    return functools.lru_cache(2**14)(functools.partial(time_in, day_first=day_first))


def _sample(rows: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    return list(itertools.islice(rows, HEAD_ROWS))


def _texts(values: pd.Series | pd.Index) -> list[str]:
    """Return a DataFrame's column as cells of text."""
    codes, distinct = pd.factorize(values.map(_json_text) if values.dtype == object else values)
    texts = [*map(cell_text, distinct.tolist()), ""]  # a missing value has the code -1
    return [texts[code] for code in codes.tolist()]


def _json_text(value: Any) -> str:
    """Return a field as text. A list holds paragraphs, each perhaps as an object with a text."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n\n".join(map(_json_text, value))
    if isinstance(value, dict):
        return _json_text(value.get("text"))
    return "" if value is None or pd.isna(value) is True else cell_text(value)


def _cells(layout: Layout) -> Iterator[list[str]]:
    return (row for _, row in rows_of(layout) if row != layout.header.names)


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
