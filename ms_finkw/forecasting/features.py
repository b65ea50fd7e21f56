"""Searches and mentions as stationary features, each placed in the first period that could know it.

Every step looks backwards only, so later values change no earlier feature.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.forecasting.timing import Periods, volumes_by_last_day
from ms_finkw.inputs.frequency import is_signed, without_false_zeros
from ms_finkw.inputs.search import SearchVolumes

FORMS = ("level", "change")
USUAL_DAYS = 56  # eight whole weeks
PATTERN_WEEKS = 52
SCALE_DAYS = 250
MAX_FILL = 4  # trading days, which is also how long a weekly value has to last
MAX_SIZE = 4.0  # standard deviations
SUNDAY = 6
# Mentions are scaled by at least this share of the noise that a common word's count has by chance.
LEAST_NOISE = 0.5

Seams = Mapping[str, Sequence[pd.Timestamp]]


class SearchFeatures(NamedTuple):
    values: np.ndarray  # [periods, series, FORMS], of variance about 1, and 0 where unknown
    known: pd.DataFrame  # by period and series, whether there is a recent volume


def search_features(search: SearchVolumes, periods: Periods, delay: int = 0) -> SearchFeatures:
    """Return each period's features, from the values published since the previous period began."""
    parts = [_of_searches(search, periods, delay)] if len(search.searches.columns) else []
    if len(search.documents.columns):
        parts.append(_level_and_change(_abnormal_mentions(search, periods, delay), LEAST_NOISE))
    values, known = zip(*parts, strict=True)
    return SearchFeatures(np.concatenate(values, axis=1), pd.concat(known, axis=1))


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
    lately = [x.rolling(f"{USUAL_DAYS}D", closed="left").sum() for x in (counts, documents)]
    expected = documents.where(documents > 0) * lately[0] / lately[1]
    return 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 3 / 8))


def _level_and_change(abnormal: pd.DataFrame, least_size: float = 1e-6) -> SearchFeatures:
    """Return the standardised level and change of each period's abnormal attention."""
    level = abnormal.ffill(limit=MAX_FILL)
    forms = np.stack([_standardised(x, least_size) for x in (level, level.diff())], axis=-1)
    return SearchFeatures(forms.astype(np.float32), level.notna())


def _of_searches(search: SearchVolumes, periods: Periods, delay: int) -> SearchFeatures:
    """Return the features of the series that are search volumes."""
    volumes = without_false_zeros(volumes_by_last_day(search.searches, periods))
    rows = periods.first_to_use(volumes.index, delay)

    def by_period(daily: pd.DataFrame) -> pd.DataFrame:
        """Average the daily values within each period."""
        return daily.groupby(rows).mean().reindex(range(len(periods.dates))).set_axis(periods.dates)

    def features_of(scaled: pd.DataFrame) -> SearchFeatures:
        return _level_and_change(by_period(_abnormal(scaled, periods.holidays, search.seams)))

    values, known = features_of(_logs(volumes.where(volumes >= 0), search.seams))
    for word in volumes.columns[(volumes < 0).any()]:
        # Once a series turns out to be signed, its raw values are used instead of their log.
        signed = by_period(is_signed(volumes[word]).to_frame())[word].ffill().to_numpy() > 0
        own = features_of(volumes[[word]])
        values[signed, volumes.columns.get_loc(word)] = own.values[signed, 0]
        known.loc[signed, word] = own.known[word][signed]
    return SearchFeatures(values, known)


def _logs(volumes: pd.DataFrame, seams: Seams) -> pd.DataFrame:
    """Return the log of each volume plus a twentieth of the recent mean, so that 0 has a log."""
    floor = 0.05 * _recent_mean(volumes, seams, min_periods=1, lag=0)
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


def _recent_mean(values: pd.DataFrame, seams: Seams, min_periods: int, lag: int) -> pd.DataFrame:
    """Average the last eight weeks, but never across a seam (a change of scale between files)."""

    def mean(part: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
        """Return the rolling mean that ends ``lag`` rows before each row."""
        return part.rolling(USUAL_DAYS, min_periods).mean().shift(lag)

    means = mean(values)
    for word in values.columns.intersection(list(seams)):
        downloads = pd.DatetimeIndex(seams[word]).searchsorted(values.index, side="right")
        means[word] = values[word].groupby(downloads).transform(mean)
    return means


def _standardised(values: pd.DataFrame, least_size: float) -> np.ndarray:
    """Divide by the recent root mean square and clip. Unknown values become 0."""
    size = np.sqrt(
        values.pow(2).rolling(SCALE_DAYS, min_periods=20).mean().clip(lower=least_size**2)
    )
    return np.asarray((values / size).clip(-MAX_SIZE, MAX_SIZE).fillna(0))
