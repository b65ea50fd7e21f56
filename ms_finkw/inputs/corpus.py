"""Reading text files as clean paragraphs, all at once or as a stream."""

import email
import email.policy
import html
import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import log, short_list
from ms_finkw.common.settings import check_type
from ms_finkw.inputs.files import (
    MAX_FILE_BYTES,
    as_text,
    files_under,
    lines_of,
    read_bytes,
    read_text,
    stream_lines,
    without_gz,
)
from ms_finkw.inputs.grids import MAX_TABLE_BYTES, TABLE_SUFFIXES, read_grids
from ms_finkw.inputs.html_page import page_text
from ms_finkw.inputs.options import DEFAULT_OPTIONS, TableOptions
from ms_finkw.inputs.pdf_text import pdf_paragraphs
from ms_finkw.inputs.records import TitledText, json_records, table_records
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import ends_sentence, join_lines

TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown")
PAGE_SUFFIXES = (".html", ".htm", ".shtml", ".mhtml", ".mht")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_PAGE_BYTES = 32 * 2**20
MAX_LINK_TEXT = 20  # characters: the most that a link's text is likely to have

SKIPS_SHOWN = 5
SHORT_PARAGRAPH = 50  # the paper keeps paragraphs longer than this, in characters

# Each repeat is bounded, so that a line full of brackets takes linear time.
LINK = re.compile(r"\[([^\[\]]{0,200})\]\([^()]{0,1000}\)")
MARKUP = re.compile(
    r"""!\[[^\[\]]{0,200}\]\([^()]{0,1000}\)       # an image
    | </?(?a:[A-Za-z][\w-]{0,20}(\s[\w-]{1,20}=[^<>]{0,500})?)\s?/?>   # a tag
    | \[\^?\d{1,3}(-\d+)?\]                        # a footnote mark
    | \*\* | `
    | ^\s*([-*+>]|\#{2,6})\s                       # a bullet, quote or subheading""",
    re.VERBOSE,
)
URL = re.compile(
    r"(?:https?://|www\.)[!-+\--~]+|(?<![\w.-])[\w.-]{1,80}@[\w.-]{1,80}\.[a-z]{2,3}\b", re.ASCII
)
GLOSS = re.compile(r"_|\(| - | \| ")
WIDE = re.compile("[０-９Ａ-Ｚａ-ｚ％＆＋－．／＝＄＃＠＊]")  # Chinese punctuation stays
SPACE = re.compile(r"[\s\x00-\x1f\u200b\ufeff]+")

DOCUMENT_END = ""  # marks the boundary between documents in a stream of paragraphs
RECORDS_AT_ONCE = 1000
LONGEST_TITLE = 60


class Document(NamedTuple):
    titles: Sequence[str]
    lines: Iterable[str]  # can be read only once, and only before the next document
    heading: str = ""  # the Markdown heading that it begins with


def documents_in(path: Path, options: TableOptions, stream: bool = False) -> Iterator[Document]:
    """Yield the documents in a file of text. The file's suffix decides how it is read.

    With ``stream``, text and JSON Lines may have any size, and are read as they are needed.
    """
    name, suffix = without_gz(path).stem, without_gz(path).suffix.lower()
    with error_context(path):
        if suffix in TEXT_SUFFIXES:
            yield from markdown_documents(
                stream_lines(path) if stream else lines_of(read_text(path)), name
            )
        elif suffix in PAGE_SUFFIXES:
            raw = read_bytes(path, MAX_PAGE_BYTES)
            titles, lines = page_text(
                as_text(_first_page(raw) if suffix.startswith(".mht") else raw, path)
            )
            yield Document([name, *titles], lines)
        elif suffix == ".pdf":
            yield Document([name], list(pdf_paragraphs(read_bytes(path))))
        elif suffix in JSON_SUFFIXES:
            for line, text in _json_chunks(path, stream):
                yield from map(as_document, json_records(text, options, line))
        elif suffix in TABLE_SUFFIXES:
            grids = read_grids(path, options.sheets, MAX_FILE_BYTES)
            yield from map(as_document, table_records(grids, options))
        else:
            raise InputError("not text, Markdown, JSON, a table, HTML or PDF")


def markdown_documents(lines: Iterable[str], name: str) -> Iterator[Document]:
    """Yield the text before the first ``# heading``, and then that under each heading."""
    counter = itertools.count(1)
    section = 0, ""

    def section_of(line: str) -> tuple[int, str]:
        """Return the number and title of the line's section; a "# " line starts a new one."""
        nonlocal section
        section = (next(counter), line[2:]) if line.startswith("# ") else section
        return section

    for (_, heading), its_lines in itertools.groupby(itertools.chain([""], lines), section_of):
        yield Document([name], itertools.islice(its_lines, 1, None), heading)


def _json_chunks(path: Path, stream: bool) -> Iterator[tuple[int, str]]:
    """Yield a JSON file's text in chunks of whole records, each with its first line number."""
    if stream and _has_a_record_on_each_line(path):
        lines, first = stream_lines(path), 1
        while some := list(itertools.islice(lines, RECORDS_AT_ONCE)):
            if (text := "".join(some)).strip():
                yield first, text
            first += len(some)
    elif without_gz(path).suffix.lower() == ".json":  # which may be all on one line
        yield 1, as_text(read_bytes(path, MAX_TABLE_BYTES), path)
    else:
        yield 1, read_text(path)


def as_document(record: TitledText) -> Document:
    """Turn a record into a document, and rejoin sentences that a scraper broke at each link."""
    title, text = record
    if "</p>" in text:
        return Document([title], page_text(text)[1])
    paragraphs: list[list[str]] = [[""]]
    for line in map(str.strip, lines_of(text)):
        last = paragraphs[-1][-1]
        if line and last and not ends_sentence(last) and min(len(last), len(line)) <= MAX_LINK_TEXT:
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return Document([title], list(map(join_lines, paragraphs)))


def _first_page(archive: bytes) -> bytes:
    """Return the first HTML page in an MHTML archive, which has the format of an email."""
    parts = email.message_from_bytes(archive, policy=email.policy.default).walk()
    pages = (
        part.get_payload(decode=True) for part in parts if part.get_content_subtype() == "html"
    )
    return next((page for page in pages if isinstance(page, bytes)), b"")


@dataclass(frozen=True)
class Paragraph:
    text: str
    titles: frozenset[str] = frozenset()  # of the entries that it is in, folded


def read_corpus(
    paths: Sequence[Path], options: TableOptions = DEFAULT_OPTIONS, short: int = SHORT_PARAGRAPH
) -> list[Paragraph]:
    """Return the distinct paragraphs in ``paths`` that have more than ``short`` characters.

    An unreadable file is an error if it is named in ``paths``. In a folder, it is skipped with a
    warning.
    """
    files, skipped, sizes = files_under(paths), dict[Path, str](), Counter[bool]()

    def lines() -> Iterator[Paragraph]:
        """Yield the cleaned lines of all files, and record the files that give no paragraph."""
        for file in files:
            try:
                found = [
                    x for document in documents_in(file, options) for x in _cleaned(document, short)
                ]
            except InputError as error:
                if file in paths:
                    raise
                skipped[file] = str(error)
                continue
            sizes.update(len(line.text) > short for line in found if line.text)
            if not any(len(line.text) > short for line in found):
                skipped[file] = f"{file}: no paragraph is longer than {short} characters"
            yield from found

    paragraphs = distinct_paragraphs(lines(), short)
    if not paragraphs:
        whole = (
            [] if list(skipped) == list(paths) else [f"{short_list(paths)} holds no text to use"]
        )
        raise InputError("; ".join([*whole, *list(skipped.values())[:SKIPS_SHOWN]]))
    for number, reason in enumerate(skipped.values()):
        log.log(logging.WARNING if number < SKIPS_SHOWN else logging.DEBUG, "skipped %s", reason)
    if len(skipped) > SKIPS_SHOWN:
        log.warning("skipped %d files in all; `finkw inspect` names each", len(skipped))
    log.info(
        "corpus: %d paragraphs from %d files; left out %d repeats and %d of up to %d characters",
        *(len(paragraphs), len(files) - len(skipped)),
        *(sizes[True] - len(paragraphs), sizes[False], short),
    )
    return paragraphs


def as_paragraphs(texts: Iterable[str | Paragraph]) -> list[Paragraph]:
    """Return a caller's texts as paragraphs. Strings are split and cleaned as a file would be."""
    check_type("texts", texts, Iterable[str])
    if isinstance(texts, pd.DataFrame):
        raise InputError("texts is a whole DataFrame; give the column that holds the text")
    paragraphs: list[Paragraph] = []
    lines: list[Paragraph] = []
    for text in [texts] if isinstance(texts, str) else texts:
        if isinstance(text, Paragraph):
            paragraphs.append(text)
        elif not pd.api.types.is_scalar(text):
            raise InputError(f"texts must be a list of texts, and holds {text!r:.60}")
        elif not pd.isna(text):
            lines += (
                line
                for part in markdown_documents(lines_of(str(text)), "")
                for line in _cleaned(part)
            )
    paragraphs += distinct_paragraphs(lines)
    if not paragraphs:
        raise InputError(f"no paragraph of the text is longer than {SHORT_PARAGRAPH} characters")
    return paragraphs


def distinct_paragraphs(
    lines: Iterable[Paragraph], short: int = SHORT_PARAGRAPH
) -> list[Paragraph]:
    """Return each paragraph longer than ``short`` once, with the titles of all its copies."""
    titles: dict[str, set[str]] = {}
    for line in lines:
        if len(line.text) > short:
            titles.setdefault(line.text, set()).update(line.titles)
    shared: dict[frozenset[str], frozenset[str]] = {}
    return [
        Paragraph(text, shared.setdefault(frozenset(names), frozenset(names)))
        for text, names in titles.items()
    ]


def strip_markup(line: str) -> str:
    """Return ``line`` without Markdown, HTML and web addresses."""
    line = URL.sub("", LINK.sub(r"\1", MARKUP.sub("", line)))
    return WIDE.sub(lambda m: chr(ord(m[0]) - 0xFEE0), SPACE.sub(" ", html.unescape(line))).strip()


def _cleaned(document: Document, short: int = SHORT_PARAGRAPH) -> Iterator[Paragraph]:
    """Yield each line with the document's titles, and strip markup from the long lines."""
    # Encyclopedias add a gloss or their own name: 股市_Stock Market, 股市（经济学术语）_百度百科.
    names = [fold(strip_markup(title)) for title in (*document.titles, document.heading)]
    titles = frozenset({*names, *(GLOSS.split(name)[0].strip() for name in names)} - {""})
    return (
        Paragraph(strip_markup(x) if len(x) > short else x.strip(), titles) for x in document.lines
    )


def stream_paragraphs(paths: Sequence[Path], options: TableOptions) -> Iterator[str]:
    """Yield the text of each paragraph in the files, without its titles."""
    return (paragraph for _, paragraph in stream_titled(paths, options))


def stream_titled(paths: Sequence[Path], options: TableOptions) -> Iterator[tuple[str, str]]:
    """Yield (title, clean paragraph) pairs of any length, with ``DOCUMENT_END`` between documents.

    Text and JSON Lines are streamed, and other files are read one at a time. An unreadable file is
    an error if it is named in ``paths``. In a folder, it is skipped with a warning.
    """
    for file in files_under(paths):
        has_begun, is_text = False, without_gz(file).suffix.lower() in TEXT_SUFFIXES
        try:
            for titles, lines, heading in documents_in(file, options, stream=True):
                first = next(lines := filter(str.strip, lines), "")
                # Until a heading comes, a text file's title is its name and its first line.
                title = heading or " ".join([*titles, first[:LONGEST_TITLE]] if is_text else titles)
                yield title, DOCUMENT_END
                for paragraph in filter(
                    None, map(strip_markup, itertools.chain([heading, first], lines))
                ):
                    has_begun = True
                    yield title, paragraph
        except InputError as error:
            if file in paths or has_begun:
                raise
            log.warning("skipped %s", error)


def _has_a_record_on_each_line(path: Path) -> bool:
    """Return whether a file is JSON Lines. Some are named .json, as in the news2016zh corpus."""
    try:
        first = next(filter(None, map(str.strip, stream_lines(path))), "")
    except InputError:  # such as one list, on a line too long to stream
        return False
    return first.startswith("{") and first.endswith("}")
