"""A knowledge graph's triples: tables, FinRE's rows, and Neo4j's import files."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.documents import JSON
from ms_finkw.inputs.files import as_text, files_under, read_bytes, stream_lines, unpacked
from ms_finkw.inputs.headers import HEAD_ROWS, Header
from ms_finkw.inputs.records import json_values
from ms_finkw.progress import log

COLUMNS = (
    ("head", "subject", "头实体", "主体"),
    ("relation", "predicate", "关系", "属性"),
    ("tail", "object", "尾实体", "客体"),
    ("sentence", "text", "句子", "文本"),
)
NEO4J = re.compile(r".*:(ID|START_ID|END_ID|TYPE)(\(.*\))?")
LINK = re.compile("</?a>")  # in CN-DBpedia


class Triple(NamedTuple):
    head: str
    relation: str
    tail: str
    sentence: str = ""  # that states it


def read_triples(paths: Sequence[Path]) -> Iterator[Triple]:
    """Tables are streamed. Neo4j's edges come last, once all its nodes have names."""
    names, edges = dict[str, str](), list[tuple[Path, Iterator[list[str]], list[str]]]()
    for path in files_under(paths):
        if unpacked(path).suffix.lower() in JSON:
            yield from _from_json(path)
            continue
        header, rows = _table(path)
        kinds = [
            found[1] + (found[2] or "") if (found := NEO4J.fullmatch(x)) else x for x in header
        ]
        if any(kind.startswith("START_ID") for kind in kinds):
            edges.append((path, rows, kinds))
        elif ids := [n for n, kind in enumerate(kinds) if re.match(r"ID\b", kind)]:
            if "name" not in header:
                raise InputError(f"{path}: Neo4j's nodes need a column called name")
            space, name = kinds[ids[0]].removeprefix("ID"), header.index("name")
            names.update((space + row[ids[0]], row[name]) for row in rows)
        else:
            if not (columns := _columns(header)):
                if len(header) != 3 or sum(bool(Header([header]).matching(x)) for x in COLUMNS) > 1:
                    raise InputError(f"{path}: name its columns head, relation, tail and sentence")
                columns, rows = [0, 1, 2], itertools.chain([header], rows)
            triples = (Triple(*(LINK.sub("", row[n]) for n in columns)) for row in rows)
            yield from (triple for triple in triples if all(triple[:3]))
    for path, rows, kinds in edges:
        yield from _from_edges(path, rows, kinds, names)


def _columns(names: list[str]) -> list[int] | None:
    found = [Header([names]).matching(keys)[:1] for keys in COLUMNS]
    return [column for its in found for column in its] if all(found[:3]) else None


def _table(path: Path) -> tuple[list[str], Iterator[list[str]]]:
    """Its header, or else its first row; and the rows after that."""
    head = list(itertools.islice(lines := stream_lines(path), HEAD_ROWS))
    counts = {mark: sum(mark in line for line in head) for mark in "\t,;|"}
    separator = max(counts, key=counts.__getitem__)
    reader = csv.reader(
        itertools.chain(head, lines),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,
        strict=True,
    )

    def rows() -> Iterator[list[str]]:
        width = 0
        try:
            for row in ([cell.strip() for cell in cells] for cells in reader):
                if not width and (sum(map(bool, row)) > 2 or any(map(NEO4J.fullmatch, row))):
                    width = len(row)  # and what came before was a title
                if width and any(row):
                    if len(row) != width:
                        raise csv.Error(f"{len(row)} cells, where the first row has {width}")
                    yield row
        except csv.Error as error:
            raise InputError(f"{path}: line {reader.line_num}: {error}") from error

    if not (first := next(body := rows(), None)):
        raise InputError(f"{path}: expected rows of a head, a relation and a tail")
    return first, body


def _from_edges(
    path: Path, rows: Iterator[list[str]], kinds: list[str], names: dict[str, str]
) -> Iterator[Triple]:
    places = {kind.partition("(")[0]: n for n, kind in enumerate(kinds)}
    if not places.keys() >= {"END_ID", "TYPE"}:
        raise InputError(f"{path}: Neo4j's edges need :START_ID, :END_ID and :TYPE")
    ends, lost = [(places[x], kinds[places[x]].removeprefix(x)) for x in ("START_ID", "END_ID")], 0
    for row in rows:
        head, tail = (names.get(space + row[column]) for column, space in ends)
        lost += not (head and tail)
        if head and tail:
            yield Triple(head, row[places["TYPE"]], tail)
    if lost:
        log.warning("%s: left out %d edges whose nodes are in no file", path, lost)


def _from_json(path: Path) -> Iterator[Triple]:
    text = as_text(read_bytes(path), path)
    with naming(path):
        for number, value in enumerate(json_values(text), 1):
            match value:
                case [str(), str(), "unknown", str()]:
                    pass
                case [str(head), str(tail), str(relation), str(sentence)]:  # as FinRE has them
                    if tail not in sentence and relation in sentence:
                        raise InputError(
                            f"record {number}: expected head, tail, relation, sentence"
                        )
                    yield Triple(head, relation, tail, sentence)
                case [str(head), str(relation), str() | int() | float() as tail]:
                    yield Triple(head, relation, str(tail))
                case dict() if columns := _columns(list(value)):
                    cells = list(value.values())
                    yield Triple(*("" if cells[n] is None else str(cells[n]) for n in columns))
                case _:
                    raise InputError(f"record {number} has no head, relation and tail")
