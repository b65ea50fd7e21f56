"""Prices and search volumes on one calendar, split into training and test days."""

import datetime
from dataclasses import dataclass

import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.inputs.cells import parse_dates

Day = str | datetime.date

MAX_LAG = 10
MIN_TRAIN_DAYS = 100
MIN_TEST_DAYS = 10


@dataclass(frozen=True)
class Study:
    """Trading days in three parts: ``MAX_LAG`` days that only serve as lags, training, test."""

    close: pd.Series
    search: pd.DataFrame  # the volume on each of those days, NaN where it is unknown
    first_test: int

    @property
    def train(self) -> slice:
        return slice(MAX_LAG, self.first_test)

    @property
    def test(self) -> slice:
        return slice(self.first_test, None)


def align(
    close: pd.Series,
    search: pd.DataFrame | None,
    train_from: Day | None = None,
    test_from: Day | None = None,
    test_to: Day | None = None,
) -> Study:
    """As in the paper, searches on days without trading are dropped.

    By default the study runs from the day when half of the series have begun to the last day of
    both inputs, and its last tenth is the test.
    """
    first, split, last = (_day(day) for day in (train_from, test_from, test_to))
    if split and last and split > last:
        raise InputError(f"the test would start on {split.date()}, after its end on {last.date()}")
    covered = f"prices run from {_extent(close)}"
    if search is not None:
        covered += f" and search volumes from {_extent(search)}"
        if search.index[0] > close.index[-1] or search.index[-1] < close.index[0]:
            raise InputError(f"the dates do not overlap: {covered}")
        if search.index.intersection(close.index).empty:
            raise InputError("no search volume falls on a trading day, and daily ones are needed")
        if last and (close.loc[search.index[-1] : last].size > MAX_LAG):
            raise InputError(f"the test cannot go on to {last.date()}: {covered}")
        last = last or search.index[-1]
        first = first or _half_begun(search.loc[: split or last])

    close = close.loc[first:last]
    first_test = int(close.index.searchsorted(split)) if split else len(close) - len(close) // 10
    train_days, test_days = max(first_test - MAX_LAG, 0), len(close) - first_test
    if train_days < MIN_TRAIN_DAYS or test_days < MIN_TEST_DAYS:
        raise InputError(
            f"these dates leave {train_days} days to train and {test_days} to test, and at least "
            f"{MIN_TRAIN_DAYS} and {MIN_TEST_DAYS} are needed: {covered}"
        )
    volumes = pd.DataFrame() if search is None else without_false_zeros(search)
    return Study(close, volumes.reindex(close.index), first_test)


def without_false_zeros(search: pd.DataFrame) -> pd.DataFrame:
    """A zero is a gap where the series was above zero on four in five of the 60 days before it."""
    positive = (search > 0).astype(float).where(search.notna())
    usually_positive = positive.rolling(60, min_periods=1).mean().shift() >= 0.8
    return search.mask((search == 0) & usually_positive)


def _half_begun(search: pd.DataFrame) -> pd.Timestamp:
    begun = search.notna().cummax().sum(axis=1)
    if begun.empty:
        raise InputError("the dates do not overlap: the search volumes begin after the test does")
    return pd.Timestamp((2 * begun >= begun.iloc[-1]).idxmax())


def _day(day: Day | None) -> pd.Timestamp | None:
    return None if day is None else parse_dates([str(day)])[0]


def _extent(data: pd.Series | pd.DataFrame) -> str:
    return f"{data.index[0]:%Y-%m-%d} to {data.index[-1]:%Y-%m-%d}"
