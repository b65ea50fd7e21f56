"""Finding many words in a text at once, and removing the cuts that jieba made through them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import ahocorasick
import numpy as np
from scipy import sparse

from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold

UNBROKEN = re.compile("[a-z]{2}|[0-9]{2}")


class WordFinder:
    """A reusable search for a fixed list of words (Aho-Corasick).

    A word is not found inside a Latin word or a number, as ST is in best.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys(map(fold, words)))
        self._automaton = ahocorasick.Automaton()
        for number, word in enumerate(self.words):
            self._automaton.add_word(word, number)
        self._automaton.make_automaton()

    def __call__(self, folded: str) -> Iterator[tuple[int, str]]:
        """Yield the start and the word of each match."""
        for last, number in self._matches(folded):
            if _stands_whole(word := self.words[number], folded, last):
                yield last + 1 - len(word), word

    def is_in(self, text: str) -> bool:
        """Return whether the text contains any of the words."""
        return any(self(fold(text)))

    def in_each(self, texts: Sequence[str]) -> sparse.csr_array:
        """Return a matrix [words, texts] that is true where a folded text contains a word."""
        joined = "\n".join(texts)
        found = np.fromiter(itertools.chain.from_iterable(self._matches(joined)), np.int64)
        lasts, numbers = found[::2], found[1::2]
        kept = np.array([not (x[0].isascii() or x[-1].isascii()) for x in self.words], bool)[
            numbers
        ]
        pairs = zip(numbers[~kept].tolist(), lasts[~kept].tolist(), strict=True)
        kept[~kept] = [_stands_whole(self.words[n], joined, last) for n, last in pairs]
        ends = (np.fromiter(map(len, texts), np.int64) + 1).cumsum()
        places = numbers[kept], np.searchsorted(ends, lasts[kept], "right")
        return sparse.csr_array((np.ones(kept.sum(), bool), places), (len(self.words), len(texts)))

    def _matches(self, folded: str) -> Iterable[tuple[int, int]]:
        """Return the last offset and the word's number for each match, whole or not."""
        return self._automaton.iter(folded) if len(self._automaton) else ()


def _stands_whole(word: str, folded: str, last: int) -> bool:
    """Return whether the match that ends at offset ``last`` cuts no Latin word or number."""
    before = last - len(word)
    return not (before >= 0 and UNBROKEN.match(folded, before)) and not UNBROKEN.match(folded, last)


def find_all(folded: str, words: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the offset and the word for each occurrence of ``words`` in the folded text."""
    return WordFinder(words)(folded)


def occurrences(word: str, folded: str) -> list[int]:
    """Return the start of each occurrence of ``word`` in the folded text."""
    return [start for start, _ in find_all(folded, [word])]


def texts_containing(texts: Sequence[str], words: Sequence[str]) -> sparse.csr_array:
    """Return ``WordFinder.in_each`` with a row for each of ``words``, even if two fold alike."""
    finder = WordFinder(words)
    rows = {word: row for row, word in enumerate(finder.words)}
    return finder.in_each(texts)[np.array([rows[fold(word)] for word in words], int)]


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
