"""Reading a knowledge graph's triples, and finding the sentences that state them."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import log
from ms_finkw.inputs.documents import JSON_SUFFIXES
from ms_finkw.inputs.encoding import as_text
from ms_finkw.inputs.files import (
    check_not_a_pipe,
    files_under,
    read_bytes,
    stream_lines,
    without_gz,
)
from ms_finkw.inputs.grids import parse_delimited
from ms_finkw.inputs.headers import HEAD_ROWS, Header
from ms_finkw.inputs.records import json_rows
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import sentence_spans
from ms_finkw.text.whole_words import WordFinder

TRIPLE_COLUMNS = (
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
    """Yield the triples of tables, JSON files and Neo4j exports.

    Tables are streamed. Neo4j's edges come last, once all its nodes have names.
    """
    names, edges = dict[str, str](), list[tuple[Path, Iterator[list[str]], list[str]]]()
    for path in files_under(paths):
        if without_gz(path).suffix.lower() in JSON_SUFFIXES:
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
                if (
                    len(header) != 3
                    or sum(bool(Header([header]).matching(x)) for x in TRIPLE_COLUMNS) > 1
                ):
                    raise InputError(f"{path}: name its columns head, relation, tail and sentence")
                columns, rows = [0, 1, 2], itertools.chain([header], rows)
            triples = (Triple(*(LINK.sub("", row[n]) for n in columns)) for row in rows)
            yield from (triple for triple in triples if all(triple[:3]))
    for path, rows, kinds in edges:
        yield from _from_edges(path, rows, kinds, names)


def _columns(names: list[str]) -> list[int] | None:
    """Return the indices of head, relation, tail and any sentence, or None if one is missing."""
    found = [Header([names]).matching(keys)[:1] for keys in TRIPLE_COLUMNS]
    return [column for its in found for column in its] if all(found[:3]) else None


def _table(path: Path) -> tuple[list[str], Iterator[list[str]]]:
    """Return a table's header, or else its first row, and an iterator over the rows after it."""
    check_not_a_pipe(path)
    head = list(itertools.islice(lines := stream_lines(path), HEAD_ROWS))
    counts = {mark: sum(mark in line for line in head) for mark in "\t,;|"}
    separator = max(counts, key=counts.__getitem__)
    parsed = parse_delimited(itertools.chain(head, lines), separator, strict=True, multiline=False)

    def rows() -> Iterator[list[str]]:
        """Yield the rows after any title lines, and refuse one of a different width."""
        width = 0
        with error_context(path):
            for line, row in parsed:
                if not width and (sum(map(bool, row)) > 2 or any(map(NEO4J.fullmatch, row))):
                    width = len(row)  # and what came before was a title
                if width and len(row) != width:
                    raise InputError(
                        f"line {line}: {len(row)} cells, and the first row has {width}"
                    )
                if width:
                    yield row

    if not (first := next(body := rows(), None)):
        raise InputError(f"{path}: expected rows of a head, a relation and a tail")
    return first, body


def _from_edges(
    path: Path, rows: Iterator[list[str]], kinds: list[str], names: dict[str, str]
) -> Iterator[Triple]:
    """Yield a triple for each Neo4j edge. ``names`` maps the ids of nodes to their names."""
    places = {kind.partition("(")[0]: n for n, kind in enumerate(kinds)}
    if not places.keys() >= {"END_ID", "TYPE"}:
        raise InputError(f"{path}: Neo4j's edges need :START_ID, :END_ID and :TYPE")
    ends, lost = [(places[x], kinds[places[x]].removeprefix(x)) for x in ("START_ID", "END_ID")], 0
    for row in rows:
        head, tail = (names.get(space + row[column]) for column, space in ends)
        if head and tail:
            yield Triple(head, row[places["TYPE"]], tail)
        else:
            lost += 1
    if lost:
        log.warning("%s: left out %d edges whose nodes are in no file", path, lost)


def _from_json(path: Path) -> Iterator[Triple]:
    """Yield the triples in a JSON file of lists or objects, but not FinRE's "unknown" rows."""
    text = as_text(read_bytes(path), path)
    with error_context(path):
        for number, value in enumerate(json_rows(text), 1):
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


def attach_sentences(
    triples: Iterable[Triple], paragraphs: Iterable[tuple[str, str]]
) -> Iterator[Triple]:
    """Yield the triples that have a sentence, then the others once for each sentence found.

    ``paragraphs`` are (title, text) pairs. A sentence must name both entities, and its title one of
    them. The time grows with the text plus the triples, and not with their product.
    """
    by_pair = defaultdict[tuple[str, str], list[Triple]](list)
    for triple in triples:
        if triple.sentence:
            yield triple
        elif triple not in (known := by_pair[fold(triple.head), fold(triple.tail)]):
            known.append(triple)
    if not by_pair:
        return
    find, count = WordFinder({entity for pair in by_pair for entity in pair}), 0
    in_title = functools.lru_cache(1)(lambda title: {entity for _, entity in find(fold(title))})
    for title, paragraph in paragraphs:
        for start, end in sentence_spans(paragraph) if in_title(title) else ():
            named = set(_outermost(find(fold(paragraph[start:end]))))
            pairs = [(a, b) for a in named & in_title(title) for b in named - {a}]
            for pair in sorted({*pairs, *((b, a) for a, b in pairs)} & by_pair.keys()):
                count += len(by_pair[pair])
                yield from (x._replace(sentence=paragraph[start:end]) for x in by_pair[pair])
    log.info("%d pairs of entities were stated %d times in the text", len(by_pair), count)


def _outermost(found: Iterable[tuple[int, str]]) -> Iterator[str]:
    """Yield the matches that are not inside a longer one: 万科物业 does not name 万科 too."""
    reached = 0
    for start, entity in sorted(found, key=lambda x: (x[0], -len(x[1]))):
        if start + len(entity) > reached:
            reached = start + len(entity)
            yield entity
