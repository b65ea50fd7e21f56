"""Turning a document's text into clean paragraphs."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ms_finkw.inputs.files import lines_of
from ms_finkw.inputs.html_page import page_text
from ms_finkw.inputs.records import Document
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import cut_at_sentences, ends_sentence, join_lines, unwrapped

MAX_LINK_TEXT = 20  # characters: the most that a link's text is likely to have
LONG_PARAGRAPH = 2000  # characters, from which a paragraph is cut at its next sentence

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
SPACE = re.compile(r"[\s\x00-\x1f\u200b\ud800-\udfff\ufeff]+")

MAY_HAVE_MARKUP = re.compile(r"[<\[*`&@#/]|www\.")  # a quick test, which most text fails


class Paragraph(NamedTuple):
    text: str
    titles: frozenset[str] = frozenset()  # of the entries that it is in, folded


def distinct_paragraphs(documents: Iterable[Document], short: int = 0) -> list[Paragraph]:
    """Return each paragraph of over ``short`` characters once, with all its copies' titles."""
    found: dict[str, Paragraph] = {}
    for document in documents:
        titles = _entry_titles(document)
        only_title = [strip_markup(document.title)] if document.is_record else []
        for paragraph in paragraphs_of(document) or only_title:
            for text in cut_at_sentences(paragraph, LONG_PARAGRAPH):
                if first := found.get(text):
                    found[text] = first._replace(titles=first.titles | titles)
                elif len(text) > short:
                    found[text] = Paragraph(text, titles)
    return list(found.values())


def paragraphs_of(document: Document) -> list[str]:
    """Return the paragraphs of the document's text, each on one line and without markup."""
    if document.is_record and "</p>" in document.text:
        lines: Sequence[str] = page_text(document.text)[1]
    elif len(lines := unwrapped(lines_of(document.text))) > 1 and document.is_record:
        lines = _joined_at_links(lines)
    return list(filter(None, map(strip_markup, lines)))


def strip_markup(line: str) -> str:
    """Return ``line`` without Markdown, HTML and web addresses."""
    if MAY_HAVE_MARKUP.search(line) or line.lstrip().startswith(("-", "+", ">")):
        line = html.unescape(URL.sub("", LINK.sub(r"\1", MARKUP.sub("", line))))
    return WIDE.sub(lambda m: chr(ord(m[0]) - 0xFEE0), SPACE.sub(" ", line)).strip()


def _joined_at_links(lines: Iterable[str]) -> list[str]:
    """Join the pieces of the sentences that a scraper broke at each link."""
    paragraphs: list[list[str]] = [[""]]
    for line in map(str.strip, lines):
        last = paragraphs[-1][-1]
        if line and last and not ends_sentence(last) and min(len(last), len(line)) <= MAX_LINK_TEXT:
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return list(map(join_lines, paragraphs))


def _entry_titles(document: Document) -> frozenset[str]:
    """Return the folded titles under which the document is a seed's entry."""
    # Encyclopedias add a gloss or their own name: 股市_Stock Market, 股市（经济学术语）_百度百科.
    names = [fold(strip_markup(title)) for title in (*document.names, document.title) if title]
    return frozenset({*names, *(GLOSS.split(name)[0].strip() for name in names)} - {""})
