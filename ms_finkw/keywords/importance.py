"""Stage 2: how important a word is where it is used."""

import functools
import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.common.cache import cached_map, hash_text
from ms_finkw.common.progress import log
from ms_finkw.encoders.embedder import ENCODER_CODE
from ms_finkw.keywords.scorers import Scorer
from ms_finkw.keywords.terms import Passage, Term
from ms_finkw.text.segmenter import segment
from ms_finkw.text.sentences import sentence_around
from ms_finkw.text.stream import TokenStream

CONTEXTS_PER_WORD = 3
CODE = (
    *ENCODER_CODE,
    "text",
    "keywords/importance.py",
    "keywords/one_pass.py",
    "keywords/pair_scorer.py",
)


class Occurrence(NamedTuple):
    word: int
    paragraph: int
    spans: list[tuple[int, int]]


class Importance(NamedTuple):
    probability: float
    quote: str


def score_importance(
    contexts: Mapping[int, Sequence[int]], stream: TokenStream, scorer: Scorer
) -> dict[int, Importance]:
    """Return each word's mean probability over a few contexts, and a sentence from the best one."""
    chosen = greedy_cover(contexts, np.diff(stream.openings).tolist(), CONTEXTS_PER_WORD)
    asked = [
        Occurrence(word, paragraph, stream.spans(word, paragraph))
        for paragraph, words in chosen.items()
        for word in words
    ]
    uses: defaultdict[int, list[Importance]] = defaultdict(list)
    for use, probability in zip(asked, _probabilities(asked, stream, scorer), strict=True):
        sentence = sentence_around(stream.paragraph(use.paragraph), *use.spans[0])
        uses[use.word].append(Importance(probability, sentence))
    return {
        word: Importance(float(np.mean([use.probability for use in its])), max(its).quote)
        for word, its in uses.items()
    }


def _probabilities(uses: Sequence[Occurrence], stream: TokenStream, scorer: Scorer) -> list[float]:
    """Score each use of a word, with caching. The uses in one paragraph must be adjacent."""

    def term(use: Occurrence) -> Term:
        key = stream.words[use.word]
        return Term(key, tuple(word.text for word in segment(key)), use.spans)

    def compute(new: list[int]) -> Iterator[bytes]:
        groups = itertools.groupby((uses[n] for n in new), lambda use: use.paragraph)
        passages = [Passage(stream.paragraph(n), list(map(term, its))) for n, its in groups]
        log.info("scoring %d uses in %d paragraphs", len(new), len(passages))
        return map(np.ndarray.tobytes, np.concatenate(scorer.score(passages), dtype="<f8")[:, None])

    digest = functools.cache(lambda paragraph: hash_text(stream.paragraph(paragraph)))
    items = [f"{digest(use.paragraph)}{use.spans}" for use in uses]
    found = cached_map(["importance", *scorer.identity], items, compute, CODE)
    return list(np.frombuffer(b"".join(found), "<f8").tolist())


def greedy_cover(
    contexts: Mapping[int, Sequence[int]], costs: Sequence[int], per_word: int
) -> dict[int, list[int]]:
    """Choose paragraphs, and the words to score in each, to score each word ``per_word`` times.

    A word with fewer paragraphs is scored in all of them.

    Greedy set cover: take the paragraph that serves the most words for its cost, and repeat. A
    paragraph's worth can only fall, so it is recomputed only when it comes to the top of the heap.
    """
    wanted = {word: min(per_word, len(paragraphs)) for word, paragraphs in contexts.items()}
    words_in: defaultdict[int, list[int]] = defaultdict(list)
    for word, paragraphs in contexts.items():
        for paragraph in paragraphs:
            words_in[paragraph].append(word)
    heap = sorted((-len(words) / costs[index], index) for index, words in words_in.items())
    chosen = {}
    while heap:
        _, index = heapq.heappop(heap)
        words = [word for word in words_in[index] if wanted[word]]
        if not words:
            continue
        entry = (-len(words) / costs[index], index)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
            continue
        chosen[index] = words
        for word in words:
            wanted[word] -= 1
    return chosen
