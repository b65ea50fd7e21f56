"""jieba's words of one text."""

import functools
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold

with warnings.catch_warnings():  # jieba uses pkg_resources and invalid escapes
    warnings.simplefilter("ignore")
    import jieba

# jieba is quadratic in a run without punctuation, so a longer one is cut.
PIECE = re.compile(r".{1,1000}(?:[\s,。;!?、]|\Z)|.{1000}", re.DOTALL)


class Word(NamedTuple):
    text: str  # folded
    start: int
    end: int


def segment(text: str) -> list[Word]:
    """Every character is in exactly one word; spaces and punctuation are words too."""
    words = list(cut(fold(text)))
    cuts = itertools.pairwise(itertools.accumulate(map(len, words), initial=0))
    return [Word(word, *span) for word, span in zip(words, cuts, strict=True)]


def cut(folded: str) -> Iterator[str]:
    return itertools.chain.from_iterable(map(_tokenizer().cut, PIECE.findall(folded)))


def parts_of_speech(text: str) -> Iterator[tuple[str, str]]:
    """Each folded word and jieba's tag for it, such as n, vn or eng."""
    for piece in PIECE.findall(fold(text)):
        yield from ((pair.word, pair.flag) for pair in _tagger().cut(piece))


@functools.cache
def _tagger() -> "jieba.posseg.POSTokenizer":
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba.posseg  # which takes half a second

    return jieba.posseg.POSTokenizer(_tokenizer())


@functools.cache
def _tokenizer() -> jieba.Tokenizer:
    """Built here, since jieba would cache its own in the shared /tmp."""
    tokenizer, (counts, _, total) = jieba.Tokenizer(), dictionary()
    prefixes = (word[:end] for word in counts for end in range(1, len(word)))
    tokenizer.FREQ, tokenizer.total = dict.fromkeys(prefixes, 0) | counts, total
    tokenizer.initialized = True
    return tokenizer
