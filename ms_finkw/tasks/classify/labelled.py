"""Texts with labels: users' tables and JSON, chABSA, Economy Watchers, and [text, label] lists."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.documents import JSON_SUFFIXES
from ms_finkw.inputs.encoding import as_text
from ms_finkw.inputs.files import files_under, read_bytes, read_lines, without_gz
from ms_finkw.inputs.grids import MAX_TABLE_BYTES, TABLE_SUFFIXES, Grid, read_grids
from ms_finkw.inputs.headers import Header
from ms_finkw.inputs.options import TableOptions
from ms_finkw.inputs.records import json_rows
from ms_finkw.inputs.text_columns import TEXT_COLUMNS
from ms_finkw.inputs.text_tables import text_tables
from ms_finkw.text.folding import fold

# The Japanese names are the Economy Watchers survey's, for current conditions and for the outlook.
COLUMNS = {
    "text": (
        *(*TEXT_COLUMNS, "sentence", "句子", "评论"),
        *("追加説明及び具体的状況の説明", "景気の先行きに対する判断理由"),
    ),
    "label": (
        *("label", "labels", "sentiment", "polarity", "class", "category"),
        *("标签", "情感", "类别", "分类", "景気の現状判断", "景気の先行き判断"),
    ),
    "target": ("target", "aspect", "对象"),
}
BETWEEN_LABELS = re.compile(r"[,，、;；|]|(?<=[\u4e00-\u9fff])\s+(?=[\u4e00-\u9fff])")
NO_VALUE = re.compile(r"nan|#(n/a|value!|ref!|name\?|div/0!)|")  # from pandas and spreadsheets


class LabelledText(NamedTuple):
    text: str
    labels: tuple[str, ...] | None = None  # folded; None where none were given
    target: tuple[int, int] | None = None  # its start and end in the text


def read_labelled(paths: Sequence[Path], options: TableOptions) -> list[LabelledText]:
    """Return the rows that have both a text and a label. A path may be a folder."""
    rows = []
    for path in files_under(paths):
        found = read_rows(path, options, needed=("text", "label"))
        rows += (usable := [row for row in found if row.text and row.labels is not None])
        if len(usable) < len(found):
            log.warning(
                "%s: left out %d rows without a text or a label", path, len(found) - len(usable)
            )
    if not rows:
        raise InputError(f"{short_list(paths)}: no row has both a text and a label")
    if len({row.target is None for row in rows}) > 1:
        raise InputError(f"{short_list(paths)}: some rows have a target, and others have none")
    return rows


def read_rows(
    path: Path, options: TableOptions, needed: Sequence[str] = ("text",)
) -> list[LabelledText]:
    """Return all rows of one file, which must have the ``needed`` columns.

    If only texts are needed, a file that is neither a table nor JSON has a text on each line.
    """
    suffix = without_gz(path).suffix.lower()
    if suffix not in JSON_SUFFIXES + TABLE_SUFFIXES and len(needed) == 1:
        return list(map(LabelledText, read_lines(path)))
    if suffix in JSON_SUFFIXES:
        rows = _from_json(as_text(read_bytes(path, MAX_TABLE_BYTES), path), options, needed)
    else:
        rows = _from_table(read_grids(path, options.sheets), options, needed)
    with error_context(path):
        if not (found := list(rows)):
            raise InputError("it has no rows")
    return found


def _from_table(
    found: list[Grid], options: TableOptions, needed: Sequence[str]
) -> Iterator[LabelledText]:
    """Yield a labelled text for each table row; ``needed`` names the required columns."""
    for header, separator, body in text_tables(found, options, COLUMNS["text"]):
        columns = _columns(header, options, needed)
        for line, cells in body:
            with error_context(f"line {line}"):
                if separator == "\t" and {"\t", "\n"} <= set(cells[columns["text"]]):
                    raise InputError("a stray quotation mark has swallowed rows")
                yield _row({role: cells[n] for role, n in columns.items()})


def _from_json(text: str, options: TableOptions, needed: Sequence[str]) -> Iterator[LabelledText]:
    """Yield a labelled text for each JSON record; ``needed`` names the required fields."""
    records = [record for value in json_rows(text) for record in _records(value)]
    header = Header([list(dict.fromkeys(name for record in records for name in record))])
    columns = _columns(header, options, needed) if records else {}
    for number, record in enumerate(records, 1):
        with error_context(f"record {number}"):
            cells = {role: record.get(header.names[n]) for role, n in columns.items()}
            yield _row(cells, record.get("start"))


def _records(value: Any) -> list[dict[str, Any]]:
    """Convert a JSON value to records: a chABSA document, an object, [text, label] or a text."""
    match value:
        case {"sentences": list(sentences), "header": _}:
            return list(itertools.chain.from_iterable(map(_opinions, sentences)))
        case dict():
            return [value]
        case [str(text), label]:
            return [{"text": text, "label": label}]
        case str(text):
            return [{"text": text}]
    raise InputError(f"expected objects, or [text, label] pairs, and found {value!r:.60}")


def _opinions(sentence: Any) -> list[dict[str, Any]]:
    """Return a record for each opinion of a chABSA sentence.

    Neutral opinions are left out, as Sakaji et al. do, because there are too few.
    """
    try:
        text, opinions = sentence["sentence"], sentence["opinions"]
        return [
            {"text": text, "label": x["polarity"], "target": x["target"], "start": x["from"]}
            for x in opinions
            if x["polarity"] != "neutral"
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"a sentence is not in chABSA's format ({error!r})") from error


def _columns(header: Header, options: TableOptions, needed: Sequence[str]) -> dict[str, int]:
    """Return the column index of each ``needed`` role, and of the target if there is one.

    A target is looked for only beside labels, and not if the user gives ``target=none``.
    """
    roles = set(needed)
    if "label" in needed and options.columns.get("target") != "none":
        roles.add("target")
    found = {
        role: header.find(role, options.columns.get(role), COLUMNS[role]) for role in sorted(roles)
    }
    if found.get("target") == found.get("label"):
        found["target"] = None  # some tables call their label column "target"
    for role in needed:
        if found[role] is None:
            raise header.lack(role, short_list(COLUMNS[role][:3]))
    return {role: column for role, column in found.items() if column is not None}


def _row(cells: Mapping[str, Any], start: Any = None) -> LabelledText:
    """Build a row from its cells. The target is at ``start``, or else where it first occurs."""
    text, target = (_text(cells.get(role)) for role in ("text", "target"))
    labels = _labels(cells.get("label"))
    if not text.strip():
        return LabelledText("", labels)
    if not (target := fold(target).strip()):
        return LabelledText(text, labels)
    start = start if isinstance(start, int) else fold(text).find(target)
    if start < 0 or not fold(text).startswith(target, start):
        raise InputError(
            f"the target {cells['target']!r} is not in its text, or not at its start; if that "
            "column holds none, add --column target=none"
        )
    return LabelledText(text, labels, (start, start + len(target)))


def _labels(cell: Any) -> tuple[str, ...] | None:
    """Return a cell's sorted labels, or None if it is blank. An empty list means "none apply"."""
    parts = map(_text, cell) if isinstance(cell, list) else BETWEEN_LABELS.split(_text(cell))
    names = {re.sub(r"(?<=\d)\.0$", "", fold(part).strip("[]'\" ")) for part in parts} - {""}
    return tuple(sorted(names)) if names or cell in ([], "[]") else None


def _text(cell: Any) -> str:
    """Return a cell as text, which is empty for a missing value such as NaN or #N/A."""
    text = "" if cell is None else str(cell).encode(errors="replace").decode()  # broken emoji
    return "" if NO_VALUE.fullmatch(text.strip().lower()) else text
