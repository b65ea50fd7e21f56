"""The words of a corpus that could be keywords, and where each occurs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.progress import track
from ms_finkw.text.folding import fold, word_pattern
from ms_finkw.text.segmenter import Segmenter
from ms_finkw.text.stopwords import is_term


@dataclass(frozen=True)
class Candidates:
    keys: list[str]  # folded
    spellings: list[str]  # the commonest of each
    counts: sparse.csr_array  # [words, paragraphs]


def find_candidates(
    paragraphs: Sequence[Paragraph], segmenter: Segmenter, seeds: Sequence[str], min_paragraphs: int
) -> Candidates:
    """jieba's words, without the seeds, stop words, lone characters, quantities and rare words."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for index, paragraph in enumerate(track(paragraphs, "segmenting")):
        for key, start, end in segmenter(paragraph.text):
            if len(key) > 1:
                places[key].append(index)
                spellings[key][paragraph.text[start:end]] += 1
    known = set(map(fold, seeds))
    keys = sorted(
        key
        for key, where in places.items()
        if key not in known and is_term(key) and len(set(where)) >= min_paragraphs
    )
    counts = _incidence([places[key] for key in keys], len(paragraphs))
    return Candidates(keys, [spellings[key].most_common(1)[0][0] for key in keys], counts)


def seed_texts(paragraphs: Sequence[Paragraph], seeds: Sequence[str]) -> sparse.csr_array:
    """[seeds, paragraphs]: the entry titled with the seed, else the paragraphs that contain it."""
    entries: defaultdict[str, list[int]] = defaultdict(list)
    for index, paragraph in enumerate(paragraphs):
        for title in paragraph.titles:
            entries[title].append(index)
    folded = [fold(paragraph.text) for paragraph in paragraphs]

    def containing(seed: str) -> list[int]:
        search = word_pattern(seed).search
        return [index for index, text in enumerate(folded) if search(text)]

    return _incidence([entries.get(fold(seed)) or containing(seed) for seed in seeds], len(folded))


def _incidence(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    """How often each row lists each column."""
    columns = np.fromiter((column for row in rows for column in row), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    matrix = sparse.csr_array((np.ones_like(columns), columns, starts), (len(rows), width))
    matrix.sum_duplicates()
    return matrix
