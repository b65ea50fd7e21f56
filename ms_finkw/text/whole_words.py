"""Finding many words in a text at once, and removing the cuts that jieba made through them."""

import re
from collections.abc import Iterable, Iterator, Sequence

import ahocorasick
import numpy as np

from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold

UNBROKEN = re.compile("[a-z]{2}|[0-9]{2}")


class WordFinder:
    """A reusable search for a fixed set of words (Aho-Corasick)."""

    def __init__(self, words: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for word in map(fold, words):
            self._automaton.add_word(word, word)
        self._automaton.make_automaton()

    def __call__(self, folded: str) -> Iterator[tuple[int, str]]:
        """Yield each match's start and word, but not inside Latin words or numbers (ST in best)."""
        for last, word in self._automaton.iter(folded) if len(self._automaton) else ():
            start = last + 1 - len(word)
            cuts_left = start and UNBROKEN.match(folded, start - 1)
            if not cuts_left and not UNBROKEN.match(folded, last):
                yield start, word

    def is_in(self, text: str) -> bool:
        """Return whether the text contains any of the words."""
        return any(self(fold(text)))


def find_all(folded: str, words: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the offset and the word for each occurrence of ``words`` in the folded text."""
    return WordFinder(words)(folded)


def occurrences(word: str, folded: str) -> list[int]:
    """Return the start of each occurrence of ``word`` in the folded text."""
    return [start for start, _ in find_all(folded, [word])]


def texts_containing(words: Sequence[str], parts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield (index, part) for each of ``parts`` that occurs in one of the folded ``words``."""
    found = list(find_all("\n".join(words), parts))
    ends = np.cumsum([len(word) + 1 for word in words])
    indices = np.searchsorted(ends, [start for start, _ in found], "right").tolist()
    return zip(indices, (part for _, part in found), strict=True)


def keep_whole(folded: str, cuts: np.ndarray, words: Iterable[str]) -> np.ndarray:
    """Return ``cuts`` without those inside ``words``. Where two words overlap, the longer wins.

    jieba's ``add_word`` is not enough: it still splits S&P 500.
    """
    marks = np.zeros(len(folded) + 1, np.uint8)
    marks[cuts] = 1
    is_cut, taken = bytearray(marks), bytearray(len(folded))

    def splits_a_known_word(place: int) -> bool:
        """Return whether the segmented word around this offset is in the dictionary."""
        word = folded[is_cut.rfind(1, 0, place + 1) : is_cut.find(1, place)]
        return dictionary().count(word) > 0

    for start, word in sorted(find_all(folded, words), key=lambda found: -len(found[1])):
        end = start + len(word)
        if 1 in taken[start:end]:
            continue
        # A match may be part of a longer word (经济 in 经济学). And two characters often meet by
        # chance: 扩大|盘子 does not contain 大盘.
        doubtful = 1 not in is_cut[start + 1 : end] or (len(word) == 2 and not word[0].isascii())
        if doubtful and (splits_a_known_word(start) or splits_a_known_word(end)):
            continue
        taken[start:end] = b"\1" * len(word)
        is_cut[start : end + 1] = b"\1" + bytes(len(word) - 1) + b"\1"
    return np.flatnonzero(np.frombuffer(is_cut, np.uint8))
