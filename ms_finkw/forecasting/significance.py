"""Tests of whether a lower forecast error could be due to chance."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
POWER = 0.8
# The part of a keyword's true gain that the test sees. The rest is lost in estimating its usual
# level, its weekday effects, its coefficient and the days' weights. It was set by simulation.
EFFICIENCY = 0.75
ENOUGH_PLACEBOS = 10  # once so many match the real series, more would change no verdict
MIN_GAIN = 0.005  # of the squared error; a smaller gain is negligible, however sure it is
MIN_PERIODS = 60  # on fewer, the tests reject a true null up to 9% of the time


class Hurdle(NamedTuple):
    """The share of squared error that keywords must remove, besides passing the test."""

    gain: float
    evenness: float  # 1 if all days have the same variance, and less where a few days decide


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def hac_error(values: np.ndarray, horizon: int = 1) -> float:
    """Return the Newey-West standard error of the mean.

    It has 4 (n / 100)^(2/9) lags, and two more for each period by which the targets overlap.
    """
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    lags = min(int(4 * (len(values) / 100) ** (2 / 9)) + 2 * (horizon - 1), len(values) - 1)
    return math.sqrt(S_hac_simple(values - values.mean(), lags)[0, 0]) / len(values)


def hac_t(values: np.ndarray, horizon: int = 1) -> float:
    """Return the t of the mean, with ``hac_error``."""
    if np.ptp(values) == 0:
        return math.inf if values[0] > 0 else -math.inf
    return float(values.mean() / hac_error(values, horizon))


def upper_tail(t: float, days: int) -> float:
    """Return the one-sided p-value of a t statistic over ``days`` days that do not overlap."""
    from scipy import stats

    return float(stats.t.sf(t, max(days - 1, 1)))


def diebold_mariano(errors: np.ndarray, baseline_errors: np.ndarray, horizon: int = 1) -> float:
    """Return the one-sided p-value for "the squared errors are no smaller than the baseline's"."""
    return upper_tail(
        hac_t(np.square(baseline_errors) - np.square(errors), horizon), len(errors) // horizon
    )


def clark_west(baseline_errors: np.ndarray, added: np.ndarray, horizon: int = 1) -> float:
    """Return the t of Clark and West (2007), for a forecast that is the baseline plus ``added``.

    A useless addition makes a nested model worse, not equal, which biases Diebold-Mariano against
    it. So added^2 is given back: e^2 - (e - added)^2 + added^2 = 2 e added.
    """
    return hac_t(2 * baseline_errors * added, horizon)


def placebo_p(real: float, placebos: Iterable[float]) -> float:
    """Return the share of placebos that reach ``real``, stopping early (Besag and Clifford)."""
    count = reached = 0
    for count, statistic in enumerate(placebos, 1):
        reached += statistic >= real
        if reached == ENOUGH_PLACEBOS:
            return reached / count
    return (reached + 1) / (count + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values with Holm's correction for multiple tests."""
    from statsmodels.stats.multitest import multipletests

    return [float(p) for p in multipletests(p_values, method="holm")[1]] if p_values else []


@functools.lru_cache(maxsize=4096)
def smallest_gain(
    training_days: int, threshold: float, test_days: int, tests: int, hurdle: Hurdle
) -> float:
    """Return the share of the squared error that a keyword must explain to be found with POWER.

    A share s gives t = sqrt(days * s). The keyword must be chosen in training. On the test days it
    must then both pass the test and clear the hurdle, which mostly go together.
    """
    from scipy import special

    shares = np.geomspace(1e-4, 1, 2000)
    seen = EFFICIENCY * shares
    chosen = special.ndtr(np.sqrt(training_days * seen) - threshold)
    passes = special.ndtr(np.sqrt(test_days * seen) + special.ndtri(ALPHA / tests))
    clears = special.ndtr((seen - hurdle.gain) / np.sqrt(4 * seen / test_days / hurdle.evenness))
    enough = chosen * np.minimum(passes, clears) >= POWER
    return float(shares[enough.argmax()]) if enough.any() else 1.0
