"""Texts with labels: users' tables and JSON, chABSA, Economy Watchers, and [text, label] lists."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs import grids
from ms_finkw.inputs.documents import JSON
from ms_finkw.inputs.files import as_text, files_under, read_bytes, read_lines, unpacked
from ms_finkw.inputs.headers import Header
from ms_finkw.inputs.hints import Hints
from ms_finkw.inputs.records import TEXT_COLUMNS, json_values, text_tables
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold

# The Japanese names are those of the Economy Watchers survey: its present, and its outlook.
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


class Labelled(NamedTuple):
    text: str
    labels: tuple[str, ...] | None = None  # folded; None where none were given
    target: tuple[int, int] | None = None  # its start and end in the text


def read_labelled(paths: Sequence[Path], hints: Hints) -> list[Labelled]:
    """The rows that have a text and are labelled. A path may be a folder."""
    rows = []
    for path in files_under(paths):
        found = read_rows(path, hints, needed=("text", "label"))
        rows += (usable := [row for row in found if row.text and row.labels is not None])
        if len(usable) < len(found):
            log.warning(
                "%s: left out %d rows without a text or a label", path, len(found) - len(usable)
            )
    if not rows:
        raise InputError(f"{listed(paths)}: no row has both a text and a label")
    if len({row.target is None for row in rows}) > 1:
        raise InputError(f"{listed(paths)}: some rows have a target, and others have none")
    return rows


def read_rows(path: Path, hints: Hints, needed: Sequence[str] = ("text",)) -> list[Labelled]:
    """Every row. Unless labels are ``needed``, a file that is no table has a text on each line."""
    suffix = unpacked(path).suffix.lower()
    if suffix not in JSON + grids.SUFFIXES and len(needed) == 1:
        return list(map(Labelled, read_lines(path)))
    if suffix in JSON:
        rows = _from_json(as_text(read_bytes(path, grids.MAX_BYTES), path), hints, needed)
    else:
        rows = _from_table(grids.read_grids(path, hints.sheets), hints, needed)
    with naming(path):
        if not (found := list(rows)):
            raise InputError("it has no rows")
    return found


def _from_table(found: list[grids.Grid], hints: Hints, needed: Sequence[str]) -> Iterator[Labelled]:
    for header, separator, body in text_tables(found, hints, COLUMNS["text"]):
        columns = _columns(header, hints, needed)
        for line, cells in body:
            with naming(f"line {line}"):
                if separator == "\t" and {"\t", "\n"} <= set(cells[columns["text"]]):
                    raise InputError("a stray quotation mark has swallowed rows")
                yield _row({role: cells[n] for role, n in columns.items()})


def _from_json(text: str, hints: Hints, needed: Sequence[str]) -> Iterator[Labelled]:
    records = [record for value in json_values(text) for record in _records(value)]
    header = Header([list(dict.fromkeys(name for record in records for name in record))])
    columns = _columns(header, hints, needed) if records else {}
    for number, record in enumerate(records, 1):
        with naming(f"record {number}"):
            cells = {role: record.get(header.names[n]) for role, n in columns.items()}
            yield _row(cells, record.get("start"))


def _records(value: Any) -> list[dict[str, Any]]:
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
    """chABSA's. The paper leaves out the neutral ones, as too few."""
    try:
        text, opinions = sentence["sentence"], sentence["opinions"]
        return [
            {"text": text, "label": x["polarity"], "target": x["target"], "start": x["from"]}
            for x in opinions
            if x["polarity"] != "neutral"
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"a sentence is not as chABSA has them ({error!r})") from error


def _columns(header: Header, hints: Hints, needed: Sequence[str]) -> dict[str, int]:
    """Labelled rows may have targets too, unless the user says that they have none."""
    roles = {*needed, *["target"] * ("label" in needed and hints.columns.get("target") != "none")}
    found = {
        role: header.find(role, hints.columns.get(role), COLUMNS[role]) for role in sorted(roles)
    }
    if found.get("target") == found.get("label"):
        found["target"] = None  # as some call their labels
    for role in needed:
        if found[role] is None:
            raise header.lack(role, listed(COLUMNS[role][:3]))
    return {role: column for role, column in found.items() if column is not None}


def _row(cells: Mapping[str, Any], start: Any = None) -> Labelled:
    text, target = (_text(cells.get(role)) for role in ("text", "target"))
    labels = _labels(cells.get("label"))
    if not text.strip():
        return Labelled("", labels)
    if not (target := fold(target).strip()):
        return Labelled(text, labels)
    start = start if isinstance(start, int) else fold(text).find(target)
    if start < 0 or not fold(text).startswith(target, start):
        raise InputError(
            f"the target {cells['target']!r} is not in its text, or not at its start; if that "
            "column holds none, add --column target=none"
        )
    return Labelled(text, labels, (start, start + len(target)))


def _labels(cell: Any) -> tuple[str, ...] | None:
    """An empty JSON list says that no label applies."""
    parts = map(_text, cell) if isinstance(cell, list) else BETWEEN_LABELS.split(_text(cell))
    names = {re.sub(r"(?<=\d)\.0$", "", fold(part).strip("[]'\" ")) for part in parts} - {""}
    return tuple(sorted(names)) if names or cell in ([], "[]") else None


def _text(cell: Any) -> str:
    text = "" if cell is None else str(cell).encode(errors="replace").decode()  # half an emoji
    return "" if NO_VALUE.fullmatch(text.strip().lower()) else text
