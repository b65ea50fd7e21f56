"""The periods of a study: those that only serve as lags, then training, then test.

A period is a row of the prices. The names here say "day" for it, since that is the usual case.
"""

from dataclasses import dataclass

import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.forecasting.settings import Day, ForecastSettings
from ms_finkw.forecasting.targets import Target, make_target
from ms_finkw.forecasting.timing import (
    FREQUENCIES,
    Frequency,
    Periods,
    periods_of,
    with_every_month,
)
from ms_finkw.inputs.dates import parse_dates
from ms_finkw.inputs.prices import Prices
from ms_finkw.inputs.search import SearchVolumes

MIN_TEST_DAYS = 10
SEASON_MONTHS = 13
STILL_NEWS = {"day": 7, "week": 7, "month": 62}  # days that the prices may outlast the searches by
TEST_SHARE = {"walk-forward": 0.6, "paper": 0.1}


@dataclass(frozen=True)
class Study:
    """The data of a backtest, split into training and test days.

    ``target`` has a row for each of ``days``, of which the last is the day after the test.
    """

    target: Target
    search: SearchVolumes
    periods: Periods  # every row of the prices, up to the day after the test
    first_test: int

    @property
    def frequency(self) -> Frequency:
        return self.periods.frequency

    @property
    def days(self) -> pd.DatetimeIndex:
        """The dates of all the target's rows."""
        return pd.DatetimeIndex(self.target.actual.index)

    @property
    def train(self) -> slice:
        """The positions of the training days, which begin after the longest lag."""
        return slice(self.frequency.lags, self.first_test)

    @property
    def test(self) -> slice:
        """The positions of the test days, without the last rows, whose outcome is still to come."""
        return slice(self.first_test, -self.target.horizon)


def make_study(given: Prices, volumes: SearchVolumes | None, settings: ForecastSettings) -> Study:
    """Choose the training and test days, check that there are enough, and build the target.

    By default a study begins with the search volumes, and ends when the first input ends.
    """
    prices, search = given.finished_bars, volumes.values if volumes else None
    frequency = _frequency(given, settings)
    first, split, last = map(
        _parse_day, (settings.train_from, settings.test_from, settings.test_to)
    )
    if is_monthly := given.period == "month":
        prices, last = with_every_month(prices), last and _end_of_month(last)
    if split and last and split > last:
        raise InputError(f"the test would start on {split.date()}, after its end on {last.date()}")
    covered = f"prices run from {_date_span(prices)}"
    if search is not None:
        covered += f" and search volumes from {_date_span(search)}"
        if (
            search.index[0] > min(prices.index[-1], last or prices.index[-1])
            or search.index[-1] < prices.index[0]
        ):
            raise InputError(f"the dates do not overlap: {covered}")
        if last and len(prices.loc[search.index[-1] : last]) > frequency.lags:
            raise InputError(f"the test cannot go on to {last.date()}: {covered}")
        still_news = pd.Timedelta(
            days=0 if settings.protocol == "paper" else STILL_NEWS[given.period] + settings.delay
        )
        if prices.index[-1] > search.index[-1] + still_news:
            last = last or (_end_of_month(search.index[-1]) if is_monthly else search.index[-1])
        if settings.protocol == "paper":
            if search.index.intersection(prices.index).empty:
                raise InputError("no search volume falls on a trading day; see --protocol")
            first = first or _median_start(search.loc[: split or last])
        first = first or search.index[0]
    if is_monthly:  # training begins once each month's usual change has been seen
        earliest = prices.index[: SEASON_MONTHS - frequency.lags + 1][-1]
        first = max(first or earliest, earliest)

    past, gap = prices.loc[:last], settings.horizon - 1
    count = len(past.loc[first:])
    if split:
        first_test = int(past.loc[first:].index.searchsorted(split))
    else:
        test_days = int(count * TEST_SHARE[settings.protocol])
        first_test = min(max(count - test_days, frequency.lags + frequency.min_train + gap), count)
    _check_counts(
        first_test - frequency.lags - gap, count - first_test - gap, frequency, f": {covered}"
    )

    month = pd.offsets.MonthEnd() if past.index[-1].is_month_end else pd.DateOffset(months=1)
    step = {"day": pd.offsets.BDay(), "week": pd.offsets.Week(), "month": month}[given.period]
    following = [*prices.index[len(past) :][:1], past.index[-1] + step][0]
    calendar = pd.DatetimeIndex([*past.index, following], name="date")
    training = calendar[-count - 1 :][frequency.lags : first_test]
    target = make_target(given, calendar, settings, frequency, training).tail(count + 1)
    volumes = volumes or SearchVolumes(pd.DataFrame(index=calendar[:0]))
    study = Study(
        target, volumes, periods_of(given, calendar)._replace(frequency=frequency), first_test
    )
    train_days, test_days = (target.actual.iloc[part].count() for part in (study.train, study.test))
    _check_counts(train_days, test_days, frequency, f"; the others have no {settings.target}")
    return study


def _frequency(prices: Prices, settings: ForecastSettings) -> Frequency:
    """Return the windows for these prices. The paper's protocol has the same ones for any."""
    if prices.period == "month" and settings.protocol == "paper":
        raise InputError("--protocol paper needs daily or weekly prices")
    if prices.period == "month" and settings.horizon > 12:
        raise InputError("with monthly prices, --horizon is at most 12")
    if settings.protocol == "paper":
        return FREQUENCIES["day"]._replace(period=prices.period)
    return FREQUENCIES[prices.period]


def _check_counts(train: int, test: int, frequency: Frequency, cause: str) -> None:
    """Refuse too few training or test periods, and end the message with ``cause``."""
    if train < frequency.min_train or test < MIN_TEST_DAYS:
        raise InputError(
            f"these dates leave {max(train, 0)} {frequency.period}s to train and {max(test, 0)} to "
            f"test, and at least {frequency.min_train} and {MIN_TEST_DAYS} are needed{cause}"
        )


def _median_start(search: pd.DataFrame) -> pd.Timestamp:
    """Return the first day by which half of the series have begun.

    The paper's screen takes only series that are known on nearly all training days.
    """
    begun = search.notna().cummax().sum(axis=1)
    if begun.empty:
        raise InputError("the dates do not overlap: the search volumes begin after the test does")
    return pd.Timestamp((2 * begun >= begun.iloc[-1]).idxmax())


def _end_of_month(day: pd.Timestamp) -> pd.Timestamp:
    """Take the first day of a month for that whole month, and return its last day."""
    return day + pd.offsets.MonthEnd() if day.day == 1 else day


def _parse_day(day: Day) -> pd.Timestamp | None:
    return None if day is None else parse_dates([str(day)])[0]


def _date_span(data: pd.DataFrame) -> str:
    """Return the table's first and last date as text, for a message."""
    return f"{data.index[0]:%Y-%m-%d} to {data.index[-1]:%Y-%m-%d}"
