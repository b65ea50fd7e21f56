"""The paper's screen: each series' best lag by Pearson correlation with the close."""

import numpy as np
import pandas as pd

from ms_finkw.forecasting.study import MAX_LAG, Study

MIN_COVERAGE = 0.9
PASSES = "passes"


def screen(study: Study, min_correlation: float) -> pd.DataFrame:
    """For each keyword: ``lag``, ``correlation``, ``coverage`` and ``result``, strongest first.

    Only the training days are seen. The paper's Table 7 very likely saw its test days too.
    """
    close = study.close.iloc[study.train].to_numpy()
    rows = []
    for keyword, series in study.search.items():
        lagged = (series.shift(lag).iloc[study.train].to_numpy() for lag in range(1, MAX_LAG + 1))
        by_lag = np.array([pearson(values, close) for values in lagged])
        best = int(np.argmax(np.nan_to_num(np.abs(by_lag))))
        coverage = float(series.iloc[study.train].notna().mean())
        if coverage < MIN_COVERAGE:
            result = f"known on only {int(100 * coverage)}% of the training days"
        elif np.isnan(by_lag[best]):
            result = "never changes"
        else:
            result = PASSES if abs(by_lag[best]) > min_correlation else "too weak"
        lag = None if np.isnan(by_lag[best]) else best + 1
        rows.append((keyword, lag, by_lag[best], coverage, result))
    table = pd.DataFrame(rows, columns=["keyword", "lag", "correlation", "coverage", "result"])
    table = table.astype({"lag": "Int64", "correlation": float}).set_index("keyword")
    return table.sort_values("correlation", key=np.abs, ascending=False, kind="stable")


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Over the days when ``x`` is known; NaN where either is constant."""
    known = ~np.isnan(x)
    x, y = x[known], y[known]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])
