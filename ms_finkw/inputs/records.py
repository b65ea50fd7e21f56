"""Titles and texts from a table's rows, or from JSON."""

import contextlib
import csv
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ms_finkw.errors import InputError
from ms_finkw.inputs.cells import unguarded
from ms_finkw.inputs.grids import Grid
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
    found = [(grid, *place) for grid in grids if (place := _find_header(grid, hints))]
    if not found:
        first = next(grids[0].rows(), (0, [""]))[1] if grids else [""]
        raise Header([[cell[:20] for cell in first]]).lack(
            "text", hints.columns.get("text", "content, text or 正文")
        )
    # Every sheet that has text, but only one way to split a line.
    for grid, position, header in found if found[0][0].sheet else found[:1]:
        text, title = _columns(header, hints)
        for line, row in itertools.islice(grid.rows(), position + 1, None):
            if len(header.names) == 1:  # a list under a heading, whose commas are text
                row = [grid.separator.join(row)]
            if any(row[len(header.names) :]):
                raise InputError(f"line {line}: more cells than the header has names")
            cells = dict[int | None, str](enumerate(map(unguarded, row)))
            yield cells.get(title, ""), cells.get(text, "")


def json_records(text: str, hints: Hints) -> Iterator[Record]:
    """JSON Lines, or one list of objects. A text may be a list of paragraphs."""
    records = _objects(text)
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
        yield str(record.get(title) or ""), whole


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _objects(text: str) -> list[dict[Any, Any]]:
    """Values one after another, however they are spread over lines."""
    decoder, values, end = json.JSONDecoder(strict=False), [], 0
    while start := NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, start.start()) + 1
            raise InputError(f"line {line} does not begin a whole JSON value") from error
        values += _as_list(value)
    return [value if isinstance(value, dict) else {"text": value} for value in values]


def _find_header(grid: Grid, hints: Hints) -> tuple[int, Header] | None:
    asked = hints.columns.get("text", "")
    with contextlib.suppress(csv.Error):  # by the wrong separator
        for position, (_, row) in enumerate(itertools.islice(grid.rows(), HEAD_ROWS)):
            header = Header.of([row])
            by_number = asked.isdecimal() and len(row) >= max(int(asked), 2)
            if by_number or header.matching([column_key(asked)] if asked else TEXT_COLUMNS):
                return position, header
    return None


def _columns(header: Header, hints: Hints) -> tuple[int | None, int | None]:
    return (
        header.find("text", hints.columns.get("text"), TEXT_COLUMNS),
        header.find("title", hints.columns.get("title"), TITLE_COLUMNS),
    )
