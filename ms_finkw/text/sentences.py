"""Finding the boundaries of sentences and paragraphs."""

import re
from collections.abc import Iterable, Iterator, Sequence

SENTENCE_END = re.compile("[。！？!?；;]")
SENTENCE = re.compile(r"[^。！？!?\s][^。！？!?\n]*[。！？!?]*[”’」』）]*")
QUOTE_REACH = 60  # characters on each side of the word
LONGEST_PIECE = 1000  # characters in which a sentence must end, or the text is cut elsewhere
PAUSE = re.compile(r"[，,、：\s]")

# In hard-wrapped text, a line is full if its width is within these shares of the usual one.
FULL_LINE = 0.85, 1.15
HEADING_WIDTH = 0.6  # a narrower line that ends no sentence is a heading
WRAP_WIDTHS = range(24, 240)  # a Chinese character counts as two
MIN_OPEN_SHARE = 0.2  # of the lines, which are full and do not end a sentence
FULL_STOP = re.compile("[。.][”’」』）)]*$")
OPENS_A_PARAGRAPH = re.compile(r"\s{2}|[\t\u3000|]|([-*+]|#+)\s")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each sentence. A semicolon does not end a sentence."""
    return (sentence.span() for sentence in SENTENCE.finditer(text))


def sentence_around(text: str, start: int, end: int) -> str:
    """Return the sentence around ``text[start:end]``, with … where it had to be shortened."""
    left, right = max(start - QUOTE_REACH, 0), min(end + QUOTE_REACH, len(text))
    before = list(SENTENCE_END.finditer(text, left, start))
    after = SENTENCE_END.search(text, end, right)
    opening = "…" if left and not before else ""
    closing = "…" if right < len(text) and not after else ""
    sentence = text[before[-1].end() if before else left : after.end() if after else right]
    return opening + sentence.strip() + closing


def ends_sentence(line: str) -> bool:
    return line.rstrip("”’」』）)\"' ").endswith(tuple("。！？!?…."))


def join_lines(lines: Iterable[str]) -> str:
    """Join the lines of a wrapped paragraph, with a space only between Latin words."""
    return re.sub("(?<=[!-~])\n(?=[A-Za-z])", " ", "\n".join(lines)).replace("\n", "")


def cut_at_sentences(text: str, size: int) -> Iterator[str]:
    """Cut the text into pieces of whole sentences, each of at least ``size`` characters.

    The last piece may have as few as a third of that, and a shorter text is left whole. A sentence
    that never ends is cut at a pause, or anywhere.
    """
    start, last = 0, len(text) - size // 3
    while (earliest := start + size - 1) < last:
        latest = min(earliest + LONGEST_PIECE, last)
        if not (mark := SENTENCE_END.search(text, earliest, latest)) and latest == last:
            break
        mark = mark or PAUSE.search(text, earliest, latest)
        yield text[start : (start := mark.end() if mark else latest)]
    yield text[start:]


def unwrapped(lines: Sequence[str]) -> Sequence[str]:
    """Join the lines of hard-wrapped text into paragraphs, and leave other lines as they are.

    Text is wrapped if many lines stop in mid-sentence at one width, and runs of those mostly lead
    to a full stop, often on a shorter line. A list of posts is not like that.
    """
    if len(lines) < 2 or len(filled := [line.rstrip() for line in lines if line.strip()]) < 2:
        return lines
    widths = [len(line.encode("gb18030", "replace")) for line in filled]
    if (usual := sorted(widths)[int(0.85 * len(widths))]) not in WRAP_WIDTHS:
        return lines
    full = [FULL_LINE[0] <= width / usual <= FULL_LINE[1] for width in widths]
    ends = list(map(ends_sentence, filled))
    is_open = [is_full and not ended for is_full, ended in zip(full, ends, strict=True)]
    after_runs = [n for n in range(1, len(filled)) if is_open[n - 1] and not is_open[n]]
    if (
        sum(is_open) < MIN_OPEN_SHARE * len(filled)
        or sum(bool(FULL_STOP.search(filled[n])) for n in after_runs) < 0.6 * len(after_runs)
        or sum(not full[n] for n in after_runs) <= len(after_runs) / 4
    ):
        return lines

    paragraphs: list[list[str]] = []
    shapes, goes_on, has_ended = zip(widths, ends, strict=True), False, False
    for line in lines:
        if not line.strip():  # which may also be a page break, in the middle of a sentence
            goes_on &= not has_ended
            continue
        if not goes_on or (has_ended and OPENS_A_PARAGRAPH.match(line)):
            paragraphs.append([])
        paragraphs[-1].append(line.strip())
        width, has_ended = next(shapes)
        goes_on = width >= usual * (FULL_LINE[0] if has_ended else HEADING_WIDTH)
    return list(map(join_lines, paragraphs))
