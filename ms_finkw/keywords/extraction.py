"""The keywords of single documents, and the similarity of single words."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list
from ms_finkw.common.settings import as_texts, check_types
from ms_finkw.encoders.embedder import Embedder
from ms_finkw.keywords.headlines import headline_keywords, split_headline
from ms_finkw.keywords.scorers import Scorer, resolve_scorer
from ms_finkw.keywords.signals import cosine_similarity
from ms_finkw.keywords.terms import Passage, whole_terms
from ms_finkw.runtime.device import choose_hardware
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment
from ms_finkw.training.metrics import Matches

IN_HEADLINE = 8  # times the odds of a term that only the body has
NESTED = 0.75
DOCUMENTS_AT_ONCE = 2000  # bounds the memory that their terms take


class Keyword(NamedTuple):
    word: str
    score: float


def extract(
    documents: Iterable[str],
    top: int | None = 5,
    *,
    scorer: str | Path | Scorer | None = None,
    scorer_encoder: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> list[list[Keyword]]:
    """Find each document's own keywords, which are terms of one to three words.

    Args:
        documents: One text, or several. A headline counts for more than the rest. It may lead in
            【】 or before a tab, or the text may be a JSON object with a title and a content.
        top: How many keywords to keep of each.
        scorer: The folder of an importance scorer, to use instead of the built-in one.
        scorer_encoder: A local copy of the encoder that the scorer was trained on.
        device: Where to compute: auto, ascend, gpu or cpu.
        precision: The format of the matrix products. auto takes the device's quickest.

    Returns:
        For each document, its keywords with their scores, best first and spelled as it has them.

    Example:
        >>> ms_finkw.extract(["央行宣布降准，沪深300指数大涨。"], top=2)
    """
    check_types(extract, top=top, scorer_encoder=scorer_encoder, device=device, precision=precision)
    if top is not None and top < 1:
        raise InputError("top must be at least 1")
    texts = as_texts("documents", documents)
    scorer = resolve_scorer(None, scorer, scorer_encoder, choose_hardware(device, precision))
    log.info("importance: %(scorer)s on %(scorer_encoder)s", scorer.describe())
    keywords = []
    for start in range(0, len(texts), DOCUMENTS_AT_ONCE):
        headlines, chunk = zip(
            *map(split_headline, texts[start : start + DOCUMENTS_AT_ONCE]), strict=True
        )
        passages = [Passage(text, whole_terms(segment(text))) for text in chunk]
        for passage, headline, scores in zip(
            passages, headlines, scorer.score(passages), strict=True
        ):
            named = set(map(fold, headline_keywords(headline, passage.text)))
            scores = _times_the_odds(
                scores, [IN_HEADLINE if x.key in named else 1 for x in passage.terms]
            )
            keywords.append(list(itertools.islice(_best_first(passage, scores), top)))
    return keywords


def _best_first(passage: Passage, scores: np.ndarray) -> Iterator[Keyword]:
    """Yield keywords best first, lowering the odds of terms that contain or are in a better one."""
    scores, left = scores.copy(), np.ones(len(scores), bool)
    while left.any():
        best = int(np.where(left, scores, -1).argmax())
        left[best], key = False, passage.terms[best].key
        yield Keyword(passage.spelling(passage.terms[best]), float(scores[best]))
        nested = np.array([term.key in key or key in term.key for term in passage.terms])
        scores[nested] = _times_the_odds(scores[nested], NESTED)


def _times_the_odds(probabilities: np.ndarray, factors: float | Sequence[float]) -> np.ndarray:
    """Return the probabilities whose odds are ``factors`` times the given ones."""
    raised = probabilities * np.asarray(factors)
    return np.asarray(raised / (1 - probabilities + raised))


def word_similarities(word: str, others: Sequence[str], encoder: Embedder) -> np.ndarray:
    """Return the cosine of ``word`` with each of ``others``.

    A cosine that would come from [UNK] tokens alone is refused.
    """
    words, tokenizer, model = [word, *others], encoder.tokenizer, encoder.name
    shares = {word: tokenizer.unknown_share(word) for word in words}
    if unknown := [repr(word) for word, share in shares.items() if share == 1]:
        raise InputError(f"{model} knows no character of {short_list(unknown)}")
    partly = [word for word, share in shares.items() if share]
    seen: dict[tuple[int, ...], str] = {}
    for word in partly:
        twin = seen.setdefault(tuple(tokenizer.ids(word)), word)
        if fold(twin) != fold(word):
            raise InputError(f"{twin} and {word} differ only in characters unknown to {model}")
    if partly:
        log.warning("%s does not know every character of %s", model, short_list(partly))
    vectors = encoder.embed(words)
    return cosine_similarity(vectors[:1], vectors[1:])[0]


def keyword_f1(found: Sequence[Iterable[str]], true: Sequence[Iterable[str]]) -> float:
    """Return the micro F1 in percent, by exact match after folding, against all true keywords."""
    pairs = ((set(map(fold, a)), set(map(fold, b))) for a, b in zip(found, true, strict=True))
    return 100 * Matches.of_sets(pairs).scores()["f1"]
