"""A whole corpus as one array of words."""

import bisect
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import cut
from ms_finkw.text.whole_words import keep_whole

SPELLINGS_COMPARED = 50


@dataclass(frozen=True)
class TokenStream:
    """The words of all paragraphs in one sequence, with a line break after each paragraph.

    Line breaks and punctuation count as words. A *place* is the position of a word in the stream,
    and an *id* is its index in ``words``.
    """

    text: str
    openings: np.ndarray  # [paragraphs + 1]: where each paragraph starts, in characters
    cuts: np.ndarray  # [places + 1]: where each word starts, in characters
    ids: np.ndarray  # [places]
    words: list[str]  # folded

    @functools.cached_property
    def index(self) -> dict[str, int]:
        """The id of each distinct word."""
        return {word: n for n, word in enumerate(self.words)}

    @functools.cached_property
    def is_word(self) -> np.ndarray:
        """Return a mask over ``words`` that is False for spaces and punctuation."""
        return np.array([word[0].isalnum() for word in self.words])

    @functools.cached_property
    def paragraphs(self) -> np.ndarray:
        """Return the paragraph number of each place."""
        sizes = np.diff(np.searchsorted(self.cuts, self.openings))
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def paragraph(self, number: int) -> str:
        """Return the text of the paragraph with this index."""
        return self.text[self.openings[number] : self.openings[number + 1] - 1]

    def places(self, word: int) -> np.ndarray:
        """Return the places at which the word with this id occurs."""
        return nonzero_columns(self._places, word)

    def counts(self, where: np.ndarray | slice = slice(None)) -> sparse.csr_array:
        """Count the words at the places ``where``, as a matrix [words, paragraphs]."""
        ids, shape = self.ids[where], (len(self.words), len(self.openings) - 1)
        return sparse.csr_array((np.ones_like(ids), (ids, self.paragraphs[where])), shape)

    def spans(self, word: int, paragraph: int) -> list[tuple[int, int]]:
        """Return the start and end, in characters, of each use of the word in the paragraph."""
        places, of = self.places(word), self.paragraphs.__getitem__
        first, last = (bisect.bisect_left(places, n, key=of) for n in (paragraph, paragraph + 1))
        starts = (self.cuts[places[first:last]] - self.openings[paragraph]).tolist()
        return [(start, start + len(self.words[word])) for start in starts]

    def spelling(self, word: int) -> str:
        """Return the word's most frequent spelling in the text, such as GDP for gdp."""
        places = self.places(word)
        starts = self.cuts[places[:: len(places) // SPELLINGS_COMPARED + 1]].tolist()
        size = len(self.words[word])
        return Counter(self.text[start : start + size] for start in starts).most_common(1)[0][0]

    def joined(self, first: np.ndarray, length: np.ndarray) -> "TokenStream":
        """Return a stream where the ``length`` words from each place in ``first`` are one word."""
        spans = zip(self.cuts[first].tolist(), self.cuts[first + length].tolist(), strict=True)
        index, ids = dict(self.index), self.ids.copy()
        ids[first] = [index.setdefault(fold(self.text[a:b]), len(index)) for a, b in spans]
        kept = np.ones(len(self.cuts), bool)
        for offset in range(1, length.max(initial=1)):
            kept[first[length > offset] + offset] = False
        return TokenStream(self.text, self.openings, self.cuts[kept], ids[kept[:-1]], list(index))

    @functools.cached_property
    def _places(self) -> sparse.csr_array:
        """A sparse matrix with a row for each word, true at the token positions where it occurs."""
        places, shape = np.arange(len(self.ids), dtype=np.int32), (len(self.words), len(self.ids))
        return sparse.csr_array((np.ones(len(places), bool), (self.ids, places)), shape)


def segment_all(texts: Sequence[str], whole: Iterable[str] = ()) -> TokenStream:
    """Segment the texts with jieba, but never cut through one of the words in ``whole``."""
    text = "\n".join([*texts, ""])
    openings = np.cumsum([0, *(len(paragraph) + 1 for paragraph in texts)])
    ids, words = _numbered(itertools.chain.from_iterable([*cut(fold(x)), "\n"] for x in texts))
    cuts = np.r_[0, np.fromiter(map(len, words), np.int32)[ids].cumsum()]
    if whole := list(whole):
        cuts = keep_whole(folded := fold(text), cuts, whole)
        ids, words = _numbered(folded[a:b] for a, b in itertools.pairwise(cuts.data))
    return TokenStream(text, openings, cuts, ids, words)


def _numbered(words: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """Return the id of each word, and the distinct words in the order of their ids."""
    index: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(index.__getitem__, words), np.int32), list(index)


def nonzero_columns(matrix: sparse.csr_array, number: int) -> np.ndarray:
    """Return the columns in which row ``number`` of the matrix is not 0."""
    return matrix.indices[matrix.indptr[number] : matrix.indptr[number + 1]]
