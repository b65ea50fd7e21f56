"""Search volumes as stationary features, on the first trading day that could have known them.

Every step looks backwards only, so later volumes change no earlier feature.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.inputs.frequency import when_complete, without_false_zeros

FORMS = ("level", "change")
USUAL_DAYS = 56  # eight whole weeks
PATTERN_WEEKS = 52
SCALE_DAYS = 250
MAX_FILL = 4  # trading days, which is also how long a weekly value has to last
MAX_SIZE = 4.0  # standard deviations
SUNDAY = 6


class Attention(NamedTuple):
    features: np.ndarray  # [days, series, FORMS], of variance about 1, and 0 where unknown
    known: pd.DataFrame


def attention(search: pd.DataFrame, calendar: pd.DatetimeIndex, delay: int = 0) -> Attention:
    """Day t gets the mean of all that came out since the trading day before it."""
    daily = search.reindex(pd.date_range(search.index[0], calendar[-1]))
    volumes = daily.where(daily >= 0).apply(when_complete)
    abnormal = _abnormal(without_false_zeros(volumes), calendar)
    first_use = calendar.searchsorted(daily.index + pd.Timedelta(days=delay), side="right")
    level = abnormal.groupby(first_use).mean().reindex(range(len(calendar))).set_axis(calendar)
    level = level.ffill(limit=MAX_FILL)
    features = np.stack([_standardised(level), _standardised(level.diff())], axis=-1)
    return Attention(features.astype(np.float32), level.notna())


def _abnormal(volumes: pd.DataFrame, calendar: pd.DatetimeIndex) -> pd.DataFrame:
    """The log volume, less its mean over the last eight weeks and what is usual for the weekday."""
    floor = 0.05 * volumes.rolling(USUAL_DAYS, min_periods=1).mean()  # so that 0 has a log
    logs = np.log(volumes + floor.where(floor > 0))
    excess = logs - logs.rolling(USUAL_DAYS, min_periods=4).mean().shift()

    def pattern(days: pd.DataFrame) -> pd.DataFrame:
        window = days.rolling(PATTERN_WEEKS, min_periods=0)
        return (window.sum() / (window.count() + 1)).shift(fill_value=0)

    dates = pd.DatetimeIndex(volumes.index)
    holiday = ~dates.isin(calendar) & (dates > calendar[0]) & (dates.day_of_week < 5)
    kinds = np.where(holiday, SUNDAY, dates.day_of_week)
    return excess - pd.concat(pattern(days) for _, days in excess.groupby(kinds)).sort_index()


def _standardised(values: pd.DataFrame) -> np.ndarray:
    size = np.sqrt(values.pow(2).rolling(SCALE_DAYS, min_periods=20).mean().clip(lower=1e-12))
    return np.asarray((values / size).clip(-MAX_SIZE, MAX_SIZE).fillna(0))
