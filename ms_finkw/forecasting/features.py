"""Searches and mentions as stationary features, each placed in the first period that could know it.

Every step looks backwards only, so later values change no earlier feature.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.forecasting.targets import usual_for_the_month
from ms_finkw.forecasting.timing import Frequency, Periods, volumes_by_last_day
from ms_finkw.inputs.frequency import RECENT_DAYS, is_signed, without_false_zeros
from ms_finkw.inputs.search import SearchVolumes

FORMS = ("level", "change")
USUAL_DAYS = 56  # eight whole weeks
YEAR_DAYS = 366
PATTERN_WEEKS = 52
MAX_SIZE = 4.0  # standard deviations
SUNDAY = 6
# Mentions are scaled by at least this share of the noise that a common word's count has by chance.
LEAST_NOISE = 0.5

Seams = Mapping[str, Sequence[pd.Timestamp]]


class SearchFeatures(NamedTuple):
    values: np.ndarray  # [periods, series, FORMS], of variance about 1, and 0 where unknown
    known: pd.DataFrame  # by period and series, whether there is a recent volume

    def of(self, words: Sequence[str], periods: int) -> np.ndarray:
        """Return some series' features in the last periods, as [periods, series * FORMS]."""
        return self.values[-periods:, self.known.columns.get_indexer(words)].reshape(periods, -1)


def search_features(
    search: SearchVolumes, periods: Periods, delays: Sequence[int] = (0,)
) -> list[SearchFeatures]:
    """Return each period's features, from the values published since the previous period began.

    They are returned for each of ``delays``, which is the days that a value takes to be published.
    """
    kinds: list[Callable[[int], SearchFeatures]] = []
    if len(search.searches.columns):
        kinds.append(_of_searches(search, periods))
    if len(search.documents.columns):
        kinds.append(
            lambda x: _level_and_change(
                _abnormal_mentions(search, periods, x), periods, LEAST_NOISE
            )
        )
    found = [zip(*(kind(delay) for kind in kinds), strict=True) for delay in delays]
    return [
        SearchFeatures(np.concatenate(x, axis=1), pd.concat(known, axis=1)) for x, known in found
    ]


def _abnormal_mentions(search: SearchVolumes, periods: Periods, delay: int) -> pd.DataFrame:
    """Return how far each period's count is from what the share of the last eight weeks implies.

    The distance is between square roots (Anscombe's transform), where chance alone has a variance
    of 1 for a common word and less for a rare one. So one mention of a rare word is a small event.
    """
    documents = search.documents.fillna(0)
    counts = (search.values[documents.columns].reindex(documents.index) * documents).fillna(0)
    rows, numbers = periods.first_to_use(documents.index, delay), range(len(periods.dates))
    counts, documents = (
        x.groupby(rows).sum().reindex(numbers, fill_value=0).set_axis(periods.dates)
        for x in (counts, documents)
    )
    window = f"{_usual_days(periods)}D"
    lately = [x.rolling(window, closed="left").sum() for x in (counts, documents)]
    expected = documents.where(documents > 0) * lately[0] / lately[1]
    return 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 3 / 8))


def _level_and_change(
    abnormal: pd.DataFrame, periods: Periods, least_size: float = 1e-6
) -> SearchFeatures:
    """Return the standardised level and change of each period's abnormal attention."""
    if periods.frequency.period == "month":
        abnormal = abnormal - usual_for_the_month(abnormal).fillna(0)
    level = abnormal.ffill(limit=periods.frequency.fill)
    forms = np.stack(
        [_standardised(x, periods.frequency, least_size) for x in (level, level.diff())], axis=-1
    )
    return SearchFeatures(forms.astype(np.float32), level.notna())


def _of_searches(search: SearchVolumes, periods: Periods) -> Callable[[int], SearchFeatures]:
    """Return a function from a delay to the features of the series that are search volumes."""
    volumes, is_monthly = volumes_by_last_day(search, periods), periods.frequency.period == "month"
    volumes = without_false_zeros(volumes, YEAR_DAYS if is_monthly else RECENT_DAYS)
    signed = volumes.loc[:, (volumes < 0).any()]
    # A series is used in logs, and also as it is if it turns out to be signed.
    logs = _logs(volumes.where(volumes >= 0), search.seams, _usual_days(periods))
    forms = [logs, signed] if signed.size else [logs]
    daily = forms if is_monthly else [_abnormal(x, periods.holidays, search.seams) for x in forms]

    def features(delay: int) -> SearchFeatures:
        rows = periods.first_to_use(volumes.index, delay)

        def by_period(values: pd.DataFrame) -> pd.DataFrame:
            means = values.groupby(rows).mean()
            return means.reindex(range(len(periods.dates))).set_axis(periods.dates)

        abnormal = list(map(by_period, daily))
        if is_monthly:
            abnormal = [x - _recent_mean(x, search.seams, 3, lag=1, window=12) for x in abnormal]
        (values, known), *as_they_are = (_level_and_change(x, periods) for x in abnormal)
        for column, word in enumerate(signed):
            since = by_period(is_signed(signed[word]).to_frame())[word].ffill().to_numpy() > 0
            values[since, volumes.columns.get_loc(word)] = as_they_are[0].values[since, column]
            known.loc[since, word] = as_they_are[0].known[word][since]
        return SearchFeatures(values, known)

    return features


def _usual_days(periods: Periods) -> int:
    """Return how many days show a series' usual size."""
    return YEAR_DAYS if periods.frequency.period == "month" else USUAL_DAYS


def _logs(volumes: pd.DataFrame, seams: Seams, days: int) -> pd.DataFrame:
    """Return the log of each volume plus a twentieth of the recent mean, so that 0 has a log."""
    floor = 0.05 * _recent_mean(volumes, seams, min_periods=1, lag=0, window=days)
    return np.log(volumes + floor.where(floor > 0))


def _abnormal(values: pd.DataFrame, holidays: pd.DatetimeIndex, seams: Seams) -> pd.DataFrame:
    """Subtract the mean of the last eight weeks, and the usual effect of the weekday."""

    def usual_for(days: pd.DataFrame) -> pd.DataFrame:
        """Return the mean of the recent earlier rows, shrunk towards zero, for each row."""
        window = days.rolling(PATTERN_WEEKS, min_periods=0)
        return (window.sum() / (window.count() + 1)).shift(fill_value=0)

    excess = values - _recent_mean(values, seams, min_periods=4, lag=1)
    weekdays = np.where(values.index.isin(holidays), SUNDAY, values.index.day_of_week)
    pattern = pd.concat(usual_for(days) for _, days in excess.groupby(weekdays)).sort_index()
    abnormal = excess - pattern
    # Just after a seam the mean is that of a few days, whose weekdays would bias it.
    seamed = (values - pattern)[values.columns.intersection(list(seams))]
    abnormal[seamed.columns] = seamed - _recent_mean(seamed, seams, min_periods=1, lag=1)
    return abnormal


def _recent_mean(
    values: pd.DataFrame, seams: Seams, min_periods: int, lag: int, window: int = USUAL_DAYS
) -> pd.DataFrame:
    """Average the last rows, but never across a seam (a change of scale between files)."""

    def mean(part: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
        """Return the rolling mean that ends ``lag`` rows before each row."""
        return part.rolling(window, min_periods).mean().shift(lag)

    means = mean(values)
    for word in values.columns.intersection(list(seams)):
        downloads = pd.DatetimeIndex(seams[word]).searchsorted(values.index, side="right")
        means[word] = values[word].groupby(downloads).transform(mean)
    return means


def _standardised(values: pd.DataFrame, frequency: Frequency, least_size: float) -> np.ndarray:
    """Divide by the recent root mean square and clip. Unknown values become 0."""
    size = np.sqrt(
        values.pow(2)
        .rolling(max(frequency.per_year, 36), frequency.min_known // 3)
        .mean()
        .clip(lower=least_size**2)
    )
    return np.asarray((values / size).clip(-MAX_SIZE, MAX_SIZE).fillna(0))
