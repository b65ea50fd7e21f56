"""The paper's screen: each series' best lag by Pearson correlation with the close."""

import numpy as np
import pandas as pd

from ms_finkw.forecasting.outcome import screen_table
from ms_finkw.forecasting.study import MAX_LAG, Study
from ms_finkw.inputs.frequency import only_daily, without_false_zeros
from ms_finkw.report.phrases import Phrase

MIN_COVERAGE = 0.9
PASSES, WEAK = Phrase("passes"), Phrase("weak")


def on_trading_days(study: Study, delay: int = 0) -> pd.DataFrame:
    """As in the paper, searches on days without trading are dropped. So are weekly values."""
    search, holidays = study.search.values, study.periods.holidays
    daily = pd.DataFrame(
        {word: only_daily(x, holidays) for word, x in search.items()}, search.index
    )
    return without_false_zeros(daily).reindex(study.days).shift(delay)


def screen(
    study: Study, volumes: pd.DataFrame, min_correlation: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By keyword: the correlation at each lag, and ``screen_table``.

    Only the training days are seen. The paper's Table 7 very likely saw its test days too.
    """
    close, numbers = study.target.actual.to_numpy()[study.train], range(1, MAX_LAG + 1)
    rows = [
        [pearson(series.shift(lag).to_numpy()[study.train], close) for lag in numbers]
        for _, series in volumes.items()
    ]
    lags = pd.DataFrame(rows, volumes.columns.rename("keyword"), numbers, float)
    coverage, results = volumes.iloc[study.train].notna().mean(), {}
    for keyword, strongest in lags.abs().max(axis=1).items():
        if coverage[keyword] < MIN_COVERAGE:
            results[keyword] = Phrase("little_known", percent=int(100 * coverage[keyword]))
        elif np.isnan(strongest):
            results[keyword] = Phrase("constant")
        else:
            results[keyword] = PASSES if strongest > min_correlation else WEAK
    return lags, screen_table(lags, coverage, results)


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Over the days when both are known; NaN where either is constant."""
    known = ~np.isnan(x + y)
    x, y = x[known], y[known]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])
