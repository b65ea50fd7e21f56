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
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment
from ms_finkw.text.sentences import sentence_around
from ms_finkw.text.stream import TokenStream

Spans = list[tuple[int, int]]

CONTEXTS_PER_WORD = 3
SNIPPET_REACH = 12  # characters on each side of the term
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
    spans: Spans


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
    text_of = functools.cache(stream.paragraph)
    found = _probabilities([(text_of(use.paragraph), use.spans) for use in asked], scorer)
    for use, probability in zip(asked, found.tolist(), strict=True):
        sentence = sentence_around(text_of(use.paragraph), *use.spans[0])
        uses[use.word].append(Importance(probability, sentence))
    return {
        word: Importance(float(np.mean([use.probability for use in its])), max(its).quote)
        for word, its in uses.items()
    }


def importance_in_snippets(uses: Sequence[tuple[str, int, int]], scorer: Scorer) -> np.ndarray:
    """Return the probability that each span of a text is a keyword of the few words around it."""
    snippets = []
    for text, start, end in uses:
        left = max(start - SNIPPET_REACH, 0)
        snippets.append((text[left : end + SNIPPET_REACH], [(start - left, end - left)]))
    return _probabilities(snippets, scorer)


def _probabilities(uses: Sequence[tuple[str, Spans]], scorer: Scorer) -> np.ndarray:
    """Score the term at each use's spans, through the cache. Adjacent uses may share a text."""

    def term(text: str, spans: Spans) -> Term:
        key = fold(text[slice(*spans[0])])
        return Term(key, tuple(word.text for word in segment(key)), spans)

    def compute(new: list[int]) -> Iterator[bytes]:
        groups = itertools.groupby((uses[n] for n in new), lambda use: use[0])
        passages = [Passage(text, [term(*use) for use in its]) for text, its in groups]
        log.info("scoring %d uses in %d passages", len(new), len(passages))
        return map(np.ndarray.tobytes, np.concatenate(scorer.score(passages), dtype="<f8")[:, None])

    digest = functools.cache(hash_text)
    items = [f"{digest(text)}{spans}" for text, spans in uses]
    found = cached_map(["importance", *scorer.identity], items, compute, CODE)
    return np.frombuffer(b"".join(found), "<f8")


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
