"""A corpus of any size, a paragraph at a time."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.corpus import plain
from ms_finkw.inputs.documents import JSON, PLAIN, as_document, documents_in
from ms_finkw.inputs.files import files_under, stream_lines, unpacked
from ms_finkw.inputs.hints import Hints
from ms_finkw.inputs.records import json_records
from ms_finkw.progress import log

END = ""  # of a document
RECORDS_AT_ONCE = 1000


def stream_paragraphs(paths: Sequence[Path], hints: Hints) -> Iterator[str]:
    """Each clean paragraph, however short, with ``END`` after each document.

    Text and JSON Lines are streamed, and other files are read one at a time. A file that cannot be
    read is an error, or is skipped and named if it is only in a folder.
    """
    for file in files_under(paths):
        begun = False
        try:
            for line in _lines(file, hints):
                if line is None:
                    yield END
                elif paragraph := plain(line):
                    begun = True
                    yield paragraph
        except InputError as error:
            if file in paths or begun:
                raise
            log.warning("skipped %s", error)
        yield END


def _lines(path: Path, hints: Hints) -> Iterator[str | None]:
    """With None between documents."""
    suffix = unpacked(path).suffix.lower()
    if suffix in PLAIN:
        for line in stream_lines(path):
            yield from (None, line[2:]) if line.startswith("# ") else (line,)
    elif suffix in JSON and _has_a_record_on_each_line(path):
        lines, first = stream_lines(path), 1
        while some := list(itertools.islice(lines, RECORDS_AT_ONCE)):
            text = "".join(some)
            with naming(path):
                records = list(json_records(text, hints, first)) if text.strip() else []
            yield from (x for record in records for x in (*as_document(record).lines, None))
            first += len(some)
    else:
        yield from (x for document in documents_in(path, hints) for x in (*document.lines, None))


def _has_a_record_on_each_line(path: Path) -> bool:
    """news2016zh has, although it is named .json."""
    try:
        first = next(filter(None, map(str.strip, stream_lines(path))), "")
    except InputError:  # such as one list, on a line too long to stream
        return False
    return first.startswith("{") and first.endswith("}")
