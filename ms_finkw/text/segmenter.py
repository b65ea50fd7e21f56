"""Word segmentation of one text with jieba."""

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

# jieba's time is quadratic in the length of a run without punctuation, so long runs are cut.
PIECE = re.compile(r".{1,1000}(?:[\s,。;!?、]|\Z)|.{1000}", re.DOTALL)


class Word(NamedTuple):
    text: str  # folded
    start: int
    end: int


def segment(text: str) -> list[Word]:
    """Split text into words, spaces and punctuation. Every character is in exactly one of them."""
    words = list(cut(fold(text)))
    cuts = itertools.pairwise(itertools.accumulate(map(len, words), initial=0))
    return [Word(word, *span) for word, span in zip(words, cuts, strict=True)]


def cut(folded: str) -> Iterator[str]:
    """Yield jieba's words for a text that is already folded."""
    return itertools.chain.from_iterable(map(_tokenizer().cut, PIECE.findall(folded)))


def parts_of_speech(text: str) -> Iterator[tuple[str, str]]:
    """Yield each folded word with jieba's tag for it, such as n, vn or eng."""
    for piece in PIECE.findall(fold(text)):
        yield from ((pair.word, pair.flag) for pair in _tagger().cut(piece))


@functools.cache
def _tagger() -> "jieba.posseg.POSTokenizer":
    """Return jieba's part-of-speech tagger, which is imported only when needed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba.posseg  # which takes half a second

    return jieba.posseg.POSTokenizer(_tokenizer())


@functools.cache
def _tokenizer() -> jieba.Tokenizer:
    """Build jieba's tokenizer in memory, since jieba would cache its own in the shared /tmp."""
    tokenizer, (counts, _, total) = jieba.Tokenizer(), dictionary()
    prefixes = (word[:end] for word in counts for end in range(1, len(word)))
    tokenizer.FREQ, tokenizer.total = dict.fromkeys(prefixes, 0) | counts, total
    tokenizer.initialized = True
    return tokenizer
