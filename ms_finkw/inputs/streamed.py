"""A corpus of any size, a paragraph at a time."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.corpus import plain
from ms_finkw.inputs.documents import JSON, PLAIN, Document, as_document, documents_in
from ms_finkw.inputs.files import files_under, stream_lines, unpacked
from ms_finkw.inputs.hints import Hints
from ms_finkw.inputs.records import json_records
from ms_finkw.progress import log

END = ""  # of a document
RECORDS_AT_ONCE = 1000
LONGEST_TITLE = 60


class Title(NamedTuple):
    """Which begins a document."""

    text: str


def stream_paragraphs(paths: Sequence[Path], hints: Hints) -> Iterator[str]:
    return (paragraph for _, paragraph in stream_titled(paths, hints))


def stream_titled(paths: Sequence[Path], hints: Hints) -> Iterator[tuple[str, str]]:
    """Each clean paragraph, however short, under its title, and ``END`` between documents.

    Text and JSON Lines are streamed, and other files are read one at a time. A file that cannot be
    read is an error, or is skipped and named if it is only in a folder.
    """
    for file in files_under(paths):
        title, begun = "", False
        try:
            for line in _lines(file, hints):
                if isinstance(line, Title):
                    yield (title := line.text), END
                elif paragraph := plain(line):
                    begun = True
                    yield title, paragraph
        except InputError as error:
            if file in paths or begun:
                raise
            log.warning("skipped %s", error)


def _lines(path: Path, hints: Hints) -> Iterator[str | Title]:
    suffix = unpacked(path).suffix.lower()
    if suffix in PLAIN:  # whose title is its name and its first line, until a heading comes
        lines = filter(str.strip, stream_lines(path))
        first = next(lines, "")
        yield Title(f"{unpacked(path).stem} {first[:LONGEST_TITLE]}")
        for line in itertools.chain([first], lines):
            if line.startswith("# "):
                yield Title(line := line[2:])
            yield line
    else:
        for titles, paragraphs in _documents(path, hints):
            yield Title(" ".join(titles))
            yield from paragraphs


def _documents(path: Path, hints: Hints) -> Iterator[Document]:
    if unpacked(path).suffix.lower() not in JSON or not _has_a_record_on_each_line(path):
        yield from documents_in(path, hints)
        return
    lines, first = stream_lines(path), 1
    while some := list(itertools.islice(lines, RECORDS_AT_ONCE)):
        text = "".join(some)
        with naming(path):
            records = list(json_records(text, hints, first)) if text.strip() else []
        yield from map(as_document, records)
        first += len(some)


def _has_a_record_on_each_line(path: Path) -> bool:
    """news2016zh has, although it is named .json."""
    try:
        first = next(filter(None, map(str.strip, stream_lines(path))), "")
    except InputError:  # such as one list, on a line too long to stream
        return False
    return first.startswith("{") and first.endswith("}")
