"""Choosing keywords and lags inside each training window.

A candidate is a column of features at a lag. It is judged on the part of it that the market's own
past does not explain, so that a series which only echoes the market has nothing to offer.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.forecasting.study import MAX_LAG

MAX_PICKS = 5
EXTRA_THRESHOLD = 0.75  # added to the threshold after the first pick
MIN_KNOWN_DAYS = 60


class Pick(NamedTuple):
    """A selected column of the features, and its lag."""

    column: int
    lag: int


class Selection(NamedTuple):
    """The result of forward selection in one training window."""

    picks: list[Pick]
    inputs: np.ndarray  # [days, picks]: what each adds to the market's past, on every day
    correlations: np.ndarray  # [lags, columns]: partial correlations, or NaN with too little data
    threshold: float  # the |t| that a pick had to exceed


class Selector:
    """Forward selection in each training window, from day 0 to each of ``ends``.

    A weight of 0 leaves a day out. The placebo test repeats the selection hundreds of times. So
    sums over the days are carried from one window to the next, and no lagged copy of the features
    is ever made.
    """

    def __init__(
        self, past: np.ndarray, targets: np.ndarray, weights: np.ndarray, ends: Sequence[int]
    ) -> None:
        self.past = np.column_stack([past, np.ones(len(past))])
        self.targets, self.weights, self.ends = targets, weights, ends
        both = np.column_stack([self.past, targets])
        self.weighted = (both * weights[:, None]).astype(np.float32)
        self.bases = [_orthonormal_basis(self.past[:end], weights[:end]) for end in ends]

    def __call__(self, features: np.ndarray) -> Iterator[Selection]:
        """Yield the selection for each window.

        ``features`` is [MAX_LAG + days, columns], and begins ``MAX_LAG`` days before the first day.
        """
        lagged, squared = _lagged(features), _lagged(np.square(features))
        weights = self.weights.astype(np.float32)
        products = np.zeros((MAX_LAG, features.shape[1], self.weighted.shape[1]))
        squares = np.zeros(products.shape[:2])
        for start, end, basis in zip([0, *self.ends], self.ends, self.bases, strict=False):
            for lag in range(MAX_LAG):
                products[lag] += lagged[lag][start:end].T @ self.weighted[start:end]
                squares[lag] += weights[start:end] @ squared[lag][start:end]
            yield self._choose(
                lagged, products.reshape(squares.size, -1), squares.ravel(), end, basis
            )

    def _choose(
        self,
        lagged: list[np.ndarray],
        products: np.ndarray,
        squares: np.ndarray,
        end: int,
        basis: np.ndarray,
    ) -> Selection:
        """Pick candidates one by one, while the best |t| exceeds sqrt(2 log candidates).

        That is about the largest |t| that so many useless candidates reach by chance. They still
        pass it in one window of five. So later picks face a higher threshold, since a false pick
        spoils a true one.
        """
        weights, targets = self.weights[:end], self.targets[:end]
        along = products[:, :-1] @ basis  # each candidate along each direction already in the model
        target_along = (weights * targets) @ self.past[:end] @ basis
        variances = squares - np.einsum("ij,ij->i", along, along)
        covariances = products[:, -1] - along @ target_along
        left = max(weights @ targets**2 - target_along @ target_along, 1e-30)
        days = np.count_nonzero(weights)
        known = squares * days / weights.sum() >= MIN_KNOWN_DAYS
        threshold = math.sqrt(2 * math.log(max(known.sum(), 2 * MAX_LAG)))

        def correlations() -> np.ndarray:
            """Return each feature's partial correlation with the target, or NaN if unusable."""
            usable = known & (variances > 0.01 * squares)
            return covariances / np.sqrt(np.where(usable, variances, np.nan) * left)

        before = correlations().reshape(MAX_LAG, -1)
        picks, inputs, directions = list[Pick](), list[np.ndarray](), list[np.ndarray]()
        while len(picks) < MAX_PICKS and left > 1e-30:
            shares = np.nan_to_num(correlations() ** 2)
            best, bar = int(shares.argmax()), threshold + EXTRA_THRESHOLD * bool(picks)
            if shares[best] * (days - basis.shape[1] - len(picks)) <= bar**2:
                break
            lag, column = divmod(best, before.shape[1])
            picks.append(Pick(column, lag + 1))
            inputs.append(lagged[lag][:, column] - self.past @ (basis @ along[best]))

            new = (weights * inputs[-1][:end]).astype(np.float32)
            shared = np.concatenate([new @ values[:end] for values in lagged]).astype(float)
            shared -= sum(direction * direction[best] for direction in directions)
            size = math.sqrt(variances[best])
            directions.append(shared / size)
            explained = covariances[best] / size
            variances = variances - directions[-1] ** 2
            covariances = covariances - directions[-1] * explained
            left -= explained**2
        columns = np.column_stack(inputs) if inputs else np.zeros((len(self.past), 0))
        return Selection(picks, columns, before, threshold)


def _lagged(features: np.ndarray) -> list[np.ndarray]:
    """Return a view of the features for each lag. A row is what its day knows, so it is lag 1."""
    return [features[MAX_LAG - lag : len(features) - lag] for lag in range(MAX_LAG)]


def _orthonormal_basis(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return R such that the columns of x R are orthonormal under ``weights``, and span x's."""
    gram = x.T @ (x * weights[:, None])
    sizes = np.sqrt(np.diag(gram).clip(1e-30))
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    kept = values > 1e-6
    return vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None]
