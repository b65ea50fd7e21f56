"""Text and Markdown files as distinct paragraphs."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.files import files_under, lines_of, read_text
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold, narrow

SUFFIXES = ("", ".txt", ".text", ".md", ".markdown")
SHORT = 50  # the paper keeps paragraphs longer than this, in characters

# Each repeat is bounded, so that a line full of brackets takes linear time.
LINK = re.compile(r"\[([^\[\]]{0,200})\]\([^()]{0,1000}\)")
MARKUP = re.compile(
    r"""!\[[^\[\]]{0,200}\]\([^()]{0,1000}\)       # an image
    | </?(?a:[A-Za-z][\w-]{0,20}(\s[\w-]{1,20}=[^<>]{0,500})?)\s?/?>   # a tag
    | \[\^?\d{1,3}\]                               # a footnote mark
    | \*\* | `
    | ^\s*([-*+>]|\#{2,6})\s                       # a bullet, quote or subheading""",
    re.VERBOSE,
)
URL = re.compile(
    r"https?://[!-~]+|(?<![\w.@-])[\w.@-]{1,80}\.(?:com|cn|net|org)\b(?:/[!-~]*)?", re.ASCII
)
SPACE = re.compile(r"[\s\x00-\x1f\u200b\ufeff]+")


@dataclass(frozen=True)
class Paragraph:
    text: str
    titles: frozenset[str] = frozenset()  # of the entries that it is in, folded


def read_corpus(paths: Sequence[Path]) -> list[Paragraph]:
    """A line is a paragraph. An entry is titled by its file's name and by its ``# heading``."""
    skipped: list[str] = []

    def lines() -> Iterator[Paragraph]:
        for file in files_under(paths):
            if file.suffix.lower() not in SUFFIXES:
                skipped.append(f"{file} (not .txt or .md)")
                continue
            try:
                yield from _titled_lines(read_text(file), file.stem)
            except InputError as error:
                if file in paths:  # named by the user, not merely found in a folder
                    raise
                skipped.append(str(error))

    paragraphs = distinct_paragraphs(lines())
    note = f"skipped {listed(skipped, 5)}" if skipped else ""
    if not paragraphs:
        problem = f"{listed(paths)}: no paragraph is longer than {SHORT} characters"
        raise InputError(f"{problem}; {note}" if note else problem)
    if note:
        log.warning(note)
    log.info("corpus: %d distinct paragraphs over %d characters", len(paragraphs), SHORT)
    return paragraphs


def as_paragraphs(texts: Iterable[str | Paragraph]) -> list[Paragraph]:
    """Strings are read as the content of a file would be; paragraphs are taken as they are."""
    if isinstance(texts, pd.DataFrame):
        raise InputError("texts is a whole DataFrame; give the column that holds the text")
    paragraphs: list[Paragraph] = []
    lines: list[Paragraph] = []
    for text in [texts] if isinstance(texts, str) else texts:
        if isinstance(text, Paragraph):
            paragraphs.append(text)
        elif not pd.isna(text):
            lines += _titled_lines(str(text), "")
    paragraphs += distinct_paragraphs(lines)
    if not paragraphs:
        raise InputError(f"no paragraph of the text is longer than {SHORT} characters")
    return paragraphs


def distinct_paragraphs(lines: Iterable[Paragraph]) -> list[Paragraph]:
    """The long ones, once each, with the titles of all their copies."""
    titles: dict[str, set[str]] = {}
    for line in lines:
        if len(line.text) > SHORT:
            titles.setdefault(line.text, set()).update(line.titles)
    shared: dict[frozenset[str], frozenset[str]] = {}
    return [
        Paragraph(text, shared.setdefault(frozenset(names), frozenset(names)))
        for text, names in titles.items()
    ]


def plain(line: str) -> str:
    """``line`` without Markdown, HTML and web addresses."""
    line = URL.sub("", LINK.sub(r"\1", MARKUP.sub("", line)))
    return narrow(SPACE.sub(" ", html.unescape(line))).strip()


def _titled_lines(text: str, file_stem: str) -> Iterator[Paragraph]:
    # Encyclopedias add a gloss or their own name: 股市_Stock Market, 股市_百度百科.
    file_titles = frozenset({fold(file_stem), fold(file_stem).partition("_")[0].strip()} - {""})
    titles = file_titles
    for line in lines_of(text):
        if line.startswith("# "):
            titles = file_titles | {fold(plain(line[2:]))}
        else:
            yield Paragraph(plain(line), titles)
