"""Reading the documents in one file, of any size and of any of the formats for text."""

import email
import email.policy
import functools
import io
import itertools
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.inputs.encoding import as_text
from ms_finkw.inputs.files import (
    MAX_FILE_BYTES,
    read_bytes,
    read_first_line,
    stream_lines,
    without_gz,
)
from ms_finkw.inputs.grids import (
    MAX_TABLE_BYTES,
    TABLE_SUFFIXES,
    check_unpacked,
    opening,
    stream_grids,
)
from ms_finkw.inputs.headers import HEAD_ROWS
from ms_finkw.inputs.html_page import page_text
from ms_finkw.inputs.options import TableOptions
from ms_finkw.inputs.pdf_text import pdf_paragraphs
from ms_finkw.inputs.publication import Time, date_within
from ms_finkw.inputs.records import Document, json_records, table_records
from ms_finkw.inputs.text_tables import is_dated_table

TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown")
PAGE_SUFFIXES = (".html", ".htm", ".shtml", ".mhtml", ".mht")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_PAGE_BYTES = 32 * 2**20
LONGEST_SECTION = 1_000_000  # characters; a text file that goes on begins another document
RECORDS_AT_ONCE = 1000


def documents_in(path: Path, options: TableOptions, dated: bool = False) -> Iterator[Document]:
    """Yield the documents in a file, as they are needed. Its suffix decides how it is read.

    With ``dated``, each has the time in its record, or else the date in the file's name.
    """
    name, suffix = without_gz(path).stem, without_gz(path).suffix.lower()
    time = date_within(without_gz(path).name) if dated else None
    with error_context(path):
        if suffix in TEXT_SUFFIXES:
            head = list(itertools.islice(lines := stream_lines(path), HEAD_ROWS))
            if not (dated and suffix == ".txt" and path.is_file() and is_dated_table(head)):
                yield from sections(itertools.chain(head, lines), name, time)
                return
        if suffix in (*TABLE_SUFFIXES, ".txt"):
            yield from table_records(stream_grids(path, options.sheets), options, dated, time)
        elif suffix in JSON_SUFFIXES:
            yield from json_records(functools.partial(_json_chunks, path), options, dated, time)
        elif suffix in PAGE_SUFFIXES:
            raw = read_bytes(path, MAX_PAGE_BYTES)
            page = _first_page(raw) if suffix.startswith(".mht") else raw
            titles, paragraphs = page_text(as_text(page, path))
            yield Document("", "\n".join(paragraphs), time, (name, *titles))
        elif suffix == ".pdf":
            yield Document("", "\n".join(pdf_paragraphs(read_bytes(path))), time, (name,))
        elif suffix == ".docx":
            yield Document("", "\n".join(_word_paragraphs(path)), time, (name,))
        else:
            raise InputError("not text, Markdown, JSON, a table, HTML, PDF or .docx")


def sections(lines: Iterable[str], name: str, time: Time = None) -> Iterator[Document]:
    """Yield the text before the first ``# heading``, and then that under each heading.

    The lines keep their line ends.
    """
    heading, part, size = "", list[str](), 0
    for line in lines:
        is_heading = line.startswith("# ")
        if is_heading or size > LONGEST_SECTION:
            yield Document(heading, "".join(part), time, (name,))
            part, size = [], 0
        if is_heading:
            heading = line[2:].rstrip()
        else:
            part.append(line)
            size += len(line)
    yield Document(heading, "".join(part), time, (name,))


def _json_chunks(path: Path) -> Iterator[tuple[int, str]]:
    """Yield a JSON file's text in chunks of whole records, each with its first line number."""
    if not _has_a_record_on_each_line(path):  # then it may be all on one line
        limit = MAX_TABLE_BYTES if without_gz(path).suffix.lower() == ".json" else MAX_FILE_BYTES
        yield 1, as_text(read_bytes(path, limit), path)
        return
    lines, first = stream_lines(path), 1
    while some := list(itertools.islice(lines, RECORDS_AT_ONCE)):
        yield first, "".join(some)
        first += len(some)


def _has_a_record_on_each_line(path: Path) -> bool:
    """Return whether a file is JSON Lines. Some are named .json, as in the news2016zh corpus."""
    first = read_first_line(path)
    return first.startswith("{") and first.endswith("}")


def _word_paragraphs(path: Path) -> list[str]:
    """Return the paragraphs of a Word document, with those in its tables."""
    import docx

    content = io.BytesIO(read_bytes(path))
    with opening(path, "a Word document"):
        check_unpacked(zipfile.ZipFile(content))
        return [x.text for x in docx.Document(content).element.body.xpath(".//w:p")]


def _first_page(archive: bytes) -> bytes:
    """Return the first HTML page in an MHTML archive, which has the format of an email."""
    parts = email.message_from_bytes(archive, policy=email.policy.default).walk()
    pages = (
        part.get_payload(decode=True) for part in parts if part.get_content_subtype() == "html"
    )
    return next((page for page in pages if isinstance(page, bytes)), b"")
