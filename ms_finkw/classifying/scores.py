"""The paper's measures, from 0 to 1. Rows are texts, and columns labels."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

Scores = dict[str, float]


def label_scores(true: np.ndarray, called: np.ndarray) -> Scores:
    """Macro precision, recall and F1 over the labels that occur in either, and the exact rows."""
    true, called = true > 0, called > 0
    seen = (true | called).any(axis=0)
    hits, wanted, given = (x[:, seen].sum(axis=0) for x in (true & called, true, called))
    shares = {
        "precision": hits / np.maximum(given, 1),
        "recall": hits / np.maximum(wanted, 1),
        "f1": 2 * hits / (wanted + given),
    }
    macro = {name: float(x.sum() / max(len(x), 1)) for name, x in shares.items()}
    return macro | {"accuracy": float((true == called).all(axis=1).mean())}


def mean_loss(true: np.ndarray, logits: np.ndarray, many: bool) -> float:
    losses = (
        np.logaddexp(0, logits) - true * logits if many else -true * special.log_softmax(logits, 1)
    )
    return float(losses.sum(axis=1).mean())


def over_folds(folds: Sequence[Mapping[str, float]]) -> dict[str, dict[str, float | None]]:
    """Each score's mean, and its standard deviation where there are several."""
    columns = {name: [fold[name] for fold in folds] for name in folds[0]}
    return {
        name: {"mean": float(np.mean(x)), "spread": float(np.std(x, ddof=1)) if x[1:] else None}
        for name, x in columns.items()
    }
