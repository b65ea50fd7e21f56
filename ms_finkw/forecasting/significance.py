"""Whether a lower error could be chance."""

from collections.abc import Sequence

import numpy as np


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def diebold_mariano(errors: np.ndarray, baseline_errors: np.ndarray) -> float:
    """The one-sided p-value against "the squared errors are no smaller than the baseline's".

    The mean gain is divided by its Newey-West standard error over 4 (n / 100)^(2/9) lags, and
    compared with Student's t.
    """
    from scipy import stats
    from statsmodels.regression.linear_model import OLS

    gain = np.square(baseline_errors) - np.square(errors)
    if np.ptp(gain) == 0:
        return 0.0 if gain[0] > 0 else 1.0
    lags = int(4 * (len(gain) / 100) ** (2 / 9))
    fit = OLS(gain, np.ones(len(gain))).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    return float(stats.t.sf(fit.tvalues[0], len(gain) - 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """``p_values`` corrected for how many there are."""
    from statsmodels.stats.multitest import multipletests

    return [float(p) for p in multipletests(p_values, method="holm")[1]] if p_values else []
