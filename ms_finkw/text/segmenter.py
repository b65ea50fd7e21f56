"""Word segmentation of one text. rjieba gives jieba's cuts, ten times as quickly."""

import functools
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.folding import fold

# Where jieba ends a Latin word or a number and rjieba would go on: f|-35, 1.6|t, 600000|.sh.
JIEBA_STOPS = re.compile(r"[a-z0-9](?:\.\d+%?|(?=[-._]))")
LATIN_LETTER = re.compile("[a-z]")
# The tagger's time is quadratic in the length of a run without punctuation, so long runs are cut.
PIECE = re.compile(r".{1,1000}(?:[\s,。;!?、]|\Z)|.{1000}", re.DOTALL)


class Word(NamedTuple):
    text: str  # folded
    start: int
    end: int


def segment(text: str) -> list[Word]:
    """Split text into words, spaces and punctuation. Every character is in exactly one of them."""
    words = cut(fold(text))
    cuts = itertools.pairwise(itertools.accumulate(map(len, words), initial=0))
    return [Word(word, *span) for word, span in zip(words, cuts, strict=True)]


def cut(folded: str) -> list[str]:
    """Return jieba's words for a text that is already folded."""
    words, start = [], 0
    for stop in JIEBA_STOPS.finditer(folded):
        words += _tokenizer().cut(folded[start : stop.end()])
        start = stop.end()
    return [*words, *_tokenizer().cut(folded[start:])]


def parts_of_speech(text: str) -> Iterator[tuple[str, str]]:
    """Yield each folded word with jieba's tag for it, such as n, vn or eng."""
    for piece in PIECE.findall(fold(text)):
        yield from ((pair.word, pair.flag) for pair in _tagger().cut(piece))


@functools.cache
def _tokenizer() -> Any:
    """Return rjieba's tokenizer, which is told that A股 and the like are now in lower case."""
    import rjieba

    tokenizer, counts = rjieba.Jieba(), dictionary().counts
    for word in filter(LATIN_LETTER.search, counts):
        tokenizer.add_word(word, counts[word], None)
    return tokenizer


@functools.cache
def _tagger() -> Any:
    """Return jieba's own tagger, since stored cause taggers were trained on its tags.

    It is built in memory, or jieba would cache its dictionary in the shared /tmp.
    """
    with warnings.catch_warnings():  # jieba uses pkg_resources and invalid escapes
        warnings.simplefilter("ignore")
        import jieba.posseg

    tokenizer, (counts, _, total) = jieba.Tokenizer(), dictionary()
    prefixes = (word[:end] for word in counts for end in range(1, len(word)))
    tokenizer.FREQ, tokenizer.total = dict.fromkeys(prefixes, 0) | counts, total
    tokenizer.initialized = True
    return jieba.posseg.POSTokenizer(tokenizer)
