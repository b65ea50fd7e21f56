"""Stage 2: how important a word is where it is used."""

import heapq
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.keywords.scorers import Scorer
from ms_finkw.keywords.terms import Passage, Term
from ms_finkw.progress import log
from ms_finkw.text.segmenter import Segmenter

CONTEXTS_PER_WORD = 3
SENTENCE_END = re.compile("[。！？!?；;]")
QUOTE_REACH = 60  # characters on each side of the word


class Importance(NamedTuple):
    probability: float
    quote: str


def importances(
    contexts: Mapping[str, Sequence[int]],
    texts: Sequence[str],
    segmenter: Segmenter,
    scorer: Scorer,
) -> dict[str, Importance]:
    """Each word's mean probability over a few of its contexts, and a sentence from the best one."""
    chosen = cover(contexts, [len(text) for text in texts], CONTEXTS_PER_WORD)
    log.info("importance: %d words in %d paragraphs", len(contexts), len(chosen))
    passages = []
    for index, keys in chosen.items():
        terms = {key: Term(key, (key,)) for key in keys}
        for key, start, end in segmenter(texts[index]):
            if key in terms:
                terms[key].spans.append((start, end))
        passages.append(Passage(texts[index], list(terms.values())))

    uses: defaultdict[str, list[Importance]] = defaultdict(list)
    for passage, scores in zip(passages, scorer.score(passages), strict=True):
        for term, score in zip(passage.terms, scores, strict=True):
            uses[term.key].append(Importance(float(score), quote(passage.text, *term.spans[0])))
    return {
        key: Importance(float(np.mean([use.probability for use in its])), max(its).quote)
        for key, its in uses.items()
    }


def cover(
    contexts: Mapping[str, Sequence[int]], costs: Sequence[int], per_word: int
) -> dict[int, list[str]]:
    """Paragraphs and the words to score in each: ``per_word`` for every word, or all it has.

    Greedy set cover: take the paragraph that serves the most words for its cost, and repeat. A
    paragraph's worth can only fall, so it is recomputed only when it comes to the top of the heap.
    """
    wanted = {word: min(per_word, len(paragraphs)) for word, paragraphs in contexts.items()}
    words_in: defaultdict[int, list[str]] = defaultdict(list)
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


def quote(text: str, start: int, end: int) -> str:
    """The sentence around ``text[start:end]``, with … where it had to be shortened."""
    left, right = max(start - QUOTE_REACH, 0), min(end + QUOTE_REACH, len(text))
    before = list(SENTENCE_END.finditer(text, left, start))
    after = SENTENCE_END.search(text, end, right)
    opening = "…" if left and not before else ""
    closing = "…" if right < len(text) and not after else ""
    sentence = text[before[-1].end() if before else left : after.end() if after else right]
    return opening + sentence.strip() + closing
