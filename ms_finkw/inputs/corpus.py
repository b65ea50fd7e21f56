"""Files of text as clean, distinct paragraphs."""

import html
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.documents import Document, documents_in, markdown
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold

SKIPS_SHOWN = 5
SHORT = 50  # the paper keeps paragraphs longer than this, in characters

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


@dataclass(frozen=True)
class Paragraph:
    text: str
    titles: frozenset[str] = frozenset()  # of the entries that it is in, folded


def read_corpus(
    paths: Sequence[Path], hints: Hints = NO_HINTS, short: int = SHORT
) -> list[Paragraph]:
    """The paragraphs of more than ``short`` characters.

    A file that cannot be read is an error, or skipped and named if it is only in a folder.
    """
    files, skipped, sizes = files_under(paths), dict[Path, str](), Counter[bool]()

    def lines() -> Iterator[Paragraph]:
        for file in files:
            try:
                found = [
                    x for document in documents_in(file, hints) for x in _cleaned(document, short)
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
        whole = [] if list(skipped) == list(paths) else [f"{listed(paths)} holds no text to use"]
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
    """Strings are read as the content of a file would be; paragraphs are taken as they are."""
    if isinstance(texts, pd.DataFrame):
        raise InputError("texts is a whole DataFrame; give the column that holds the text")
    paragraphs: list[Paragraph] = []
    lines: list[Paragraph] = []
    for text in [texts] if isinstance(texts, str) else texts:
        if isinstance(text, Paragraph):
            paragraphs.append(text)
        elif not pd.isna(text):
            lines += (line for part in markdown(str(text), "") for line in _cleaned(part))
    paragraphs += distinct_paragraphs(lines)
    if not paragraphs:
        raise InputError(f"no paragraph of the text is longer than {SHORT} characters")
    return paragraphs


def distinct_paragraphs(lines: Iterable[Paragraph], short: int = SHORT) -> list[Paragraph]:
    """The long ones, once each, with the titles of all their copies."""
    titles: dict[str, set[str]] = {}
    for line in lines:
        if len(line.text) > short:
            titles.setdefault(line.text, set()).update(line.titles)
    shared: dict[frozenset[str], frozenset[str]] = {}
    return [
        Paragraph(text, shared.setdefault(frozenset(names), frozenset(names)))
        for text, names in titles.items()
    ]


def plain(line: str) -> str:
    """``line`` without Markdown, HTML and web addresses."""
    line = URL.sub("", LINK.sub(r"\1", MARKUP.sub("", line)))
    return WIDE.sub(lambda m: chr(ord(m[0]) - 0xFEE0), SPACE.sub(" ", html.unescape(line))).strip()


def _cleaned(document: Document, short: int = SHORT) -> Iterator[Paragraph]:
    # Encyclopedias add a gloss or their own name: 股市_Stock Market, 股市（经济学术语）_百度百科.
    names = [fold(plain(title)) for title in document.titles]
    titles = frozenset({*names, *(GLOSS.split(name)[0].strip() for name in names)} - {""})
    return (Paragraph(plain(x) if len(x) > short else x.strip(), titles) for x in document.lines)
