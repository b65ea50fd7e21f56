"""The keywords of single documents."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ms_finkw.errors import InputError
from ms_finkw.keywords.scorers import Scorer, load_scorer
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.progress import log
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment

NESTED = 0.75
DOCUMENTS_AT_ONCE = 2000  # bounds the memory that their terms take


class Keyword(NamedTuple):
    word: str
    score: float


def extract(
    documents: Iterable[str],
    top: int = 5,
    *,
    scorer: str | Path | Scorer | None = None,
    scorer_encoder: str | Path | None = None,
    device: str = "auto",
) -> list[list[Keyword]]:
    """Each document's ``top`` terms of 1 to 3 words, best first, spelled as in the document."""
    if top < 1:
        raise InputError("top must be at least 1")
    texts = [documents] if isinstance(documents, str) else list(documents)
    if scorer is None or isinstance(scorer, str | Path):
        scorer = load_scorer(scorer, encoder=scorer_encoder, device=device)
    log.info("importance: %(scorer)s on %(scorer_encoder)s", scorer.describe())
    keywords = []
    for start in range(0, len(texts), DOCUMENTS_AT_ONCE):
        chunk = texts[start : start + DOCUMENTS_AT_ONCE]
        passages = [Passage(text, find_terms(segment(text))) for text in chunk]
        for passage, scores in zip(passages, scorer.score(passages), strict=True):
            keywords.append(list(itertools.islice(_best_first(passage, scores), top)))
    return keywords


def _best_first(passage: Passage, scores: np.ndarray) -> Iterator[Keyword]:
    """A term's odds fall for each better one that holds it, or that it holds."""
    scores, left = scores.copy(), np.ones(len(scores), bool)
    while left.any():
        best = int(np.where(left, scores, -1).argmax())
        left[best], key = False, passage.terms[best].key
        yield Keyword(passage.spelling(passage.terms[best]), float(scores[best]))
        nested = np.array([term.key in key or key in term.key for term in passage.terms])
        scores[nested] *= NESTED / (1 - scores[nested] * (1 - NESTED))


def micro_f1(found: Sequence[Iterable[str]], true: Sequence[Iterable[str]]) -> float:
    """In percent, by exact match after folding, against all true keywords, in the text or not."""
    hits = total = 0
    for ours, theirs in zip(found, true, strict=True):
        ours, theirs = set(map(fold, ours)), set(map(fold, theirs))
        hits += len(ours & theirs)
        total += len(ours) + len(theirs)
    return 200 * hits / total if total else 0.0
