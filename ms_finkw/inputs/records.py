"""Titles and texts from a table's rows, or from JSON."""

import contextlib
import csv
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ms_finkw.errors import InputError
from ms_finkw.inputs.cells import unguarded
from ms_finkw.inputs.grids import Grid, Row
from ms_finkw.inputs.headers import HEAD_ROWS, Header, column_key
from ms_finkw.inputs.hints import Hints

TITLE_COLUMNS = ("title", "标题", "题名", "新闻标题")
TEXT_COLUMNS = (
    *("content", "text", "body", "article", "正文", "内容", "新闻内容", "文本"),
    *("abstract", "摘要"),
)

NOT_SPACE = re.compile(r"\S")

Record = tuple[str, str]  # a title and a text


def table_records(grids: list[Grid], hints: Hints) -> Iterator[Record]:
    for header, _, body in text_tables(grids, hints, TEXT_COLUMNS):
        text, title = _columns(header, hints)
        assert text is not None
        yield from (("" if title is None else row[title], row[text]) for _, row in body)


def text_tables(
    grids: list[Grid], hints: Hints, names: Sequence[str]
) -> Iterator[tuple[Header, str, Iterator[Row]]]:
    """Each header that has a column of text among ``names``, its separator, and its rows."""
    found = [(grid, *place) for grid in grids if (place := _find_header(grid, hints, names))]
    if not found:
        first = next(grids[0].rows(), (0, [""]))[1] if grids else [""]
        raise Header([[cell[:20] for cell in first]]).lack(
            "text", hints.columns.get("text", "content, text or 正文")
        )
    # Every sheet that has text, but only one way to split a line.
    for grid, position, header in found if found[0][0].sheet else found[:1]:
        yield header, grid.separator, _body(grid, position, len(header.names))


def _body(grid: Grid, position: int, width: int) -> Iterator[Row]:
    try:
        for line, row in itertools.islice(grid.rows(), position + 1, None):
            if width == 1:  # a list under a heading, whose commas are text
                row = [grid.separator.join(row)]
            if any(row[width:]):
                raise InputError(f"line {line}: more cells than the header has names")
            yield line, [*map(unguarded, row), *[""] * (width - len(row))]
    except csv.Error as error:
        raise InputError(str(error)) from error


def json_records(text: str, hints: Hints, first_line: int = 1) -> Iterator[Record]:
    """JSON Lines, or one list of objects. A text may be a list of paragraphs."""
    records = [x if isinstance(x, dict) else {"text": x} for x in json_values(text, first_line)]
    header = Header([list(dict.fromkeys(name for record in records for name in record))])
    body, title = (None if n is None else header.names[n] for n in _columns(header, hints))
    if body is None:
        raise header.lack("text", "content, text or 正文")
    others = [] if "text" in hints.columns else header.matching(TEXT_COLUMNS)
    names = [body, *(header.names[n] for n in others)]
    for record in records:
        value = next(filter(None, map(record.get, names)), "")
        parts = (x.get("text", "") if isinstance(x, dict) else x for x in _as_list(value))
        whole = "\n\n".join(map(str, parts)).encode(errors="ignore").decode()  # half an emoji
        yield str(record.get(title or "") or ""), whole


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def json_values(text: str, first_line: int = 1, flat: bool = True) -> list[Any]:
    """Values one after another, however they are spread over lines. ``flat`` opens lists."""
    decoder, values, end = json.JSONDecoder(strict=False), [], 0
    while start := NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, start.start()) + first_line
            raise InputError(f"line {line} does not begin a whole JSON value") from error
        values += _as_list(value) if flat else [value]
    return values


def _find_header(grid: Grid, hints: Hints, names: Sequence[str]) -> tuple[int, Header] | None:
    asked = hints.columns.get("text", "")
    with contextlib.suppress(csv.Error):  # by the wrong separator
        for position, (_, row) in enumerate(itertools.islice(grid.rows(), HEAD_ROWS)):
            header = Header.of([row])
            by_number = asked.isdecimal() and len(row) >= max(int(asked), 2)
            if by_number or header.matching([column_key(asked)] if asked else names):
                return position, header
    return None


def _columns(header: Header, hints: Hints) -> tuple[int | None, int | None]:
    return (
        header.find("text", hints.columns.get("text"), TEXT_COLUMNS),
        header.find("title", hints.columns.get("title"), TITLE_COLUMNS),
    )
