"""The words of a corpus that could be keywords, and where each occurs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.progress import track
from ms_finkw.text.folding import fold, word_pattern
from ms_finkw.text.segmenter import Segmenter, dictionary_share
from ms_finkw.text.stopwords import is_term

MIN_KEYNESS = 3
PLAIN_ENGLISH = re.compile("[A-Z]?[a-z]{4,}")  # Development, but not GDP, QoQ or etf


@dataclass(frozen=True)
class Candidates:
    keys: list[str]  # folded
    spellings: list[str]  # the commonest of each
    counts: sparse.csr_array  # [words, paragraphs]


def find_candidates(
    paragraphs: Sequence[Paragraph],
    on_topic: np.ndarray,
    segmenter: Segmenter,
    seeds: Sequence[str],
    min_paragraphs: int,
) -> Candidates:
    """jieba's words, without the seeds and without stop words, rare words and everyday words.

    ``on_topic`` is true for the paragraphs in some seed's text.
    """
    words_on_topic = 0
    places: defaultdict[str, list[int]] = defaultdict(list)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for index, paragraph in enumerate(track(paragraphs, "segmenting")):
        for key, start, end in segmenter(paragraph.text):
            words_on_topic += bool(on_topic[index]) and key[0].isalnum()
            if len(key) > 1:
                places[key].append(index)
                spellings[key][paragraph.text[start:end]] += 1
    known = set(map(fold, seeds))
    spelling = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    keys = sorted(
        key
        for key, where in places.items()
        if key not in known
        and is_term(key)
        and len(set(where)) >= min_paragraphs
        and not PLAIN_ENGLISH.fullmatch(spelling[key])
        and not is_everyday(key, on_topic[where].sum(), words_on_topic)
    )
    counts = _incidence([places[key] for key in keys], len(paragraphs))
    return Candidates(keys, [spelling[key] for key in keys], counts)


def is_everyday(key: str, count: int, words: int) -> bool:
    """Whether ``count`` uses in so many ``words`` are little more than any Chinese text would have.

    BERT puts 景象 and 手续 above 0.9 with 政策, and no fixed stop list holds all such words. A text
    too short to expect the word even once says nothing either way.
    """
    expected = dictionary_share(key) * words
    return expected >= 1 and count < MIN_KEYNESS * expected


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
