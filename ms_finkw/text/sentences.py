"""Finding the boundaries of sentences."""

import re
from collections.abc import Iterable, Iterator

SENTENCE_END = re.compile("[。！？!?；;]")
SENTENCE = re.compile(r"[^。！？!?\s][^。！？!?\n]*[。！？!?]*[”’」』）]*")
QUOTE_REACH = 60  # characters on each side of the word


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

    The last piece may have as few as a third of that, and a shorter text is left whole.
    """
    start = 0
    while end := SENTENCE_END.search(text, start + size - 1, len(text) - size // 3):
        yield text[start : end.end()]
        start = end.end()
    yield text[start:]
