"""Finding many words in a text at once, and mending the cuts that jieba made through them."""

import re
from collections.abc import Iterable, Iterator, Sequence

import ahocorasick
import numpy as np

from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold

UNBROKEN = re.compile("[a-z]{2}|[0-9]{2}")


class WordFinder:
    """For the same words in many texts."""

    def __init__(self, words: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for word in map(fold, words):
            self._automaton.add_word(word, word)
        self._automaton.make_automaton()

    def __call__(self, folded: str) -> Iterator[tuple[int, str]]:
        """Each start and folded word, but not inside a Latin word or a number (ST in "best")."""
        for last, word in self._automaton.iter(folded) if len(self._automaton) else ():
            start = last + 1 - len(word)
            cuts_left = start and UNBROKEN.match(folded, start - 1)
            if not cuts_left and not UNBROKEN.match(folded, last):
                yield start, word

    def is_in(self, text: str) -> bool:
        return any(self(fold(text)))


def find_all(folded: str, words: Iterable[str]) -> Iterator[tuple[int, str]]:
    return WordFinder(words)(folded)


def occurrences(word: str, folded: str) -> list[int]:
    return [start for start, _ in find_all(folded, [word])]


def texts_containing(words: Sequence[str], parts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The index of each of the folded ``words`` that contains one of ``parts``, and that part."""
    found = list(find_all("\n".join(words), parts))
    ends = np.cumsum([len(word) + 1 for word in words])
    indices = np.searchsorted(ends, [start for start, _ in found], "right").tolist()
    return zip(indices, (part for _, part in found), strict=True)


def keep_whole(folded: str, cuts: np.ndarray, words: Iterable[str]) -> np.ndarray:
    """``cuts``, without those inside ``words``: jieba splits S&P 500 even after ``add_word``.

    Where two overlap, the longer wins.
    """
    marks = np.zeros(len(folded) + 1, np.uint8)
    marks[cuts] = 1
    is_cut, taken = bytearray(marks), bytearray(len(folded))

    def splits_a_known_word(place: int) -> bool:
        word = folded[is_cut.rfind(1, 0, place + 1) : is_cut.find(1, place)]
        return dictionary().count(word) > 0

    for start, word in sorted(find_all(folded, words), key=lambda found: -len(found[1])):
        end = start + len(word)
        if 1 in taken[start:end]:
            continue
        # Inside one word it is a part, as 经济 in 经济学. And two characters often meet by chance:
        # 扩大|盘子 does not contain 大盘.
        doubtful = 1 not in is_cut[start + 1 : end] or (len(word) == 2 and not word[0].isascii())
        if doubtful and (splits_a_known_word(start) or splits_a_known_word(end)):
            continue
        taken[start:end] = b"\1" * len(word)
        is_cut[start : end + 1] = b"\1" + bytes(len(word) - 1) + b"\1"
    return np.flatnonzero(np.frombuffer(is_cut, np.uint8))
