"""How long a stretch each search volume covers, told from the days before it alone.

Between two weekly values a file may have no rows, zeros or repeats, and perhaps only trading days.
So what counts is the time from one new value to the next. A series may change its frequency.
"""

from typing import NamedTuple

import pandas as pd

WEEKLY, MONTHLY = 5, 15  # from so many days between new values; a holiday can shorten a week
RECENT = 5


class Rhythm(NamedTuple):
    """On each day that has a new value."""

    gap: pd.Series  # the days since the one before
    usual: pd.Series  # the median of the recent gaps


def rhythm(daily: pd.Series) -> Rhythm:
    positive = daily[daily > 0]
    after_a_pause = positive.index.to_series().diff().dt.days >= 7
    gap = positive.index[(positive != positive.shift()) | after_a_pause].to_series().diff().dt.days
    return Rhythm(gap, gap.rolling(RECENT, min_periods=1).median())


def when_complete(daily: pd.Series) -> pd.Series:
    """Each value on the last day that it covers, and NaN for padding and for monthly values.

    A week is taken to begin on its date, as in Google Trends. In doubt, a value waits a week.
    """
    gap, usual = rhythm(daily)
    longest = pd.concat([gap, usual], axis=1).max(axis=1).fillna(WEEKLY)
    weekly = longest.index[(longest >= WEEKLY) & ~(usual >= MONTHLY) & ~(gap > 27)]
    weeks = daily[weekly].shift(6, freq="D")
    return daily.mask(_since(longest >= WEEKLY, daily)).fillna(weeks)


def only_daily(daily: pd.Series) -> pd.Series:
    return daily.mask(_since(rhythm(daily).usual >= WEEKLY, daily))


def steady_from(daily: pd.Series, days: int) -> pd.Timestamp | None:
    """When new values first came, eight times running, ``days`` or more apart."""
    starts = (rhythm(daily).usual >= days).rolling(8).sum().shift(-7) == 8
    return starts.idxmax() if starts.any() else None


def without_false_zeros(search: pd.DataFrame) -> pd.DataFrame:
    """A zero is a gap where the series was above zero on four in five of the weekdays before it."""
    positive = (search > 0).astype(float).where(search.notna())
    positive[pd.DatetimeIndex(search.index).day_of_week >= 5] = float("nan")
    usually_positive = positive.rolling(60, min_periods=1).mean().shift() >= 0.8
    return search.mask((search == 0) & usually_positive)


def _since(flags: pd.Series, daily: pd.Series) -> pd.Series:
    """On every day, the flag of the latest new value."""
    return flags.reindex(daily.index, method="ffill", fill_value=False).astype(bool)
