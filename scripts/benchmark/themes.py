"""How well two or three seeds keep to their theme.

themes.jsonl has twelve themes, with model-labelled lists of the terms that belong to each. "On
theme" counts the top 50 that are listed, and "fresh" those of them that hold no seed. The companies
and people of a theme are passed over.
"""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from ms_finkw import InputError, expand
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.blend import WEIGHTS, Blend, Weights
from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.text.folding import fold

from . import peers
from .measures import SEED_SETS, measures

TOP = 50
FITTED = ["meaning", "topic", "neighbours", "specificity", "importance", "everyday"]


class Theme(NamedTuple):
    theme: str
    corpus: str
    seeds: list[str]
    on_theme: list[str]
    names: list[str]

    def lists(self, words: Iterable[str]) -> list[bool]:
        """Return whether each of the words is on theme."""
        listed = set(map(fold, self.on_theme))
        return [fold(word) in listed for word in words]

    def counts(self, words: Iterable[str]) -> tuple[int, int]:
        """Return how many of the top words are on theme, and how many of those are fresh."""
        seeds, skipped = list(map(fold, self.seeds)), set(map(fold, self.seeds + self.names))
        top = list(itertools.islice((x for x in map(fold, words) if x not in skipped), TOP))
        hits = list(itertools.compress(top, self.lists(top)))
        return len(hits), sum(not any(seed in word for seed in seeds) for word in hits)


LINES = Path(__file__).with_name("themes.jsonl").read_text("utf-8").splitlines()
THEMES = [Theme(**json.loads(line)) for line in LINES]


def compare(data: Path) -> None:
    """Print the blend, the blend without each signal, and then the peers."""
    corpus = functools.cache(lambda name: Corpus.of_files([data / name]))
    ablations = [name for name in WEIGHTS if name not in ("cause", "negative")]
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in ["", *ablations]}
    blends = [Blend(ExpandRequest(seeds=theme.seeds), corpus(theme.corpus)) for theme in THEMES]
    broad = [Blend(ExpandRequest(seeds=seeds), corpus("corpus")) for seeds in SEED_SETS]
    for name in tables:
        weights = {**WEIGHTS, name: 0}
        tables[name] = [_ranked(blend, weights) for blend in blends]
        _report(f"without {name}" if name else "blend", (x["keyword"] for x in tables[name]))
        lists = [list(map(fold, _ranked(blend, weights)["keyword"])) for blend in broad]
        print(f"  from the 87 seeds: {measures(data, lists)}", flush=True)

    examples = list(map(_examples, THEMES, blends))
    unseen = (_fit(examples[:n] + examples[n + 1 :]) for n in range(len(THEMES)))
    _report(
        "blend, fitted to the other themes", (x["keyword"] for x in map(_ranked, blends, unseen))
    )
    print("  fitted to all:", _fit(examples))
    rows = pd.concat(
        x.assign(hit=y.lists(x["keyword"])) for x, y in zip(tables[""], THEMES, strict=True)
    )
    print("  on theme, by the mark weak:", rows.groupby("weak")["hit"].mean().round(2).to_dict())
    for theme, table in zip(THEMES, tables[""], strict=True):
        print(f"  {theme.theme}:", *table["keyword"][:TOP], flush=True)
    del blends, broad
    _compare_peers(corpus)


def _compare_peers(corpus: Callable[[str], Corpus]) -> None:
    kinds = {
        "jieba TF-IDF": peers.TfIdf,
        "Word2Vec": peers.SkipGramOnTerms,
        "KeyBERT": peers.KeyBertNearSeeds,
    }
    for name, kind in kinds.items():
        built = {x: kind(corpus(x).paragraphs()) for x in {theme.corpus for theme in THEMES}}
        _report(name, (built[theme.corpus](list(map(fold, theme.seeds))) for theme in THEMES))
    _report("paper", (_by_paper(theme.seeds, corpus(theme.corpus)) for theme in THEMES))


def _by_paper(seeds: list[str], corpus: Corpus) -> list[str]:
    """Return the paper's keywords, which are none if no word passes its threshold."""
    try:
        return list(expand(seeds, corpus, method="paper")["keyword"])
    except InputError:
        return []


def _ranked(blend: Blend, weights: Weights) -> pd.DataFrame:
    return blend.rank(weights).sort_values(["score", "keyword"], ascending=[False, True])[:100]


def _examples(theme: Theme, blend: Blend) -> pd.DataFrame:
    """Return the signals of a theme's candidates, with their labels.

    Those below the finalists get the finalists' mean importance.
    """
    terms, _ = blend.candidates(WEIGHTS, 6 * TOP)
    terms = terms.assign(importance=blend.with_importance(terms[: 2 * TOP])["importance"])
    terms = terms[FITTED].fillna(terms["importance"].mean()).assign(hit=theme.lists(terms["key"]))
    return terms.assign(theme=theme.theme)


def _fit(examples: Sequence[pd.DataFrame]) -> Weights:
    """Fit the main weights by logistic regression, with an intercept for each theme."""
    table = pd.concat(examples)
    inputs = np.hstack([table[FITTED], 3 * pd.get_dummies(table["theme"])])
    model = LogisticRegression(solver="newton-cholesky").fit(inputs, table["hit"])
    return {**WEIGHTS, **dict(zip(FITTED, model.coef_[0].round(2).tolist(), strict=False))}


def _report(name: str, lists: Iterable[Iterable[str]]) -> None:
    counts = np.array([theme.counts(words) for theme, words in zip(THEMES, lists, strict=True)])
    on_theme, fresh = counts.mean(axis=0)
    print(f"{name}: {on_theme:.1f} on theme, {fresh:.1f} fresh", counts[:, 0], flush=True)
