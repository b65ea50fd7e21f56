"""Rebuilding paragraphs from the lines of a PDF."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import numpy as np
from rich.cells import cell_len

from ms_finkw.common.errors import InputError
from ms_finkw.text.sentences import ends_sentence, join_lines

MAX_PAGES = 5000
EDGE_LINES = 2  # at the top and bottom of a page, which may be a running head or page number
PAGE_NUMBER = re.compile(r"[-—\s第共页/#]+|page # of #", re.IGNORECASE)
# Some fonts give 金 as the radical ⾦.
RADICALS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}


def pdf_paragraphs(raw: bytes) -> Iterator[str]:
    """Yield a PDF's paragraphs, split at half-empty lines and short lines that end a sentence."""
    lines = _without_running_heads(_pages(raw))
    if not lines:
        raise InputError("it has no text; a scanned PDF needs OCR first")
    full, paragraph = np.percentile(list(map(cell_len, lines)), 80), []
    for line in lines:
        paragraph.append(line)
        if cell_len(line) < full * (0.95 if ends_sentence(line) else 0.5):
            yield join_lines(paragraph)
            paragraph = []
    yield join_lines(paragraph)


def _pages(raw: bytes) -> list[list[str]]:
    """Return the non-empty lines of text on each page of a PDF."""
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(raw)
        if len(document) > MAX_PAGES:
            raise InputError(f"it has more than the limit of {MAX_PAGES:,} pages")
        texts = (page.get_textpage().get_text_bounded().translate(RADICALS) for page in document)
        return [list(filter(None, map(str.strip, text.splitlines()))) for text in texts]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"not a PDF that can be opened ({error})") from error


def _without_running_heads(pages: list[list[str]]) -> list[str]:
    """Return the lines of all pages, without page numbers and repeated headers and footers."""

    def edges(page: list[str]) -> dict[int, str]:
        """Return a page's first and last few lines by position, with each number as "#"."""
        places = range(len(page))
        return {
            n: re.sub(r"\d+", "#", page[n]) for n in (*places[:EDGE_LINES], *places[-EDGE_LINES:])
        }

    counts, lines = Counter(line for page in pages for line in set(edges(page).values())), []
    for page in pages:
        running = {
            n
            for n, line in edges(page).items()
            if counts[line] > max(len(pages) / 2, 1) or PAGE_NUMBER.fullmatch(line)
        }
        lines += [line for n, line in enumerate(page) if n not in running]
    return lines
