"""Documents with their true keywords, for training and testing a scorer. Files are streamed."""

import csv
import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.errors import InputError
from ms_finkw.inputs.files import MAX_LINE, stream_lines
from ms_finkw.inputs.headers import HEAD_ROWS, column_key
from ms_finkw.inputs.records import TEXT_COLUMNS, TITLE_COLUMNS
from ms_finkw.progress import listed
from ms_finkw.text.folding import fold

KEYWORD_COLUMNS = ("keywords", "keyword", "tags", "关键词", "关键字")
CSL_PROMPT = "to keywords"
SEPARATORS = re.compile(r"[,，、;；|_]")
# Tab-separated text is often written without quoting, and may begin as "双减"政策 does.
OPENS_WITH_A_QUOTATION = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t\r\n][^\t\r\n]*')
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
    if cell.startswith("[") and cell.endswith("]"):  # a list, as pandas writes one
        return [part.strip("[]'\" ") for part in parts]
    if len(parts) == 1:
        return cell.split()
    return [word for part in parts for word in SPACE_BY_CHINESE.split(part)]


def _json_lines(lines: Iterator[str]) -> Iterator[Keyworded]:
    """A record may lack a field, but one of the first must show that this is the right file."""
    seen: dict[str, Any] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line, strict=False, parse_constant=lambda _: None)  # NaN
                record = {column_key(key): value for key, value in record.items()}
                yield _document(record)
            except InputError as error:
                raise InputError(f"line {number} {error}") from error
            except (ValueError, AttributeError, RecursionError) as error:
                raise InputError(f"line {number} is not a whole JSON object") from error
            if number <= HEAD_ROWS:
                seen |= record
            elif seen and not _has_the_columns(seen):
                break
    if seen and not _has_the_columns(seen):
        raise InputError(f"needs keywords and a content or text, and has {listed(seen)}")


def _has_the_columns(names: Collection[str]) -> bool:
    kinds = KEYWORD_COLUMNS, TEXT_COLUMNS + TITLE_COLUMNS
    return all(any(name in names for name in kind) for kind in kinds)


def _find_header(head: list[str]) -> tuple[int, str, list[str]] | None:
    """Its position, the separator and the names."""
    for (position, line), separator in itertools.product(enumerate(head), "\t,;|"):
        names = [column_key(cell.strip().strip('"')) for cell in line.split(separator)]
        if _has_the_columns(names):
            return position, separator, names
    return None


def _table(
    lines: Iterator[str], position: int, separator: str, names: list[str]
) -> Iterator[Keyworded]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    body: Iterator[str] = itertools.islice(lines, position + 1, None)
    if separator == "\t":
        body = (OPENS_WITH_A_QUOTATION.sub(_quoted, line) for line in body)
    # Strict, since a stray quote would otherwise swallow the rows after it.
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(names) :]):
                raise csv.Error("more cells than the header has names")
            if any(map(str.strip, row)) and [column_key(cell[:99]) for cell in row] != names:
                yield _document(dict(zip(names, row, strict=False)))
    except csv.Error as error:
        raise InputError(f"line {position + 1 + rows.line_num}: {error}") from error


def _quoted(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


def _find_csl(head: list[str]) -> int | None:
    """The first row. Without CSL's own prompt, most rows must have a keyword in their text."""
    rows = {position: cells for position, line in enumerate(head) if (cells := _csl_cells(line))}
    if prompted := [position for position in rows if CSL_PROMPT in head[position]]:
        return prompted[0]
    fitting = sum(
        any(len(word) > 1 and word in text for word in split_keywords(keywords))
        for text, keywords in rows.values()
    )
    return min(rows) if 2 * fitting > len(rows) else None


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
    title, body, words = (
        next((record[name] for name in names if record.get(name)), "")
        for names in (TITLE_COLUMNS, TEXT_COLUMNS, KEYWORD_COLUMNS)
    )
    distinct: dict[str, str] = {}
    for word in map(_text, words if isinstance(words, list) else split_keywords(_text(words))):
        if word:
            distinct.setdefault(fold(word), word)
    return Keyworded(" ".join(filter(None, map(_text, (title, body)))), tuple(distinct.values()))


def _text(value: object) -> str:
    """On one line, and without the halves of emoji that a scraper's JSON can hold."""
    if isinstance(value, list | dict):
        raise InputError("has a list or an object where text belongs")
    return " ".join(str(value).encode(errors="ignore").decode().split())
