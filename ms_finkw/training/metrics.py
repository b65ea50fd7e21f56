"""Precision, recall and F1 for every task, from 0 to 1. ``in_percent`` is for showing them."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

Scores = dict[str, float]


class Matches(NamedTuple):
    """Counts of true positives, predictions and true items, which add over batches and workers."""

    hits: float
    predicted: float
    true: float

    @classmethod
    def of_flags(cls, predicted: np.ndarray, true: np.ndarray) -> "Matches":
        """Count from two boolean arrays."""
        return cls(int((predicted & true).sum()), int(predicted.sum()), int(true.sum()))

    @classmethod
    def of_sets(cls, pairs: Iterable[tuple[Set[Any], Set[Any]]]) -> "Matches":
        """Count over pairs of a predicted set and a true one."""
        counts = [(len(predicted & true), len(predicted), len(true)) for predicted, true in pairs]
        return cls(*map(sum, zip((0, 0, 0), *counts, strict=True)))

    def scores(self) -> Scores:
        """Return precision, recall and F1. Each is 0 where it would divide by 0."""
        return {
            "precision": self.hits / max(self.predicted, 1),
            "recall": self.hits / max(self.true, 1),
            "f1": 2 * self.hits / max(self.predicted + self.true, 1),
        }

    def precision_interval(self) -> tuple[float, float]:
        """Return Wilson's 95% interval for the precision."""
        from scipy import stats

        if not self.predicted:
            return 0.0, 1.0
        low, high = stats.binomtest(self.hits, self.predicted).proportion_ci(method="wilson")
        return float(low), float(high)


def precision_at_recall(scores: np.ndarray, true: np.ndarray, recall: float) -> float:
    """Return the precision at the highest threshold that finds this share of the true items."""
    if not true.any():
        return 0.0
    threshold = -np.quantile(-scores[true], recall, method="inverted_cdf")
    return Matches.of_flags(scores >= threshold, true).scores()["precision"]


def macro_scores(true: np.ndarray, predicted: np.ndarray) -> Scores:
    """Return macro averages over the labels that occur, and the share of wholly right rows.

    Both arrays are [texts, labels], and are above 0 where a text has a label.
    """
    from sklearn import metrics

    # With a single column, scikit-learn would take 0 and 1 for two labels.
    true, predicted = (np.pad(x > 0, ((0, 0), (0, 1))) for x in (true, predicted))
    occurring = np.flatnonzero((true | predicted).any(axis=0)).tolist() or [0]
    *averages, _ = metrics.precision_recall_fscore_support(
        true, predicted, labels=occurring, average="macro", zero_division=0
    )
    scores = dict(zip(("precision", "recall", "f1"), map(float, averages), strict=True))
    return scores | {"accuracy": float(metrics.accuracy_score(true, predicted))}


def in_percent(scores: Mapping[str, float]) -> Scores:
    return {name: 100 * value for name, value in scores.items()}
