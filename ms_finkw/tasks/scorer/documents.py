"""Reading documents with their true keywords, and splitting off a held-out set."""

import functools
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import log, short_list
from ms_finkw.inputs.encoding import as_text
from ms_finkw.inputs.files import (
    check_not_a_pipe,
    files_under,
    read_bytes,
    read_opening,
    stream_lines,
)
from ms_finkw.inputs.grids import fitted_to, parse_delimited
from ms_finkw.inputs.headers import HEAD_ROWS, column_key
from ms_finkw.inputs.records import json_rows
from ms_finkw.inputs.text_columns import TEXT_COLUMNS, TITLE_COLUMNS
from ms_finkw.keywords.headlines import headline_keywords, without_headline
from ms_finkw.tasks.scorer.settings import DocumentSources
from ms_finkw.text.folding import fold
from ms_finkw.training.splits import letters_and_digits

KEYWORD_COLUMNS = ("keywords", "keyword", "tags", "关键词", "关键字")
CSL_PROMPT = "to keywords"
SEPARATORS = re.compile(r"[,，、;；|_]")
JSON_ARRAY = re.compile(r"\s*\[\s*\{")
SPACE_BY_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff])\s|\s(?=[\u4e00-\u9fff])")

HOLD_OUT_ONE_IN = 20


class KeywordedDocument(NamedTuple):
    text: str
    keywords: tuple[str, ...]


def read_keyworded(path: Path) -> Iterator[KeywordedDocument]:
    """Stream JSON Lines such as news2016zh, a table with a header, or CSL's three columns.

    A JSON array is read whole. In news without keywords, the headlines give them.
    """
    head = list(itertools.islice(documents := _documents_in(path), HEAD_ROWS))
    filled = [document for document in head if document.text and document.keywords]
    if 2 * sum(len("".join(x.keywords)) > 1.5 * len(x.text) for x in filled) > len(filled):
        raise InputError(
            f"{path}: its keywords are longer than its texts, such as {filled[0].text[:30]!r}. Are "
            "the two columns swapped?"
        )
    yield from itertools.chain(head, documents)


def _documents_in(path: Path) -> Iterator[KeywordedDocument]:
    check_not_a_pipe(path)
    if JSON_ARRAY.match(read_opening(path)):
        text = as_text(read_bytes(path), path)
        with error_context(path):
            yield from _from_records(enumerate(json_rows(text), 1), "record")
        return
    head = list(itertools.islice(lines := stream_lines(path), HEAD_ROWS))
    if not (filled := [line for line in head if line.strip()]):
        raise InputError(f"{path} is empty")
    lines = itertools.chain(head, lines)
    with error_context(path):
        if filled[0].lstrip().startswith("{"):
            yield from _from_records(_json_lines(lines), "line")
        elif header := _find_header(head):
            yield from _from_table(lines, *header)
        elif (position := _find_csl(head)) is not None:
            yield from _from_csl(lines, position)
        else:
            raise InputError(
                "expected JSON, CSL's tab-separated columns, or a table whose header names a text "
                "and a keywords column, or a text and a title column"
            )


def split_keywords(cell: str) -> list[str]:
    """Split a cell at commas and the like, or else at spaces. In "S&P 500, oil" there are two."""
    parts = SEPARATORS.split(cell)
    if cell.startswith("[") and cell.endswith("]"):  # a list, as pandas writes one
        return [part.strip("[]'\" ") for part in parts]
    if len(parts) == 1:
        return cell.split()
    return [word for part in parts for word in SPACE_BY_CHINESE.split(part)]


def _json_lines(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Yield the number of each line that is not empty, and its value."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                raise InputError(f"line {number} is not a whole JSON object") from error


def _from_records(records: Iterable[tuple[int, Any]], unit: str) -> Iterator[KeywordedDocument]:
    """Yield a document for each numbered record. ``unit`` is what an error calls a record.

    A record may lack a field, but the first records together must have the needed ones.
    """
    head = list(itertools.islice(records := iter(records), HEAD_ROWS))
    names = {column_key(key): None for _, x in head if isinstance(x, dict) for key in x}
    if names and not _has_the_columns(names):
        raise InputError(
            f"needs keywords and a content or text, and has {short_list(names)}; a title may take "
            "the place of the keywords"
        )
    read = _document_reader(names)
    for number, record in itertools.chain(head, records):
        if not isinstance(record, dict):
            raise InputError(f"{unit} {number} is not a whole JSON object")
        try:  # pandas writes NaN for an empty cell, and NaN is not equal to itself
            yield read({column_key(key): x if x == x else None for key, x in record.items()})
        except InputError as error:
            raise InputError(f"{unit} {number} {error}") from error


def _has_the_columns(names: Collection[str]) -> bool:
    """Return whether two of the keywords, the text and the title have a column."""
    kinds = KEYWORD_COLUMNS, TEXT_COLUMNS, TITLE_COLUMNS
    return sum(any(name in names for name in kind) for kind in kinds) >= 2


def _document_reader(names: Collection[str]) -> Callable[[Mapping[str, Any]], KeywordedDocument]:
    """Return the function that reads a record of a file with these columns."""
    if any(name in names for name in KEYWORD_COLUMNS):
        return _document
    _say_once("a file has no keywords, so the terms that a title shares with its text serve")
    return _document_by_headline


_say_once = functools.cache(log.info)


def _find_header(head: list[str]) -> tuple[int, str, list[str]] | None:
    """Return the header's line index, its separator and its column names, or None."""
    for (position, line), separator in itertools.product(enumerate(head), "\t,;|"):
        names = [column_key(cell.strip().strip('"')) for cell in line.split(separator)]
        if _has_the_columns(names):
            return position, separator, names
    return None


def _from_table(
    lines: Iterator[str], position: int, separator: str, names: list[str]
) -> Iterator[KeywordedDocument]:
    """Yield the documents below the header, which is at ``position`` and may be repeated."""
    body = itertools.chain([""] * (position + 1), itertools.islice(lines, position + 1, None))
    read = _document_reader(names)
    for line, row in parse_delimited(body, separator, strict=True):
        if [column_key(cell[:99]) for cell in row] != names:
            yield read(dict(zip(names, fitted_to(len(names), line, row), strict=False)))


def _find_csl(head: list[str]) -> int | None:
    """Return the index of the first row in CSL's format, or None.

    Without CSL's own prompt, most rows must have one of their keywords in their text.
    """
    rows = {position: cells for position, line in enumerate(head) if (cells := _csl_cells(line))}
    if prompted := [position for position in rows if CSL_PROMPT in head[position]]:
        return prompted[0]
    fitting = sum(
        any(len(word) > 1 and word in text for word in split_keywords(keywords))
        for text, keywords in rows.values()
    )
    return min(rows) if 2 * fitting > len(rows) else None


def _from_csl(lines: Iterator[str], position: int) -> Iterator[KeywordedDocument]:
    """Yield the documents of a CSL file, whose first row is at ``position``."""
    for number, line in enumerate(lines, 1):
        if number > position and line.strip():
            if not (cells := _csl_cells(line)):
                raise InputError(f"line {number}: expected a prompt, the text and its keywords")
            words = cells[1].split("_") if "_" in cells[1] else split_keywords(cells[1])
            yield _document({"text": cells[0], "keywords": words})


def _csl_cells(line: str) -> list[str]:
    """Return the text and the keywords of a CSL line, or an empty list for any other line."""
    cells = [cell.strip().strip('"') for cell in line.strip().split("\t")]
    if len(cells) not in (2, 3):
        return []
    if CSL_PROMPT in cells:
        return [*(cell for cell in cells if cell != CSL_PROMPT), ""][:2]
    return cells[-2:]


def _document(record: Mapping[str, Any]) -> KeywordedDocument:
    """Join a record's title and body into one text, and drop its repeated keywords."""
    title, body, words = _fields(record)
    distinct: dict[str, str] = {}
    for word in map(
        _clean_text, words if isinstance(words, list) else split_keywords(_clean_text(words))
    ):
        if word:
            distinct.setdefault(fold(word), word)
    return KeywordedDocument(
        " ".join(filter(None, map(_clean_text, (title, body)))), tuple(distinct.values())
    )


def _document_by_headline(record: Mapping[str, Any]) -> KeywordedDocument:
    """Take a record's keywords from its title. The text is the body alone, to hide them."""
    title, body = map(_clean_text, _fields(record)[:2])
    body = without_headline(body, title)
    return KeywordedDocument(body, tuple(headline_keywords(title, body)))


def _fields(record: Mapping[str, Any]) -> list[Any]:
    """Return a record's title, body and keywords, each "" if it has none."""
    kinds = TITLE_COLUMNS, TEXT_COLUMNS, KEYWORD_COLUMNS
    return [next((record[name] for name in names if record.get(name)), "") for names in kinds]


def _clean_text(value: object) -> str:
    """Return the value as one line, without the broken emoji that scraped JSON can hold."""
    if isinstance(value, list | dict):
        raise InputError("has a list or an object where text belongs")
    return " ".join(str(value).encode(errors="ignore").decode().split())


def check_sources(sources: DocumentSources) -> None:
    """Read the start of each file, so that a wrong one is refused before any long work."""
    dev, room = sources.dev, sources.hold_out
    if dev and not room:
        raise InputError(f"--hold-out 0 would leave {dev} unused")
    for path in (*sources.train, *filter(None, [dev])):
        if next(usable_documents(path), None) is None:
            raise InputError(f"{path}: no row has both a text and keywords")
    if dev and next(itertools.islice(usable_documents(dev), room, None), None):
        log.warning("%s: only its first %d documents are used; see --hold-out", dev, room)


@dataclass
class DocumentSplit:
    """Divides the sources into training and held-out documents, in one pass.

    ``held_out`` and ``digest`` are complete only after ``training`` has ended. Without a dev file,
    one document in 20 is held out, by a hash of its text, until there are enough. No text is both
    held out and trained on, however its copies are punctuated.
    """

    sources: DocumentSources
    held_out: list[KeywordedDocument] = field(default_factory=list)
    digest: str = ""

    def training(self) -> Iterator[KeywordedDocument]:
        """Yield the documents to train on."""
        held: set[str] = set()
        trained: set[str] = set()  # only while a copy of one of them could still be drawn
        for document, is_drawn, is_full in self._draw():
            letters = hash_text(letters_and_digits(document.text))  # the same for every copy
            if is_drawn and letters not in trained:
                held.add(letters)
                self.held_out.append(document)
            elif not is_drawn and letters not in held:
                if not (is_full and trained):
                    trained.add(letters)
                yield document
        if not trained:
            files = short_list(self.sources.train)
            raise InputError(f"{files}: every document is held out, so none can train")

    def _draw(self) -> Iterator[tuple[KeywordedDocument, bool, bool]]:
        """Yield each document, whether it is drawn to be held out, and whether enough are drawn."""
        dev, room, digest = self.sources.dev, self.sources.hold_out, hashlib.sha256()
        drawn = list(itertools.islice(usable_documents(dev), room)) if dev else []
        yield from ((document, True, True) for document in drawn)
        keys = set(map(document_hash, drawn))
        documents = itertools.chain.from_iterable(map(usable_documents, self.sources.train))
        for document in itertools.islice(documents, self.sources.max_documents):
            if (key := document_hash(document)) in keys:
                continue
            is_full = bool(dev) or len(keys) >= room
            if is_drawn := not is_full and key % HOLD_OUT_ONE_IN == 0:
                keys.add(key)
                drawn.append(document)
            else:
                digest.update(_as_bytes(document))
            yield document, is_drawn, is_full
        digest.update(b"\n" + b"".join(map(_as_bytes, drawn)))
        self.digest = digest.hexdigest()


def usable_documents(path: Path) -> Iterator[KeywordedDocument]:
    """Yield the documents of a file or a folder that have a text and keywords.

    Much of news2016zh has no keywords, and an archive has empty files for quiet days.
    """
    files = (x for x in files_under([path]) if x == path or read_opening(x).strip())
    documents = itertools.chain.from_iterable(map(read_keyworded, files))
    return (document for document in documents if document.text and document.keywords)


def document_hash(document: KeywordedDocument) -> int:
    return int.from_bytes(hashlib.sha256(fold(document.text).encode()).digest()[:8], "big")


def _as_bytes(document: KeywordedDocument) -> bytes:
    return ("\t".join((document.text, *document.keywords)) + "\n").encode()
