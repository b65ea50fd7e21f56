"""Joining a search series that comes in several downloads, each scaled to its own peak.

Google Trends gives daily values for a few months at a time, and scales the highest to 100.
Downloads that overlap are put on one scale. Where they do not overlap, the first day of the new
scale is recorded as a "seam".
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.inputs.frequency import days_between

PEAKS = (100, 1)
MIN_VALUES = 5  # the fewest in a download, or in an overlap that shows a change of scale
SAMPLING_ERROR, ROUNDING_ERROR = 0.25, 0.03  # how far overlaps may differ, once they are scaled
SHORTEST = 28  # the fewest days in a download that is detected only from its peak


class Download(NamedTuple):
    values: pd.Series  # by date, oldest first
    is_scaled: bool  # whether it is scaled to a peak, its own or that of a word downloaded with it
    seams: Sequence[pd.Timestamp] = ()  # the days on which its scale changes


def downloads_in(table: Sequence[pd.Series]) -> Iterator[Download]:
    """Yield the downloads that the series of one table were put together from."""
    table = [values for values in table if len(values)]
    peaks = [
        int(np.sum(values > values.max() - 1e-9)) for values in table if _is_peak(values.max())
    ]
    scaled_together = _is_peak(max((values.max() for values in table), default=0))
    shared_seams: list[pd.Timestamp] = []
    # Words that each reach the peak just once were downloaded whole, one by one.
    if scaled_together and len(table) > 1 and sum(peaks) >= 2 * len(peaks):
        shared_seams = _hidden_seams(pd.concat(table).groupby(level=0).max())
    for values in table:
        is_scaled = scaled_together or _is_peak(values.max())
        if len(pieces := _pasted_pieces(values)) > 1:
            yield from (Download(piece, is_scaled) for piece in pieces)
        else:
            own_seams = _hidden_seams(pieces[0])
            # Where every word has peaks of its own, more cuts fit their sum by chance.
            is_own = len(peaks) == len(table) and len(own_seams) >= len(shared_seams) / 1.5
            yield Download(pieces[0], is_scaled, own_seams if is_own else shared_seams or own_seams)


def join_downloads(downloads: Sequence[Download]) -> Download:
    """Return one word's downloads as one series, on the scale of the earliest."""
    joined, *others = sorted(downloads, key=lambda download: download.values.index[0])
    for values, is_scaled, seams in others:
        shared = joined.values.index.intersection(values.index)
        old, new = joined.values[shared], values[shared]
        if not old.equals(new):
            values = values * _factor(old, new, joined.is_scaled and is_scaled)
        if (joined.is_scaled or is_scaled) and not (new.any() and old.any()):
            seams = [*seams, *values.index[values.index > joined.values.index[-1]][:1]]
        joined = Download(joined.values.combine_first(values), is_scaled, [*joined.seams, *seams])
    return joined._replace(seams=sorted(set(joined.seams)))


def _pasted_pieces(values: pd.Series) -> list[pd.Series]:
    """Split a column into the overlapping downloads that were pasted below each other."""
    if not values.index.has_duplicates:
        return [values.sort_index()]
    distinct = values[~pd.MultiIndex.from_arrays([values.index, values]).duplicated()]
    if not distinct.index.has_duplicates:
        return [distinct.sort_index()]
    steps = np.sign(days_between(values.index).to_numpy()[1:])
    ends = [0, *np.flatnonzero(steps != np.sign(steps.sum() + 0.5)) + 1, len(values)]
    if min(np.diff(ends)) < MIN_VALUES:
        raise _conflict(distinct.index[distinct.index.duplicated()][0], values)
    return [values.iloc[start:end].sort_index() for start, end in itertools.pairwise(ends)]


def _factor(old: pd.Series, new: pd.Series, both_scaled: bool) -> float:
    """Return what ``new`` must be multiplied by to agree with ``old``, or refuse the two."""
    if both_scaled and not (old.any() and new.any()):
        return 1.0
    if old.sum() > 0 and new.sum() > 0:
        factor = float(old.sum() / new.sum())
        error = (old - factor * new).abs().sum() / old.sum()
        if both_scaled and error < SAMPLING_ERROR:
            return factor
        if len(new) >= MIN_VALUES and error < ROUNDING_ERROR and (old != new).mean() > 0.5:
            return factor
    raise _conflict((old != new).idxmax(), old)


def _conflict(day: pd.Timestamp, values: pd.Series) -> InputError:
    """Return the error for a keyword that has two different values on one day."""
    return InputError(f"{day:%Y-%m-%d} {values.name} has two different values")


def _is_peak(value: float) -> bool:
    """Return whether the value is 100 or 1, to which a download's maximum is scaled."""
    return any(abs(value - peak) < 1e-9 for peak in PEAKS)


def _hidden_seams(values: pd.Series) -> list[pd.Timestamp]:
    """Return the seams of a series that was put together from three or more equal downloads.

    Such a series reaches its peak in every download. Among the splits with a peak in every piece,
    choose the one with the most cuts and the largest jumps at the cuts.
    """
    if not _is_peak(peak := values.max()) or values.nunique() < 10:
        return []
    days = _day_numbers(values.index)
    if len(peaks := days[values > peak - 1e-9]) < 3:
        return []
    breaks = _break_sizes(np.log(values.clip(lower=0) + peak / 100))
    best, largest = list[pd.Timestamp](), -np.inf
    for cuts in _regular_cuts(values.index, 4 * (days[-1] - days[0]) // len(peaks)):
        cuts = cuts[(cuts > days[0]) & (cuts <= days[-1])]
        with_a_peak = len(set(np.searchsorted(cuts, peaks, side="right").tolist()))
        if len(cuts) >= 2 and with_a_peak == len(cuts) + 1:
            rows = np.searchsorted(days, cuts)
            if (size := len(rows) + breaks[rows].sum()) > largest:
                best, largest = list(values.index[rows]), size
    return best


def _break_sizes(logs: pd.Series) -> np.ndarray:
    """Score each row by its jump from the row before, and the jump between the weeks around it."""
    jumps = logs.diff() - logs.diff().groupby(logs.index.day_of_week).transform("median")
    means = logs.rolling(7, min_periods=1).mean()
    sizes = pd.concat([jumps, means.shift(-6).ffill() - means.shift()], axis=1).abs()
    return np.asarray(((sizes - sizes.mean()) / sizes.std()).sum(axis=1))


def _regular_cuts(dates: pd.DatetimeIndex, longest: int) -> Iterator[np.ndarray]:
    """Yield the downloads' first days, for each usual way of splitting a period into requests.

    People request a fixed number of days, rows or months at a time, counted from either end.
    """
    days = _day_numbers(dates)
    for length in range(SHORTEST, longest + 1):
        yield np.arange(days[0], days[-1] + 1, length)
        yield np.arange(days[-1] + 1, days[0], -length)[::-1]
        yield days[::length]
    first_month, last_month = dates[[0, -1]].to_numpy().astype("datetime64[M]")
    for months in range(1, 13):
        for start in range(months):
            cuts = _day_numbers(np.arange(first_month - start, last_month + 1, months))
            yield cuts if start else cuts + dates[0].day - 1
            yield cuts


def _day_numbers(dates: pd.Index | np.ndarray) -> np.ndarray:
    """Convert dates to the number of days since 1970-01-01."""
    return np.asarray(dates).astype("datetime64[D]").astype(int)
