"""jieba, with words that must stay whole."""

import copy
import functools
import itertools
import re
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from ms_finkw.text.folding import fold, word_pattern

with warnings.catch_warnings():  # jieba uses pkg_resources and invalid escapes
    warnings.simplefilter("ignore")
    import jieba

# jieba is quadratic in a run without punctuation, so a longer one is cut.
PIECE = re.compile(r".{1,1000}(?:[\s,。;!?、]|\Z)|.{1000}", re.DOTALL)


class Word(NamedTuple):
    text: str  # folded
    start: int
    end: int


class Segmenter:
    """Cuts text into words, never through one of ``whole``."""

    def __init__(self, whole: Iterable[str] = ()) -> None:
        words = sorted({fold(word) for word in whole}, key=lambda word: (-len(word), word))
        self._jieba = copy.copy(_dictionary())
        if words:
            self._jieba.FREQ = dict(self._jieba.FREQ)
        for word in reversed(words):
            self._jieba.add_word(word)
        self._whole = [(word, word_pattern(word)) for word in words]

    def __call__(self, text: str) -> list[Word]:
        """Every character is in exactly one word; spaces and punctuation are words too."""
        text = fold(text)
        pieces = (word for piece in PIECE.findall(text) for word in self._jieba.cut(piece))
        cuts = {0, *itertools.accumulate(map(len, pieces))}
        self._mend(text, cuts)
        return [Word(text[a:b], a, b) for a, b in itertools.pairwise(sorted(cuts))]

    def _mend(self, text: str, cuts: set[int]) -> None:
        """Move the cuts that jieba made inside a whole word, as it does in S&P 500 and M2/GDP."""
        taken: set[int] = set()
        for word, pattern in self._whole:
            for match in pattern.finditer(text):
                start, end = match.span()
                inside = cuts.intersection(range(start + 1, end))
                # Two characters often meet by chance: 扩大|盘子 does not contain 大盘.
                chance = len(word) == 2 and not word[0].isascii() and not {start, end} <= cuts
                if chance or not taken.isdisjoint(range(start, end)):
                    continue
                taken.update(range(start, end))
                if inside:  # otherwise it is a word already, or part of one, as 经济 in 经济学
                    cuts -= inside
                    cuts |= {start, end}


def dictionary_count(word: str) -> int:
    """How often jieba's general corpus has the folded ``word``."""
    return int(_dictionary().FREQ.get(word, 0))


def dictionary_share(word: str) -> float:
    return dictionary_count(word) / int(_dictionary().total)


@functools.cache
def _dictionary() -> jieba.Tokenizer:
    """jieba's own dictionary, folded. Built here, since jieba would cache it in the shared /tmp."""
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    for word, count in list(tokenizer.FREQ.items()):
        if count and word != word.lower():
            tokenizer.add_word(word.lower(), count)
    return tokenizer
