"""Choosing keywords, lags and pooled indexes inside each training window.

A candidate is a column of features at a lag, or a pooled index. It is judged on the part of it that
the market's own past does not explain, so that a series which only echoes the market has nothing to
offer.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ms_finkw.forecasting.features import FORMS
from ms_finkw.forecasting.pooling import (
    SHRUNK_VIEWS,
    Pool,
    Pools,
    Views,
    components_of,
    pool,
    shrink,
    views_of,
)
from ms_finkw.forecasting.timing import Frequency

MAX_PICKS = 5
EXTRA_SQUARE = 4.0  # added to the square of a single series' threshold
# The |t| at which a pooled index is as likely real as not. A factor's t is more spread out, since
# its folds share their data.
POOL_THRESHOLDS = {"mean": 2.9, "factor": 3.8}
MIN_CONFIDENCE = 0.2


class Pick(NamedTuple):
    """A selected column of the features, and its lag."""

    column: int
    lag: int


class Shrinkage(NamedTuple):
    """The ridge regression on all the series in one training window, of what its picks leave."""

    effect: np.ndarray  # [days]
    confidence: float
    loadings: np.ndarray  # [SHRUNK_VIEWS, series]


class Selection(NamedTuple):
    """The result of forward selection and shrinkage in one training window."""

    picks: list[Pick | Pool]
    inputs: np.ndarray  # [days, picks]: what each adds to the market's past, on every day
    confidence: np.ndarray  # [picks]: the chance that each is real, which scales its effect
    correlations: np.ndarray  # [lags, columns]: partial correlations, or NaN with too little data
    threshold: float  # the |t| at which a single series has a confidence of one half
    loadings: dict[Pool, np.ndarray]  # each pooled index's weights on the series
    picked: np.ndarray  # [days]: the picks' effect on the target, by least squares
    shrinkage: Shrinkage


class Selector:
    """Forward selection in each training window, from day 0 to each of ``ends``.

    A weight of 0 leaves a day out. The placebo test repeats the selection hundreds of times. So
    sums over the days are carried from one window to the next.
    """

    def __init__(
        self,
        past: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        ends: Sequence[int],
        frequency: Frequency,
        horizon: int = 1,
    ) -> None:
        self.past = np.column_stack([past, np.ones(len(past))])
        self.weights, self.ends, self.frequency, self.horizon = weights, ends, frequency, horizon
        self.weighted = (np.column_stack([self.past, targets]) * weights[:, None]).astype(
            np.float32
        )
        self.bases = [_orthonormal_basis(self.past[:end], weights[:end]) for end in ends]
        self.errors = [self.unexplained(targets[:end], window) for window, end in enumerate(ends)]

    def __call__(self, features: np.ndarray) -> Iterator[Selection]:
        """Yield the selection for each window.

        ``features`` is [lags + days, columns], and begins that many lags before the first day.
        """
        lagged, squared = self.lagged(features), self.lagged(np.square(features))
        weights, views = self.weights.astype(np.float32), views_of(features, self.lagged)
        shrinker = Shrinker(self, views)
        products = np.zeros((len(lagged), features.shape[1], self.weighted.shape[1]))
        squares = np.zeros(products.shape[:2])
        for window, (start, end) in enumerate(zip([0, *self.ends], self.ends, strict=False)):
            for lag in range(len(lagged)):
                products[lag] += lagged[lag][start:end].T @ self.weighted[start:end]
                squares[lag] += weights[start:end] @ squared[lag][start:end]
            shrinker.add_days(slice(start, end))
            pools = pool(views, self.weights[:end] * self.errors[window])
            sums = products.reshape(squares.size, -1), squares.ravel()
            yield self._choose(window, lagged, pools, *sums, shrinker)

    def lagged(self, features: np.ndarray) -> list[np.ndarray]:
        """Return a view of the features for each lag. A row is what its day knows, or lag 1."""
        lags = self.frequency.lags
        return [features[lags - lag : len(features) - lag] for lag in range(lags)]

    def unexplained(self, values: np.ndarray, window: int) -> np.ndarray:
        """Return the residuals of ``values`` [days, ...], after a window's fit to the past."""
        end, basis = self.ends[window], self.bases[window]
        along = basis.T @ (self.weighted[:end, :-1].T @ values[:end])
        return np.asarray(values - self.past[: len(values)] @ (basis @ along))

    def freedom(self, window: int) -> int:
        """Return a window's degrees of freedom, after the market's past."""
        return max(
            np.count_nonzero(self.weights[: self.ends[window]]) - self.bases[window].shape[1], 1
        )

    def _choose(
        self,
        window: int,
        lagged: list[np.ndarray],
        pools: Pools,
        products: np.ndarray,
        squares: np.ndarray,
        shrinker: "Shrinker",
    ) -> Selection:
        """Pick candidates one by one, each time that whose t is the farthest above its threshold.

        For a single series that is a little above sqrt(2 log candidates), about the largest |t|
        that so many useless ones reach by chance. A pick near its threshold counts only in part.
        """
        end, basis, errors = self.ends[window], self.bases[window], self.errors[window]
        weights, singles = self.weights[:end], len(squares)
        days = np.count_nonzero(weights)
        known = squares * days / weights.sum() >= self.frequency.min_known
        threshold = math.sqrt(2 * math.log(max(known.sum(), 2 * len(lagged))) + EXTRA_SQUARE)
        can_pool = known.reshape(len(lagged), -1, len(FORMS))[0].any(axis=1).sum() > 1
        is_factor = np.r_[np.zeros(singles, bool), [x.method == "factor" for x in pools.names]]
        pooled = [POOL_THRESHOLDS[x.method] if can_pool else np.inf for x in pools.names]
        thresholds = np.r_[np.full(singles, threshold), pooled]

        products = np.vstack([products, pools.values[:end].T @ self.weighted[:end]])
        squares = np.r_[squares, weights @ np.square(pools.values[:end])]
        known = np.r_[known, np.full(len(pools.names), known.any())]
        along = products[:, :-1] @ basis  # each candidate along each direction already in the model
        target_along = self.weighted[:end, -1] @ self.past[:end] @ basis
        variances = squares - np.einsum("ij,ij->i", along, along)
        covariances = products[:, -1] - along @ target_along
        left = max(weights @ errors**2, 1e-30)

        def correlations() -> np.ndarray:
            """Return each candidate's partial correlation with the target, or NaN if unusable."""
            usable = known & (variances > 0.01 * squares) & ~(is_factor & (covariances < 0))
            return covariances / np.sqrt(np.where(usable, variances, np.nan) * left)

        before, confidence = correlations()[:singles].reshape(len(lagged), -1), []
        picks, inputs, directions = list[Pick | Pool](), list[np.ndarray](), list[np.ndarray]()
        while len(picks) < MAX_PICKS and left > 1e-30:
            # Targets that overlap repeat each other, so only every horizon-th day is news.
            periods = (self.freedom(window) - len(picks)) / self.horizon
            margins = np.nan_to_num(correlations() ** 2) * periods - thresholds**2
            best = int(margins.argmax())
            if (chance := special.expit(margins[best] / 2)) < MIN_CONFIDENCE:
                break
            confidence.append(chance)
            if best < singles:
                lag, column = divmod(best, lagged[0].shape[1])
                picks.append(Pick(column, lag + 1))
                values = lagged[lag][:, column]
            else:
                picks.append(pools.names[best - singles])
                values = pools.values[:, best - singles]
            inputs.append(values - self.past @ (basis @ along[best]))

            new = (weights * inputs[-1][:end]).astype(np.float32)
            shared = np.concatenate([new @ x[:end] for x in (*lagged, pools.values)]).astype(float)
            shared -= sum(direction * direction[best] for direction in directions)
            size = math.sqrt(variances[best])
            directions.append(shared / size)
            explained = covariances[best] / size
            variances = variances - directions[-1] ** 2
            covariances = covariances - directions[-1] * explained
            left -= explained**2
        columns = np.column_stack(inputs) if inputs else np.zeros((len(self.past), 0))
        roots = np.sqrt(weights)
        slopes = np.linalg.lstsq(columns[:end] * roots[:, None], errors * roots, None)[0]
        picked = columns @ (slopes * confidence)
        shrinkage = shrinker.fit(window, errors - picked[:end])
        if np.isnan(before).all():  # no series has enough data yet
            shrinkage = shrinkage._replace(confidence=0)
        loadings = dict(zip(pools.names, pools.loadings.T, strict=True))
        return Selection(
            picks, columns, np.array(confidence), before, threshold, loadings, picked, shrinkage
        )


class Shrinker:
    """The ridge regression on one set's series, whose sums grow with the selector's windows."""

    def __init__(self, selector: Selector, views: Views) -> None:
        self.selector, self.components = selector, components_of(views, selector.ends[0])
        self.inputs = np.hstack([views[name] @ self.components for name in SHRUNK_VIEWS])
        self.gram = np.zeros((self.inputs.shape[1],) * 2)
        self.with_past = np.zeros((self.inputs.shape[1], selector.past.shape[1]))

    def add_days(self, days: slice) -> None:
        inputs = self.inputs[days]
        self.gram += inputs.T * self.selector.weights[days].astype(np.float32) @ inputs
        self.with_past += inputs.T @ self.selector.weighted[days, :-1]

    def fit(self, window: int, errors: np.ndarray) -> Shrinkage:
        """Fit the ``errors`` of the days so far, on what the market's past leaves of the inputs."""
        selector, weights = self.selector, self.selector.weights[: len(errors)]
        along = self.with_past @ selector.bases[window]
        covariances = (weights * errors).astype(np.float32) @ self.inputs[: len(errors)]
        noise = selector.horizon * (weights @ errors**2) / selector.freedom(window) + 1e-30
        slopes, confidence = shrink(self.gram - along @ along.T, covariances, noise, weights.sum())
        effect = selector.unexplained(self.inputs @ slopes.astype(np.float32), window)
        return Shrinkage(
            effect, confidence, slopes.reshape(len(SHRUNK_VIEWS), -1) @ self.components.T
        )


def _orthonormal_basis(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return R such that the columns of x R are orthonormal under ``weights``, and span x's."""
    gram = x.T @ (x * weights[:, None])
    sizes = np.sqrt(np.diag(gram).clip(1e-30))
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    kept = values > 1e-6
    return vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None]
