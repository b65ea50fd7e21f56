"""``--method blend``: every term of the corpus index, ranked by a weighted sum of signals.

The seeds are grouped by theme, and a term is scored against the theme that suits it best. The index
gives most signals for all terms at once. The encoder then runs only on the best: it embeds those
outside the index's basis, and scores the importance of the finalists.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from ms_finkw.common.errors import InputError
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords import signals
from ms_finkw.keywords.candidates import is_english
from ms_finkw.keywords.direction import agreement_with, seed_directions
from ms_finkw.keywords.importance import importance_in_snippets
from ms_finkw.keywords.index import NO_TERMS, load_index
from ms_finkw.keywords.scorers import resolve_scorer
from ms_finkw.keywords.seeds import seeds_in_shards, thin_seeds
from ms_finkw.keywords.settings import COLUMNS, ExpandRequest
from ms_finkw.keywords.shards import load_shards
from ms_finkw.keywords.word_graph import ppmi_vectors
from ms_finkw.text.folding import simplified
from ms_finkw.text.segmenter import segment
from ms_finkw.text.sentences import sentence_around
from ms_finkw.text.whole_words import WordFinder, occurrences, texts_containing

Weights = Mapping[str, float]

WEIGHTS: Weights = {
    "meaning": 1.0,
    "topic": 0.4,
    "neighbours": 0.35,
    "specificity": 3.0,
    "importance": 0.3,
    "cause": 1.0,
    "everyday": -1.6,
    "direction": 1.0,
    "negative": -10.0,
    "compound": -0.25,
    "crowding": -2.0,
    "frequency": 1.0,
}
MIN_FINALISTS = 110
EMBEDDED_PER_FINALIST = 3
EVERYDAY = 4e-5  # as a share of the words of general Chinese
UNRELATED = 0.15  # about the highest whitened cosine of two words that have nothing in common
RELEVANCE = "meaning", "topic", "neighbours", "specificity", "everyday", "frequency"
ON_THEME = 6.5  # the sum of those signals at which a term is as likely on theme as not
FEW_PASSAGES = 5  # a seed with about so many counts for half
MANY_THEMES = 10  # from so many, a list is a survey of a field, and common terms lead it
CONTEXT = 4.0  # how much all the seeds together count in a theme, beside its own
SPELLINGS_COMPARED = 20


def rank_by_blend(request: ExpandRequest, corpus: Corpus) -> pd.DataFrame:
    return Blend(request, corpus).rank(WEIGHTS)


def vouched_words(request: ExpandRequest) -> frozenset[str]:
    """Return the words of a simplified request that are terms however rare, and are never cut.

    A cause that holds a seed is not among them, since that would hide the seed.
    """
    holds_seed = WordFinder(request.seeds).is_in
    return request.dictionary_words | {x for x in request.cause_counts or () if not holds_seed(x)}


class Blend:
    """One list of seeds against one corpus. Words are compared folded, and in simplified script."""

    def __init__(self, asked: ExpandRequest, corpus: Corpus) -> None:
        self.request = request = asked.simplified()
        self.causes, self.vouched = request.cause_counts or Counter(), vouched_words(request)
        shards = load_shards(corpus, self.vouched, request.cluster)
        self.seeds = seeds = seeds_in_shards(asked, shards, corpus.extent)
        self.seed_keys = list(map(simplified, seeds.words))
        self.notes = seeds.notes + thin_seeds(seeds, shards)
        self.scorer = resolve_scorer(
            seeds.encoder, asked.scorer, asked.scorer_encoder, asked.hardware
        )

        self.paragraphs = sum(shard.about["paragraphs"] for shard in shards)
        self.fewest = request.fewest_paragraphs(self.paragraphs)
        self.index = load_index(shards, self.vouched, self.fewest, seeds.encoder)
        self.keys = self.index.keys.tolist()
        self.seed_vectors = self.index.word_vectors(self.seed_keys, seeds.encoder)
        sizes = seeds.sizes
        self.trust = (sizes + 1) / (sizes + FEW_PASSAGES)
        topics = self.index.topic_vectors(seeds.texts)
        both = np.hstack([self.seed_vectors, topics]) / np.sqrt(1 + (sizes > 0))[:, None]
        groups = signals.group_by_theme(both)
        self.themes = groups == np.unique(groups)[:, None]  # [themes, seeds]
        own = self.themes * self.trust
        self.focus = own / own.sum(axis=1, keepdims=True) + CONTEXT * self.trust / self.trust.sum()
        self.by_theme = self._signals_by_theme(topics)

    def rank(self, weights: Weights) -> pd.DataFrame:
        """Return the finalists, followed by the tracked words that are not among them."""
        top = self.request.top
        count = max(math.ceil(1.1 * top), MIN_FINALISTS) if top else 3 * MIN_FINALISTS
        terms, vectors = self.candidates(weights, EMBEDDED_PER_FINALIST * count)
        # Of two forms of one term, the shorter is kept, unless it is much the rarer.
        liking = terms["count"] / 2.0 ** terms["key"].str.len()
        order = np.argsort(-liking.to_numpy()[: 2 * count], kind="stable")
        best = terms.iloc[order]
        heads = signals.near_duplicates(list(best["key"]), vectors[order])
        is_head = heads == np.arange(len(best))
        variants = best["keyword"][~is_head].groupby(best.index[heads[~is_head]]).agg("、".join)
        finalists = terms[terms.index.isin(best.index[is_head])][:count]
        rest = terms.drop(finalists.index)
        terms = self.with_importance(pd.concat([finalists, rest[rest["is_tracked"]]]))

        parts = _parts(terms, weights)
        terms = terms.assign(
            score=parts.sum(axis=1),
            importance=terms["probability"],
            why=list(map(_why, parts.to_dict("records"))),
            variants=variants.reindex(terms.index, fill_value=""),
        )
        ranked = terms[: len(finalists)].sort_values(["score", "keyword"], ascending=[False, True])
        margins = _score(ranked[list(RELEVANCE)], weights) - ON_THEME
        reliable = int(np.r_[0, margins.cumsum()].argmax())
        table = terms.assign(weak=~terms.index.isin(ranked.index[:reliable]))
        table = table[[*COLUMNS, "why", "variants", "weak"]]
        table.attrs = {
            "similarity_encoder": self.seeds.encoder.name,
            **self.scorer.describe(),
            **self.seeds.encoder.hardware._asdict(),
            "threshold": self.request.threshold,
            "causes": self.request.causes and str(self.request.causes),
            "paragraphs": self.paragraphs,
            "min_paragraphs": self.fewest,
            "candidates": len(self.keys),
            "ranked": len(finalists),
            "reliable": reliable,
            "themes": [np.array(self.seeds.words)[theme].tolist() for theme in self.themes],
            "weights": dict(weights),
            "notes": self.notes,
        }
        return table

    def candidates(self, weights: Weights, count: int) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the best terms with all their signals but importance, and their word vectors."""
        terms, vectors = self._embedded(self._allowed_terms(), weights, count)
        centres = signals.normalize(self.focus @ self.seed_vectors).T
        meaning = signals.standard_scores(vectors.to_numpy() @ centres, self.index.words @ centres)
        terms = self._scored(
            terms.assign(negative=self._negative(terms, vectors)), weights, meaning
        )
        terms = self._with_nearest_seed(terms, vectors.loc[terms.index].to_numpy())

        terms = terms[(np.arange(len(terms)) < count) | terms["is_tracked"]]
        examples = self.index.examples(list(terms["key"]), self.seeds.texts, SPELLINGS_COMPARED)
        terms = terms.assign(
            keyword=list(map(_spelling, terms["key"], examples)),
            passage=[[*found, key][0] for key, found in zip(terms["key"], examples, strict=True)],
        )
        terms = terms[terms["is_vouched"] | ~terms["keyword"].map(is_english).astype(bool)]
        if terms.empty:
            raise InputError(NO_TERMS)
        return terms, vectors.loc[terms.index].to_numpy()

    def with_importance(self, terms: pd.DataFrame) -> pd.DataFrame:
        """Add each term's importance in one of its passages, and the sentence that it has there."""
        uses, quotes = [], []
        for key, passage in zip(terms["key"], terms["passage"], strict=True):
            start = _place_of(key, text := simplified(passage))
            uses.append((text, start, start + len(key)))
            quotes.append(sentence_around(passage, start, start + len(key)))
        found = importance_in_snippets(uses, self.scorer)
        importance = logit(np.clip(found, 1e-4, 1 - 1e-4))
        return terms.assign(probability=found, importance=importance, context=quotes)

    def _allowed_terms(self) -> pd.DataFrame:
        """Return the index's terms that may be keywords, with the signals that need no theme."""
        terms, request = self.index.terms, self.request
        terms = terms.assign(
            is_tracked=terms["key"].isin(request.tracked),
            is_vouched=terms["key"].isin(self.vouched),
            holds_seed=texts_containing(self.keys, self.seed_keys).sum(axis=0) > 0,
            everyday=np.log(np.maximum(terms["general_share"] / EVERYDAY, 1)),
            cause=np.log1p(terms["key"].map(dict(self.causes)).astype(float).fillna(0)),
        )
        unwanted = terms["is_fragment"] | (terms["is_company"] & (not request.keep_names))
        unwanted |= (terms["count"] < request.min_count) & ~terms["is_tracked"]
        allowed = (terms["is_vouched"] | ~unwanted) & ~terms["is_unknown"]
        if (terms := terms[allowed & ~terms["key"].isin(request.excluded_words)]).empty:
            raise InputError(NO_TERMS)
        return terms

    def _embedded(
        self, terms: pd.DataFrame, weights: Weights, count: int
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the terms that are worth a word vector, but no companies, and their vectors.

        The ``count`` best by the index alone compete with its basis, whose vectors cost nothing.
        """
        # Until a term is embedded, the characters that it shares with the seeds stand for meaning.
        guessed = self._scored(terms, weights, 2 * self._shared_characters(terms["key"]))
        chosen = terms.index.isin([*guessed.index[:count], *self.index.basis])
        terms = terms[chosen | terms["is_tracked"] | terms["key"].isin(self.causes)]
        vectors = self.index.word_vectors(list(terms["key"]), self.seeds.encoder)
        is_name = vectors @ self.index.name_direction > terms["name_threshold"]
        kept = (self.request.keep_names | ~is_name | terms["is_vouched"]).to_numpy()
        return terms[kept], pd.DataFrame(vectors[kept], terms.index[kept])

    def _signals_by_theme(self, topics: np.ndarray) -> dict[str, np.ndarray]:
        """Return the signals [terms, themes] that the index gives, from the seeds' topics."""
        index = self.index
        topic = index.topics @ signals.normalize(self.focus @ topics).T.astype(np.float32)

        groups = np.vstack([self.themes, np.ones(len(self.seed_keys), bool)])
        rows, spread = index.keys.get_indexer(self.seed_keys), index.terms["spread"].to_numpy()
        lone = sparse.identity(len(rows), bool, "csr")[rows < 0]
        picks = sparse.csr_array(sparse.vstack([sparse.csr_array(groups), lone]))
        with_seed = index.marked_passages(picks @ texts for texts in self.seeds.texts)
        shares = with_seed[: len(groups)].T.toarray() / (spread + 3)[:, None]

        # A seed that is not a term has no neighbour vector, and then its passages' terms serve.
        centres = self.focus[:, rows >= 0] @ index.neighbours[rows[rows >= 0]]
        centres += self.focus[:, rows < 0] @ ppmi_vectors(with_seed[len(groups) :], spread)
        neighbours = index.neighbours @ centres.T.astype(np.float32)

        known = set(self.keys)
        *own, overall = (seed_directions(np.array(self.seed_keys)[x], known) for x in groups)
        # In a short list, one seed's direction holds for the others too.
        shared = overall if len(own) < MANY_THEMES else 0
        directions = [tuple(np.where(x, x, shared)) for x in own]
        agreement = {x: agreement_with(self.keys, np.array(x)) for x in set(directions)}
        return {
            "topic": signals.standard_scores(topic, topic),
            "neighbours": signals.standard_scores(neighbours, neighbours),
            "specificity": (shares[:, :-1] + CONTEXT * shares[:, -1:]) / (1 + CONTEXT),
            "direction": np.stack([agreement[x] for x in directions], axis=1),
        }

    def _scored(self, terms: pd.DataFrame, weights: Weights, meaning: np.ndarray) -> pd.DataFrame:
        """Give each term a theme and its signals for that theme, and put the best terms first."""
        by_theme = {name: x[terms.index] for name, x in self.by_theme.items()}
        by_theme["meaning"] = meaning
        merits = [weights[name] * x for name, x in by_theme.items() if name != "direction"]
        theme = np.argmax(sum(merits), axis=1)
        breadth = min((len(self.themes) - 1) / MANY_THEMES, 1)
        terms = terms.assign(
            theme=theme,
            **{name: x[np.arange(len(terms)), theme] for name, x in by_theme.items()},
            frequency=breadth * np.log(terms["spread"].clip(lower=1)),
        )
        compounds = terms["holds_seed"].where(terms["holds_seed"])
        terms["compound"] = signals.better_in_family(compounds, _score(terms, weights)) ** 0.5
        if len(self.themes) > 1:
            better = signals.better_in_family(terms["theme"], _score(terms, weights))
            terms["crowding"] = np.log1p(better / (self.themes @ self.trust)[theme])
        return terms.iloc[np.argsort(-_score(terms, weights).to_numpy(), kind="stable")]

    def _shared_characters(self, keys: pd.Series) -> np.ndarray:
        """Return the share of each word's characters that each theme's seeds have too."""
        letters = np.array(list(keys)).view(np.uint32).reshape(len(keys), -1)
        themes = ("".join(np.array(self.seed_keys)[theme]) for theme in self.themes)
        shared = [np.isin(letters, list(map(ord, seeds))).sum(axis=1) for seeds in themes]
        return np.stack(shared, axis=1) / (letters > 0).sum(axis=1, keepdims=True)

    def _negative(self, terms: pd.DataFrame, vectors: pd.DataFrame) -> np.ndarray:
        """Return how near each term is to a negative seed. One that points the other way is not."""
        encoder, nearness = self.seeds.encoder, np.zeros(len(terms))
        words = [x for x in self.request.negative_seeds if encoder.tokenizer.unknown_share(x) < 1]
        for word, vector in zip(words, self.index.word_vectors(words, encoder), strict=True):
            its_side = agreement_with(list(terms["key"]), seed_directions([word], self.keys)) >= 0
            nearness = np.maximum(nearness, (vectors.to_numpy() @ vector - UNRELATED) * its_side)
        return nearness

    def _with_nearest_seed(self, terms: pd.DataFrame, vectors: np.ndarray) -> pd.DataFrame:
        """Add the nearest seed of each term's theme, and drop terms at or below the threshold."""
        cosines = np.where(self.themes[terms["theme"]], vectors @ self.seed_vectors.T, -np.inf)
        seeds = np.array(self.seeds.words)[cosines.argmax(axis=1)]
        threshold = self.request.threshold
        terms = terms.assign(seed=seeds, similarity=cosines.max(axis=1).astype(float))
        if threshold is not None and not (terms["similarity"] > threshold).any():
            raise InputError(
                f"no term has a similarity above {threshold}; the best is "
                f"{terms['similarity'].max():.2f}, as a blend's cosines are far below the paper's"
            )
        return terms if threshold is None else terms[terms["similarity"] > threshold]


def _spelling(key: str, passages: Sequence[str]) -> str:
    """Return the commonest way in which the passages write a term, such as GDP for gdp."""
    find = WordFinder([key])
    uses = (text[x : x + len(key)] for text in passages for x, _ in find(simplified(text)))
    return (Counter(uses).most_common(1) or [(key, 0)])[0][0]


def _place_of(term: str, text: str) -> int:
    """Return where the term first stands as words of its own, and not inside a longer word."""
    starts = occurrences(term, text) or [text.find(term)]
    if len(starts) == 1:
        return starts[0]
    cuts = {0, *(word.end for word in segment(text))}
    return next((x for x in starts if {x, x + len(term)} <= cuts), starts[0])


def _parts(terms: pd.DataFrame, weights: Weights) -> pd.DataFrame:
    """Return what each signal that is known so far adds to each term's score."""
    return pd.DataFrame({name: x * terms[name] for name, x in weights.items() if name in terms})


def _score(terms: pd.DataFrame, weights: Weights) -> pd.Series:
    return _parts(terms, weights).sum(axis=1)


def _why(parts: Mapping[str, float]) -> str:
    """List the parts of a score, from the largest down."""
    shown = sorted((item for item in parts.items() if abs(item[1]) >= 0.05), key=lambda x: -x[1])
    return ", ".join(f"{name} {part:+.1f}" for name, part in shown)
