"""Pooling a set's series, for a signal of which each series carries only a little.

Two kinds of index compete with single series to be picked. The *mean* gives every series the same
weight. The *factor* is one component of partial least squares: it weights each series by its
covariance with the target, and so also finds signs. *Shrinkage* then takes what the picks leave,
by a ridge regression on all the series.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ms_finkw.forecasting.features import FORMS

METHODS = ("mean", "factor")
POOLED_LAGS = 5
FOLDS = 5
SHRUNK_VIEWS = ("level", 1), ("change", 1), ("average", 1)
MAX_COMPONENTS = 32  # of the series, which bounds the cost of shrinkage
PRIOR_SHARES = np.array([0.003, 0.01, 0.03, 0.1])  # of the variance, that the series may explain

Views = dict[tuple[str, int], np.ndarray]  # [days, series] by form and lag


class Pool(NamedTuple):
    """One pooled index. Its form is one of ``FORMS``, or the average level of the last periods."""

    method: str
    form: str
    lag: int


class Pools(NamedTuple):
    """The pooled indexes of one training window."""

    names: list[Pool]
    values: np.ndarray  # [days, pools]
    loadings: np.ndarray  # [series, pools]: the weights that the days after training get


def views_of(features: np.ndarray, lagged: Callable[[np.ndarray], list[np.ndarray]]) -> Views:
    """Return what may be pooled. The lags share one array, which then stays in the CPU's cache."""
    by_form = (np.ascontiguousarray(features[:, n :: len(FORMS)]) for n in range(len(FORMS)))
    levels, changes = (lagged(values)[:POOLED_LAGS] for values in by_form)
    return {
        **{("level", lag): values for lag, values in enumerate(levels, 1)},
        ("change", 1): changes[0],
        ("average", 1): sum(levels[1:], levels[0]) / np.float32(len(levels)),
    }


def pool(views: Views, errors: np.ndarray) -> Pools:
    """Pool each view by each method. ``errors`` are the weighted residuals of the training days.

    On the days that set its weights, a factor would fit even noise. So each fifth of the training
    days gets the factor of the other four fifths, and can then be judged as any other series is.
    """
    folds = np.arange(len(errors)) * FOLDS // len(errors)
    by_fold = (errors * (folds == np.arange(FOLDS)[:, None])).astype(np.float32)
    names, values, loadings = [], [], []
    for (form, lag), view in views.items():
        own = by_fold @ view[: len(errors)]
        own -= own.mean(axis=1, keepdims=True)  # what the series have in common is the mean's
        total = own.sum(axis=0)
        equal = np.full_like(total, 1 / len(total))
        weights = np.vstack([total - own, total * (1 - 1 / FOLDS), equal])
        indexes, rows = view @ weights.T, np.arange(len(view))
        factor = indexes[rows, np.r_[folds, np.full(len(view) - len(folds), FOLDS)]]
        names += [Pool(method, form, lag) for method in METHODS]
        values += [indexes[:, -1], factor]
        loadings += [equal, weights[FOLDS]]
    return Pools(names, np.column_stack(values), np.column_stack(loadings))


def components_of(views: Views, days: int) -> np.ndarray:
    """Return the weights [series, components] of the series' main directions in the first days."""
    levels = views["level", 1][:days]
    if levels.shape[1] <= MAX_COMPONENTS:
        return np.eye(levels.shape[1], dtype=np.float32)
    from sklearn.utils.extmath import randomized_svd

    return np.asarray(randomized_svd(levels, MAX_COMPONENTS, n_iter=2, random_state=0)[2].T)


def shrink(
    gram: np.ndarray, covariances: np.ndarray, noise: float, days: float
) -> tuple[np.ndarray, float]:
    """Return ridge coefficients, averaged over ``PRIOR_SHARES``, and the chance that they are real.

    Each prior is weighted by its marginal likelihood. ``noise`` is the variance of the errors.
    """
    values, vectors = np.linalg.eigh(gram)
    values, along = values.clip(0), covariances @ vectors
    priors = PRIOR_SHARES[:, None] * days / max(values.sum(), 1e-9)
    gains = priors / (1 + priors * values)
    evidence = (gains @ along**2 / noise - np.log1p(priors * values).sum(axis=1)) / 2
    total = special.logsumexp(evidence)
    coefficients = vectors @ (special.softmax(evidence) @ gains * along)
    return coefficients, float(special.expit(total))
