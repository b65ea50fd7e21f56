"""Documents with their true keywords, for training and testing a scorer. Files are streamed."""

import csv
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.errors import InputError
from ms_finkw.inputs.files import MAX_LINE, stream_lines
from ms_finkw.inputs.tables import HEAD_ROWS, column_key
from ms_finkw.progress import listed
from ms_finkw.text.folding import fold

TITLE_COLUMNS = ("title", "标题", "题名")
TEXT_COLUMNS = ("content", "text", "abstract", "body", "正文", "内容", "文本", "摘要")
KEYWORD_COLUMNS = ("keywords", "keyword", "tags", "关键词", "关键字")
CSL_PROMPT = "to keywords"
SEPARATORS = re.compile(r"[,，、;；|_]")
SPACE_BY_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff])\s|\s(?=[\u4e00-\u9fff])")


class Keyworded(NamedTuple):
    text: str
    keywords: tuple[str, ...]


def read_keyworded(path: Path) -> Iterator[Keyworded]:
    """JSON Lines such as news2016zh, a table with a header, or CSL's three columns without one."""
    lines = stream_lines(path)
    head = list(itertools.islice(lines, HEAD_ROWS))
    filled = [line for line in head if line.strip()]
    if not filled:
        raise InputError(f"{path} is empty")
    lines = itertools.chain(head, lines)
    try:
        if filled[0].lstrip().startswith("{"):
            yield from _json_lines(lines)
        elif header := _find_header(head):
            yield from _table(lines, *header)
        elif (position := _find_csl(head)) is not None:
            yield from _csl(lines, position)
        else:
            raise InputError(
                "expected JSON Lines, CSL's tab-separated columns, or a table whose header names "
                "a text and a keywords column"
            )
    except InputError as error:
        raise error if str(path) in str(error) else InputError(f"{path}: {error}") from error


def split_keywords(cell: str) -> list[str]:
    """At commas and the like, or else at spaces. Between commas, S&P 500 is one keyword."""
    parts = SEPARATORS.split(cell)
    if len(parts) == 1:
        return cell.split()
    return [word for part in parts for word in SPACE_BY_CHINESE.split(part)]


def _json_lines(lines: Iterator[str]) -> Iterator[Keyworded]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line, strict=False)
                yield _document({column_key(key): value for key, value in record.items()})
            except InputError as error:
                raise InputError(f"line {number} {error}") from error
            except (ValueError, AttributeError, RecursionError) as error:
                raise InputError(f"line {number} is not a whole JSON object") from error


def _find_header(head: list[str]) -> tuple[int, str, list[str]] | None:
    """Its position, the separator and the names."""
    for (position, line), separator in itertools.product(enumerate(head), "\t,;|"):
        names = [column_key(cell.strip().strip('"')) for cell in line.split(separator)]
        if set(names) & set(KEYWORD_COLUMNS) and set(names) & {*TEXT_COLUMNS, *TITLE_COLUMNS}:
            return position, separator, names
    return None


def _table(
    lines: Iterator[str], position: int, separator: str, names: list[str]
) -> Iterator[Keyworded]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    body = itertools.islice(lines, position + 1, None)
    # Strict, since a stray quote would otherwise swallow the rows after it.
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(names) :]):
                raise csv.Error("more cells than the header has names")
            if any(map(str.strip, row)) and [column_key(cell[:99]) for cell in row] != names:
                yield _document(dict.fromkeys(names) | dict(zip(names, row, strict=False)))
    except csv.Error as error:
        raise InputError(f"line {position + 1 + rows.line_num}: {error}") from error


def _find_csl(head: list[str]) -> int | None:
    """The first row of prompt, text and keywords. The prompt may be left out; texts are longest."""
    rows = {position: cells for position, line in enumerate(head) if (cells := _csl_cells(line))}
    texts, keywords = (sum(len(cells[n]) for cells in rows.values()) for n in (0, 1))
    prompted = [position for position in rows if CSL_PROMPT in head[position]]
    return min(prompted or rows) if texts > keywords or prompted else None


def _csl(lines: Iterator[str], position: int) -> Iterator[Keyworded]:
    for number, line in enumerate(lines, 1):
        if number > position and line.strip():
            if not (cells := _csl_cells(line)):
                raise InputError(f"line {number}: expected a prompt, the text and its keywords")
            words = cells[1].split("_") if "_" in cells[1] else split_keywords(cells[1])
            yield _document({"text": cells[0], "keywords": words})


def _csl_cells(line: str) -> list[str]:
    cells = [cell.strip().strip('"') for cell in line.strip().split("\t")]
    if len(cells) not in (2, 3):
        return []
    return (
        [*(cell for cell in cells if cell != CSL_PROMPT), ""][:2]
        if CSL_PROMPT in cells
        else cells[-2:]
    )


def _document(record: Mapping[str, Any]) -> Keyworded:
    title, body, keywords = (
        next((name for name in names if name in record), "")
        for names in (TITLE_COLUMNS, TEXT_COLUMNS, KEYWORD_COLUMNS)
    )
    if not keywords or not (title or body):
        raise InputError(f"needs keywords and a content or text, and has {listed(record)}")
    parts = (_text(record.get(name) or "") for name in (title, body))
    words = record[keywords] or []
    distinct: dict[str, str] = {}
    for word in map(_text, words if isinstance(words, list) else split_keywords(_text(words))):
        if word:
            distinct.setdefault(fold(word), word)
    return Keyworded(" ".join(filter(None, parts)), tuple(distinct.values()))


def _text(value: object) -> str:
    """On one line, and without the halves of emoji that a scraper's JSON can hold."""
    if isinstance(value, list | dict):
        raise InputError("has a list or an object where text belongs")
    return " ".join(str(value).encode(errors="ignore").decode().split())
