"""A corpus: the text of many files or of a caller, as a stream that can be read again."""

import datetime
import functools
import io
import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list, track_shares
from ms_finkw.common.settings import check_type
from ms_finkw.inputs.documents import TEXT_SUFFIXES, documents_in, sections
from ms_finkw.inputs.files import (
    MAX_FILE_BYTES,
    bytes_read,
    check_not_a_pipe,
    files_under,
    is_pipe,
    without_gz,
)
from ms_finkw.inputs.options import DEFAULT_OPTIONS, Calendar, TableOptions
from ms_finkw.inputs.paragraphs import Paragraph, distinct_paragraphs, paragraphs_of, strip_markup
from ms_finkw.inputs.publication import day_of
from ms_finkw.inputs.records import Document, frame_records

SHARD_CHARACTERS = 8_000_000  # enough text to find its phrases in, and little enough for memory
PER_DOCUMENT = 12  # characters that a document counts for besides its own, for its memory
MAX_IN_MEMORY = 500_000_000  # characters, for the jobs that do not stream
SKIPS_SHOWN = 5

DOCUMENT_END = ""  # marks the boundary between documents in a stream of paragraphs
LONGEST_TITLE = 60


@dataclass(frozen=True)
class Corpus:
    """The documents in some files, or those that are ``given`` in memory.

    An unreadable file is an error if it is named in ``paths``. In a folder, it is skipped.
    """

    paths: Sequence[Path] = ()
    options: TableOptions = DEFAULT_OPTIONS
    given: Callable[[bool], Iterable[Document]] | None = None  # takes whether times are wanted
    before: tuple[datetime.date, Calendar] | None = None  # keeps only the documents of earlier days
    skipped: dict[Path, str] = field(default_factory=dict)  # the reason for each file, so far
    _reported: set[Path] = field(default_factory=set)

    @classmethod
    def of_files(cls, paths: Sequence[Path], options: TableOptions = DEFAULT_OPTIONS) -> "Corpus":
        """Return the corpus in files and folders. If one is a pipe, all are read into memory."""
        corpus = cls(paths, options)
        if not any(map(is_pipe, corpus.files)):
            return corpus
        documents = list(corpus.documents(dated=True))
        return replace(corpus, given=lambda _: documents)

    @classmethod
    def of(cls, texts: "Texts", options: TableOptions = DEFAULT_OPTIONS) -> "Corpus":
        """Return a caller's texts as a corpus. Strings are read as files would be."""
        if isinstance(texts, Corpus):
            return texts
        if isinstance(texts, pd.DataFrame):
            return cls(given=lambda x: frame_records(texts, options, x))
        if not isinstance(texts, Path):
            check_type("texts", texts, Iterable[str])
        items = [texts] if isinstance(texts, str | Path) else list(texts)
        if items and all(isinstance(item, Path) for item in items):
            return cls.of_files(list(map(Path, items)), options)
        if wrong := [item for item in items if not pd.api.types.is_scalar(item)]:
            raise InputError(f"texts must be a list of texts, and holds {wrong[0]!r:.60}")
        files = (io.StringIO(str(item), newline="") for item in items if not pd.isna(item))
        documents = [section for lines in files for section in sections(lines, "")]
        return cls(given=lambda _: documents)

    @functools.cached_property
    def files(self) -> list[Path]:
        """The files that are still to be read from disk."""
        return [] if self.given else files_under(self.paths)

    @property
    def name(self) -> str:
        """What a message calls the corpus."""
        return short_list(self.paths) or "the text"

    @property
    def extent(self) -> str:
        """What a message calls the text that was searched."""
        return f"the text from before {self.before[0]}" if self.before else "the corpus"

    def documents(
        self, dated: bool = False, files: Sequence[Path] | None = None
    ) -> Iterator[Document]:
        """Yield the documents that hold any text, of all the files or of some."""
        return (document for document, _ in self._with_files(dated, files))

    def shards(
        self, dated: bool = False, files: Sequence[Path] | None = None
    ) -> Iterator[tuple[list[Document], float]]:
        """Yield the documents in shards, each with the share of the corpus that is read by then."""
        shard, size = list[Document](), 0
        for document, file in self._with_files(dated, files):
            if size > SHARD_CHARACTERS:
                yield shard, self.share_read(file) if file else 0
                shard, size = [], 0
            shard.append(document)
            size += len(document.title) + len(document.text) + PER_DOCUMENT
        if shard:
            yield shard, self.share_read(file) if file else 1.0

    def share_read(self, file: Path) -> float:
        """Return the share of the corpus's bytes up to the place that is being read in ``file``."""
        return (self._offsets[file] + bytes_read(file)) / max(self._offsets[None], 1)

    def paragraphs(self, short: int = 0) -> list[Paragraph]:
        """Read into memory all the distinct paragraphs of over ``short`` characters."""
        too_much = InputError(
            f"{self.name} is more text than this job can hold in memory, which is "
            f"{MAX_FILE_BYTES // 2**20} MiB a file and {MAX_IN_MEMORY:,} characters in all. "
            "`expand --method blend` and `mentions` take any size"
        )
        if any(file.stat().st_size > MAX_FILE_BYTES for file in self.files):
            raise too_much

        def documents() -> Iterator[Document]:
            size = 0
            for document in self.documents():
                if (size := size + len(document.text)) > MAX_IN_MEMORY:
                    raise too_much
                yield document

        found = distinct_paragraphs(documents(), short)
        self.report(len(found), f"paragraph of over {short} characters" if short else "text to use")
        log.info("corpus: %d distinct paragraphs", len(found))
        return found

    def report(self, found: int, what: str = "text to use") -> None:
        """After a pass, raise if nothing was ``found``, or else name the newly skipped files."""
        if not found:
            is_said = self.paths and list(self.skipped) == list(self.paths)
            whole = [] if is_said else [f"{self.name} holds no {what}"]
            raise InputError("; ".join([*whole, *list(self.skipped.values())[:SKIPS_SHOWN]]))
        reasons = [reason for file, reason in self.skipped.items() if file not in self._reported]
        self._reported.update(self.skipped)
        for number, reason in enumerate(reasons):
            log.log(
                logging.WARNING if number < SKIPS_SHOWN else logging.DEBUG, "skipped %s", reason
            )
        if len(reasons) > SKIPS_SHOWN:
            log.warning("skipped %d files in all; `finkw inspect` names each", len(reasons))

    def _with_files(
        self, dated: bool, files: Sequence[Path] | None
    ) -> Iterator[tuple[Document, Path | None]]:
        """Yield each document that is wanted, with its file."""
        dated |= self.before is not None
        if self.given:
            yield from ((x, None) for x in self.given(dated) if x.has_text and self._is_wanted(x))
        for file in self.files if files is None else files:
            count = 0
            try:
                for document in documents_in(file, self.options, dated):
                    if document.has_text:
                        count += 1
                        if self._is_wanted(document):
                            yield document, file
                if not count:
                    self.skipped[file] = f"{file}: it has no text"
            except InputError as error:
                if file in self.paths:
                    raise
                self.skipped[file] = f"the rest of {error}" if count else str(error)

    def _is_wanted(self, document: Document) -> bool:
        if not self.before:
            return True
        day, calendar = self.before
        return document.time is not None and day_of(document.time, calendar) < day

    @functools.cached_property
    def _offsets(self) -> dict[Path | None, int]:
        """The bytes in the files before each file, and under None those in all."""
        sizes = itertools.accumulate((file.stat().st_size for file in self.files), initial=0)
        return dict(zip([*self.files, None], sizes, strict=True))


Texts: TypeAlias = Corpus | pd.DataFrame | Path | Iterable[Path] | Iterable[str]


def stream_paragraphs(paths: Sequence[Path], options: TableOptions) -> Iterator[str]:
    """Yield the text of each paragraph in the files, without its titles."""
    return (paragraph for _, paragraph in stream_titled(paths, options))


def stream_titled(paths: Sequence[Path], options: TableOptions) -> Iterator[tuple[str, str]]:
    """Yield (title, clean paragraph) pairs to train on, with ``DOCUMENT_END`` between documents.

    A fault in the middle of a file is an error even in a folder, so that every epoch is whole.
    """
    for file in files_under(paths):
        check_not_a_pipe(file)
        has_begun, is_text = False, without_gz(file).suffix.lower() in TEXT_SUFFIXES
        try:
            for document in documents_in(file, options):
                heading = "" if document.is_record else strip_markup(document.title)
                # Until a heading comes, a text file's title is its name and its first line.
                first = (
                    [document.text.lstrip()[:LONGEST_TITLE].partition("\n")[0]] if is_text else []
                )
                title = document.title or " ".join([*document.names, *first])
                yield title, DOCUMENT_END
                for paragraph in filter(None, [heading, *paragraphs_of(document)]):
                    has_begun = True
                    yield title, paragraph
        except InputError as error:
            if file in paths or has_begun:
                raise
            log.warning("skipped %s", error)


def text_by_day(corpus: Corpus, calendar: Calendar) -> pd.DataFrame:
    """Count each day's ``documents`` and ``characters``. Those without a date are under NaT."""
    documents, characters = Counter[datetime.date | None](), Counter[datetime.date | None]()
    for shard in track_shares(corpus.shards(dated=True), "reading dates"):
        for title, text, time, _ in shard:
            documents[day := day_of(time, calendar) if time else None] += 1
            characters[day] += len(title) + len(text)
    corpus.report(len(documents))
    table = pd.DataFrame(
        {"documents": list(documents.values()), "characters": list(characters.values())}
    )
    return table.set_axis(pd.DatetimeIndex(list(documents), name="date").as_unit("ns")).sort_index()
