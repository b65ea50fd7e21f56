"""``--method blend``: meaning, importance, graph closeness and keyness in one ranking.

A score is a weighted sum of signals. The cheap signals choose a shortlist of terms to embed.
Together with the embeddings, they then choose the finalists, which are scored in context.
"""

import dataclasses
import json
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import logit

from ms_finkw.common.cache import cached_map
from ms_finkw.common.errors import InputError
from ms_finkw.encoders.embedder import ENCODER_CODE
from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords import signals
from ms_finkw.keywords.importance import score_importance
from ms_finkw.keywords.scorers import Scorer, resolve_scorer
from ms_finkw.keywords.seeds import UsableSeeds, find_seeds
from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.keywords.signals import crowding, near_duplicates
from ms_finkw.keywords.survey import CandidateTerms
from ms_finkw.text.folding import fold

SHORTLIST = 1200
FINALISTS = 300
CODE = *ENCODER_CODE, "assets/stopwords.txt", "keywords", "text"
WEIGHTS = {
    "meaning": 1.2,
    "closeness": 0.9,
    "keyness": 0.3,
    "importance": 0.6,
    "cause": 1.0,
    "looseness": -1.5,
    "everyday": -2.0,
    "echo": -0.8,
    "negative": -10.0,
    "crowding": -0.25,
}
UNRELATED = 0.15  # about the highest whitened cosine of two words that have nothing in common


def rank_by_blend(request: ExpandRequest, paragraphs: Sequence[Paragraph]) -> pd.DataFrame:
    """Return the best terms with their blended scores. ``attrs`` describes the run."""
    seeds = find_seeds(request, paragraphs)
    scorer = resolve_scorer(seeds.encoder, request.scorer, request.scorer_encoder, request.device)
    finalists = max(FINALISTS, request.top or 0)

    def compute(_: list[int]) -> Iterator[bytes]:
        survey = CandidateTerms(paragraphs, seeds.texts, request, request.cause_counts)
        table = _rank(request, survey, seeds, scorer, finalists)
        table = _with_tracked(table, request, survey, seeds, scorer)
        yield json.dumps([table.to_dict("list"), table.attrs]).encode()

    if seeds.encoder.identity is None:
        (ranked,) = compute([])
    else:  # the ranking is cached too, so that the same run again only reads its files
        asked = dataclasses.replace(request, top=finalists, scorer=None, device="auto")
        texts = [(paragraph.text, sorted(paragraph.titles)) for paragraph in paragraphs]
        kind = ["blend", asked, *seeds.encoder.identity, *scorer.identity]
        (ranked,) = cached_map(kind, [json.dumps(texts, ensure_ascii=False)], compute, CODE)
    columns, counts = json.loads(ranked)
    table = pd.DataFrame(columns)
    table.attrs = {
        "similarity_encoder": seeds.encoder.name,
        **scorer.describe(),
        "threshold": request.threshold,
        "causes": request.causes and str(request.causes),
        "paragraphs": len(paragraphs),
        **counts,
        "weights": WEIGHTS,
        "notes": seeds.notes,
    }
    return table


def _with_tracked(
    table: pd.DataFrame,
    request: ExpandRequest,
    survey: CandidateTerms,
    seeds: UsableSeeds,
    scorer: Scorer,
) -> pd.DataFrame:
    """Append the tracked words that are candidates, but are not among the finalists."""
    wanted = set(request.tracked).intersection(survey.terms["key"]) - {*map(fold, table["keyword"])}
    counts = table.attrs | {"ranked": len(table)}
    if wanted:
        again = _rank(request, survey, seeds, scorer, len(table), wanted)
        table = pd.concat([table, again[again["keyword"].map(fold).isin(wanted)]])
    table.attrs = counts
    return table


def _rank(
    request: ExpandRequest,
    survey: CandidateTerms,
    seeds: UsableSeeds,
    scorer: Scorer,
    finalists: int,
    also: Collection[str] = (),
) -> pd.DataFrame:
    """Score the finalists, and the terms in ``also`` whatever their rank."""
    terms = _best_first(survey.terms)
    terms = terms.iloc[np.argsort(~terms["key"].isin(also).to_numpy(), kind="stable")]
    shortlist = max(SHORTLIST, 2 * finalists) + len(also)
    terms = survey.presentable(terms, seeds.encoder.tokenizer, shortlist)
    terms, vectors = _with_meaning(terms, seeds, request)
    best, extra = _folded(terms, vectors)[:finalists], terms[terms["key"].isin(also)]
    terms = pd.concat([best, extra.drop(best.index, errors="ignore").assign(variants="")])

    found = score_importance(
        {term: survey.contexts(term) for term in terms.index}, survey.stream, scorer
    )
    probability, context = map(np.array, zip(*(found[term] for term in terms.index), strict=True))
    terms = terms.assign(importance=logit(np.clip(probability, 1e-4, 1 - 1e-4)))
    terms = terms.assign(crowding=crowding(terms["seed"], _parts(terms).sum(axis=1)))

    parts = _parts(terms)
    table = pd.DataFrame(
        {
            "keyword": terms["keyword"],
            "score": parts.sum(axis=1),
            **{name: terms[name] for name in ("seed", "similarity")},
            "importance": probability,
            "count": terms["count"],
            "context": context,
            "why": list(map(_why, parts.to_dict("records"))),
            "variants": terms["variants"],
        }
    )
    table.attrs = {"min_paragraphs": survey.fewest, "candidates": len(survey.terms)}
    return table


def _with_meaning(
    terms: pd.DataFrame, seeds: UsableSeeds, request: ExpandRequest
) -> tuple[pd.DataFrame, np.ndarray]:
    """Add the embedding signals, and return the terms above the threshold and their vectors.

    The vectors are whitened.
    """
    tokenizer = seeds.encoder.tokenizer
    negative = [word for word in request.negative_seeds if tokenizer.unknown_share(word) < 1]
    words = [*terms["keyword"], *seeds.words, *negative]
    vectors = signals.whitened(seeds.encoder.embed_once(words))
    own, wanted, unwanted = np.split(vectors, np.cumsum([len(terms), len(seeds.words)]))
    cosines = own @ wanted.T
    terms = terms.assign(
        seed=np.array(seeds.words)[cosines.argmax(axis=1)],
        similarity=cosines.max(axis=1),
        meaning=signals.meaning(cosines),
        negative=(own @ unwanted.T - UNRELATED).max(axis=1, initial=0),
    )
    above = terms["similarity"].to_numpy() > (
        -2 if request.threshold is None else request.threshold
    )
    if not above.any():
        raise InputError(
            f"no term has a similarity above {request.threshold}; the best is {cosines.max():.2f}, "
            "as a blend's cosines are far lower than the paper's"
        )
    return terms[above], own[above]


def _folded(terms: pd.DataFrame, vectors: np.ndarray) -> pd.DataFrame:
    """Sort the terms best first, and merge each near-duplicate into a better one's ``variants``."""
    ranked = _best_first(terms)
    heads = near_duplicates(list(ranked["key"]), vectors[terms.index.get_indexer(ranked.index)])
    variants: list[list[str]] = [[] for _ in heads]
    for head, word in zip(heads, ranked["keyword"], strict=True):
        variants[head].append(word)
    ranked = ranked.assign(variants=["、".join(words[1:]) for words in variants])
    return ranked[heads == np.arange(len(heads))]


def _best_first(terms: pd.DataFrame) -> pd.DataFrame:
    return terms.iloc[np.argsort(-_parts(terms).sum(axis=1).to_numpy(), kind="stable")]


def _parts(terms: pd.DataFrame) -> pd.DataFrame:
    """Return what each signal computed so far adds to each term's score.

    A signal with a positive weight is measured from its mean, and a penalty from 0.
    """
    parts = {name: weight * terms[name] for name, weight in WEIGHTS.items() if name in terms}
    return pd.DataFrame({name: x - x.mean() * (WEIGHTS[name] > 0) for name, x in parts.items()})


def _why(parts: Mapping[str, float]) -> str:
    """Format the parts of a score for the ``why`` column, highest first."""
    shown = sorted((item for item in parts.items() if abs(item[1]) >= 0.05), key=lambda x: -x[1])
    return ", ".join(f"{name} {part:+.1f}" for name, part in shown)
