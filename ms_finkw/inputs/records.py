"""Reading titles and texts from a table's rows or from JSON."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import unescape_formula
from ms_finkw.inputs.grids import Grid, NumberedRow, first_rows, fitted_to
from ms_finkw.inputs.headers import HEAD_ROWS, Header, column_key
from ms_finkw.inputs.options import TableOptions

TITLE_COLUMNS = ("title", "标题", "题名", "新闻标题")
TEXT_COLUMNS = (
    *("content", "text", "body", "article", "正文", "内容", "新闻内容", "文本"),
    *("abstract", "摘要"),
)

NOT_SPACE = re.compile(r"\S")

TitledText = tuple[str, str]  # (title, text)


def table_records(grids: list[Grid], options: TableOptions) -> Iterator[TitledText]:
    """Yield the title and text of each table row; the title is "" if it has no column."""
    for header, _, body in text_tables(grids, options, TEXT_COLUMNS):
        text, title = _columns(header, options)
        assert text is not None
        yield from (("" if title is None else row[title], row[text]) for _, row in body)


def text_tables(
    grids: list[Grid], options: TableOptions, names: Sequence[str]
) -> Iterator[tuple[Header, str, Iterator[NumberedRow]]]:
    """Yield the header, separator and rows of each table with a text column named in ``names``."""
    found = [(grid, *place) for grid in grids if (place := _find_header(grid, options, names))]
    if not found:
        first = next(grids[0].rows(), (0, [""]))[1] if grids else [""]
        raise Header([[cell[:20] for cell in first]]).lack(
            "text", options.columns.get("text", "content, text or 正文")
        )
    # Use every sheet that has text, but only the first separator that works.
    for grid, position, header in found if found[0][0].sheet else found[:1]:
        yield header, grid.separator, _body(grid, position, len(header.names))


def _body(grid: Grid, position: int, width: int) -> Iterator[NumberedRow]:
    """Yield the rows below the header, each with a cell for every column."""
    for line, row in itertools.islice(grid.rows(), position + 1, None):
        if width == 1:  # a list under a heading, whose commas are text
            row = [grid.separator.join(row)]
        yield line, list(map(unescape_formula, fitted_to(width, line, row)))


def json_records(text: str, options: TableOptions, first_line: int = 1) -> Iterator[TitledText]:
    """Yield (title, text) from JSON Lines or a JSON list. A text may be a list of paragraphs."""
    values = (x for value in _json_values(text, first_line) for x in _as_list(value))
    records = [value if isinstance(value, dict) else {"text": value} for value in values]
    header = Header([list(dict.fromkeys(name for record in records for name in record))])
    body, title = (None if n is None else header.names[n] for n in _columns(header, options))
    if body is None:
        raise header.lack("text", "content, text or 正文")
    others = [] if "text" in options.columns else header.matching(TEXT_COLUMNS)
    names = [body, *(header.names[n] for n in others)]
    for record in records:
        value = next(filter(None, map(record.get, names)), "")
        parts = (x.get("text", "") if isinstance(x, dict) else x for x in _as_list(value))
        whole = "\n\n".join(map(str, parts)).encode(errors="ignore").decode()  # lone surrogates
        yield str(record.get(title or "") or ""), whole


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


def _find_header(
    grid: Grid, options: TableOptions, names: Sequence[str]
) -> tuple[int, Header] | None:
    """Return the position and header of the first row that has the text column, or None."""
    asked = options.columns.get("text", "")
    for position, row in enumerate(first_rows(grid.rows(), HEAD_ROWS)):
        header = Header.of([row])
        by_number = asked.isdecimal() and len(row) >= max(int(asked), 2)
        if by_number or header.matching([column_key(asked)] if asked else names):
            return position, header
    return None


def _columns(header: Header, options: TableOptions) -> tuple[int | None, int | None]:
    """Return the indices of the text column and the title column, with None if absent."""
    return (
        header.find("text", options.columns.get("text"), TEXT_COLUMNS),
        header.find("title", options.columns.get("title"), TITLE_COLUMNS),
    )
