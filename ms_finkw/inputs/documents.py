"""Any file of text as titled documents, by its suffix."""

import email
import email.policy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs import grids
from ms_finkw.inputs.files import (
    MAX_FILE_BYTES,
    as_text,
    lines_of,
    read_bytes,
    read_text,
    unpacked,
)
from ms_finkw.inputs.hints import Hints
from ms_finkw.inputs.html_page import page_text
from ms_finkw.inputs.pdf_text import pdf_paragraphs
from ms_finkw.inputs.records import Record, json_records, table_records
from ms_finkw.text.sentences import ends_sentence, rejoined

PLAIN = ("", ".txt", ".text", ".md", ".markdown")
PAGES = (".html", ".htm", ".shtml", ".mhtml", ".mht")
JSON = (".jsonl", ".ndjson", ".json")
MAX_PAGE_BYTES = 32 * 2**20
PIECE = 20  # characters: the most that a link's text is likely to have


class Document(NamedTuple):
    titles: Iterable[str]
    lines: Iterable[str]


def documents_in(path: Path, hints: Hints) -> list[Document]:
    name, suffix = unpacked(path).stem, unpacked(path).suffix.lower()
    if suffix in PLAIN:
        return list(markdown(read_text(path), name))
    if suffix in PAGES:
        raw = read_bytes(path, MAX_PAGE_BYTES)
        titles, lines = page_text(
            as_text(_first_page(raw) if suffix.startswith(".mht") else raw, path)
        )
        return [Document([name, *titles], lines)]
    if suffix == ".pdf":
        raw = read_bytes(path)
        with naming(path):
            return [Document([name], list(pdf_paragraphs(raw)))]
    if suffix == ".json":  # which may be all on one line
        records = json_records(as_text(read_bytes(path, grids.MAX_BYTES), path), hints)
    elif suffix in JSON:
        records = json_records(read_text(path), hints)
    elif suffix in grids.SUFFIXES:
        records = table_records(grids.read_grids(path, hints.sheets, MAX_FILE_BYTES), hints)
    else:
        raise InputError(f"{path}: not text, Markdown, JSON, a table, HTML or PDF")
    with naming(path):
        return list(map(as_document, records))


def markdown(text: str, name: str) -> Iterator[Document]:
    """A line is a paragraph, and a ``# heading`` starts a document."""
    titles, lines = [name], list[str]()
    for line in lines_of(text):
        if line.startswith("# "):
            yield Document(titles, lines)
            titles, lines = [name, line[2:]], []
        else:
            lines.append(line)
    yield Document(titles, lines)


def as_document(record: Record) -> Document:
    """Scrapers break the line at each link, so a short piece within a sentence is put back."""
    title, text = record
    if "</p>" in text:
        return Document([title], page_text(text)[1])
    paragraphs: list[list[str]] = [[""]]
    for line in map(str.strip, lines_of(text)):
        last = paragraphs[-1][-1]
        if line and last and not ends_sentence(last) and min(len(last), len(line)) <= PIECE:
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return Document([title], list(map(rejoined, paragraphs)))


def _first_page(archive: bytes) -> bytes:
    """Of a page saved as a single file, which is in the form of an email."""
    parts = email.message_from_bytes(archive, policy=email.policy.default).walk()
    pages = (
        part.get_payload(decode=True) for part in parts if part.get_content_subtype() == "html"
    )
    return next((page for page in pages if isinstance(page, bytes)), b"")
