"""When each value became known, and so which forecast may use it.

A row of prices is a period with a start and an end. A search value covers some days, and is known
from the day after the last of them. A forecast sees only what was known when its period began.
Where a file can be read in two ways, the reading that cannot look ahead is taken.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.inputs.frequency import (
    LONGEST_BREAK,
    by_last_day,
    days_between,
    period_of,
    turns_weekly,
)
from ms_finkw.inputs.prices import RARE, Prices
from ms_finkw.inputs.search import SearchVolumes

FRIDAY = 4
MAX_BREAKS, YEAR = 0.07, 250  # no exchange closes more often than 17 times in 250 trading days
LONGEST_PERIOD = {"day": 1, "week": 7, "month": 31}
COPY_ROWS = 60  # a series cannot be chosen before it has this many
COPY_LEADS, COPY_HORIZONS = (1, 2, 3, 4, 5), (2, 3, 4, 5, 7, 10, 15, 20, 21, 22, 30)


class Frequency(NamedTuple):
    """The lengths of a study's windows, in its own periods."""

    period: str
    per_year: int
    lags: int  # of the keywords
    min_train: int
    min_known: int  # training periods that a series needs before it can be chosen
    fill: int  # how long the last value stands in during a gap
    usual: int  # the market's usual level is its mean over so many periods
    spans: tuple[int, ...]  # of the other means of the market's past


FREQUENCIES = {
    "day": Frequency("day", 250, 10, 100, 60, 4, 22, (5, 10, 22, 44)),
    "week": Frequency("week", 52, 5, 100, 40, 2, 13, (4, 13, 26)),
    "month": Frequency("month", 12, 3, 30, 18, 1, 12, ()),
}


class Periods(NamedTuple):
    """The periods that the rows of the prices cover, oldest first."""

    dates: pd.DatetimeIndex  # as the prices give them
    starts: pd.DatetimeIndex  # the first day whose trading a row may include
    holidays: pd.DatetimeIndex  # the weekdays without trading, where the rows are days
    frequency: Frequency = FREQUENCIES["day"]

    def first_to_use(self, last_days: pd.DatetimeIndex, delay: int = 0) -> np.ndarray:
        """Return the first period that may use each value, given the last day that it covers.

        ``delay`` is how many further days it takes to be published.
        """
        known_from = last_days + pd.Timedelta(days=1 + delay)
        return np.asarray(self.starts.searchsorted(known_from, side="left"))


def periods_of(prices: Prices, dates: pd.DatetimeIndex) -> Periods:
    """Find when each period began. ``dates`` are the rows of ``prices`` and the next period."""
    days = dates.to_numpy("datetime64[D]")
    if prices.period == "month":
        starts, holidays = _month_starts(dates), dates[:0]
    elif prices.period == "week":
        starts, holidays = _week_starts(days, prices.dated_by == "first"), dates[:0]
    else:
        starts = _day_starts(days, prices.missing)
        holidays = pd.bdate_range(dates[0], dates[-1]).difference(dates)
    return Periods(
        dates, pd.DatetimeIndex(starts).as_unit("ns"), holidays, FREQUENCIES[prices.period]
    )


def volumes_by_last_day(search: SearchVolumes, periods: Periods) -> pd.DataFrame:
    """Return a row for every day, with each measured value on the last day that it covers."""
    first, is_monthly = search.values.index[0], periods.frequency.period == "month"
    days = pd.date_range(first, max(periods.dates[-1], first)).as_unit("ns")
    series = search.measured(periods.holidays).items()
    return pd.DataFrame(
        {word: by_last_day(x, is_monthly).reindex(days) for word, x in series}, days
    )


def price_copies(search: SearchVolumes, bars: pd.DataFrame) -> list[str]:
    """Return the series that are computed from the prices, such as a column of tomorrow's return.

    Such a series moves exactly as a figure from the bars does, but for its rounding. If it looks
    like a return, it is enough that it moves mostly as one of the coming returns does.
    """
    (derived, is_future_return), copies = _derived_series(bars), []
    # The two files may date a week or a month by different days of it.
    within = pd.Timedelta(days=LONGEST_PERIOD[period_of(bars.index)] - 1)
    for word, series in search.searches.reindex(
        bars.index, method="ffill", tolerance=within
    ).items():
        rows = np.flatnonzero(series.notna())[:COPY_ROWS]
        values = series.to_numpy()[rows]
        if len(rows) < COPY_ROWS / 2 or not (moves := np.diff(values)).std():
            continue
        others = np.nan_to_num(np.diff(derived[rows], axis=0))
        others, moves = others - others.mean(axis=0), moves - moves.mean()
        shared = (moves @ others) ** 2 / (moves @ moves * np.sum(others**2, axis=0) + 1e-300)
        rounding = np.diff(np.unique(values)).min() ** 2 / 4 / moves.var()
        is_like_a_return = np.abs(values).max() < 0.25 or (
            search.beside_prices and values.min() < 0
        )
        limits = np.where(is_future_return & is_like_a_return, 0.5, max(0.998 - rounding, 0.9))
        if (shared > limits).any():
            copies.append(word)
    return copies


def with_every_month(bars: pd.DataFrame) -> pd.DataFrame:
    """Add an empty row for each month that is missing, so that twelve rows are always a year."""
    missing = [
        day - pd.DateOffset(months=back)
        for day, gap in days_between(bars.index).dropna().items()
        for back in range(1, round(gap / 30.4))
    ]
    return bars.reindex(bars.index.union(pd.DatetimeIndex(missing).as_unit("ns")))


def _month_starts(dates: pd.DatetimeIndex) -> np.ndarray:
    """Return the first day of each monthly period.

    Dates on the 1st or near the month's end name their months. Others may be the days of prices,
    and then a period begins on the day after the row before.
    """
    before = dates.insert(0, dates[0] - pd.DateOffset(months=1))[:-1]
    is_by_month = np.median(dates.day) == 1 or np.median(dates.day) > 27
    starts = before + (pd.offsets.MonthBegin() if is_by_month else pd.Timedelta(days=1))
    return np.minimum(starts.to_numpy(), dates.to_numpy())


def _week_starts(days: np.ndarray, dated_by_first_day: bool) -> np.ndarray:
    """Return the first day of each weekly period.

    Unless the file says otherwise, a date is its week's last day, since that reading cannot leak.
    """
    before = np.r_[days[0] - 7, days[:-1]]
    if dated_by_first_day:
        return np.busday_offset(np.minimum(days, before + 7), 0, roll="forward")
    if np.bincount(pd.DatetimeIndex(days).day_of_week).argmax() == FRIDAY:
        # A week that a holiday ended early is over all the same.
        friday = np.busday_offset(before, 0, roll="forward", weekmask="Fri")
        before = np.where((friday < days) & np.is_busday(before), friday, before)
    return np.minimum(np.busday_offset(before, 1, roll="backward"), days)


def _day_starts(days: np.ndarray, missing: pd.DatetimeIndex) -> np.ndarray:
    """Return the first day whose trading each daily row may include.

    That is the row's date, unless the days without a row before it may have had trading. Those days
    are taken for a holiday if such breaks are short and rare, and if the file does not list them
    with an empty close.
    """
    weekmask = "1111100" if np.mean(~np.is_busday(days)) < RARE else "1111111"
    earliest = np.busday_offset(np.r_[days[0] - 1, days[:-1]], 1, "backward", weekmask)
    index = pd.DatetimeIndex(days)
    breaks = pd.Series(earliest < days, index).rolling(YEAR, min_periods=1)
    steps = days_between(index)
    in_doubt = (breaks.sum() > np.maximum(MAX_BREAKS * breaks.count(), 5)) | (steps > LONGEST_BREAK)
    in_doubt |= turns_weekly(index).shift(fill_value=False)
    if (missing.day_of_week < 5).all():  # empty closes mean nothing if weekends are listed too
        in_doubt |= np.isin(np.arange(len(days)), index.searchsorted(missing))
    return np.where(in_doubt, np.minimum(earliest, days), days)


def _derived_series(bars: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return series often derived from prices, [days, columns], and a mask of future returns."""
    close, logs = bars["close"], np.log(bars.where(bars > 0))
    returns, ranges = logs["close"].diff(), logs["high"] - logs["low"]
    forms = returns, np.expm1(returns), returns.abs(), returns**2, np.sign(returns)
    moves = [close.diff(), *forms, ranges]
    others = [bars, logs, logs["volume"].diff()]
    plain = pd.concat(
        [*moves, *(x.shift(-lead) for lead in (0, *COPY_LEADS) for x in others)], axis=1
    )
    future = [x.shift(-lead) for lead in COPY_LEADS for x in moves]
    for horizon in COPY_HORIZONS:
        ahead, spread = logs["close"].diff(horizon), returns.rolling(horizon).std()
        future += [x.shift(-horizon) for x in (ahead, np.expm1(ahead), np.sign(ahead), spread)]
    derived = np.column_stack([plain, *future])
    return derived, np.arange(derived.shape[1]) >= plain.shape[1]
