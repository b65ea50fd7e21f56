"""The series to forecast, and the features from the market's own past.

Except for ``actual`` and ``modelled``, every row holds only what was known before its day's open.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.inputs.prices import Prices

LAGS = (1, 2, 3, 4, 5)
SPANS = (5, 10, 22, 44)
# Added to an absolute return that stands in for the range, since 0 has no log.
SMALL_RETURN = 0.001
MIN_RANGES = 50  # with fewer ranges in the first training window, absolute returns are used


@dataclass(frozen=True)
class Target:
    """The series to forecast, with what the models need to forecast it.

    Models see ``modelled``: the log return for the close, or else the distance from the 22-day
    mean. ``base`` is the last close or that mean.
    """

    name: str
    from_returns: bool  # whether volatility comes from returns, as the prices have no range
    actual: pd.Series  # as reported; NaN on a day that has none
    last_value: pd.Series
    spread: pd.Series  # the size of last_value's recent errors
    modelled: pd.Series
    base: pd.Series
    weight: pd.Series  # the inverse of the variance that ``modelled`` is expected to have
    features: pd.DataFrame

    def reported(self, modelled: np.ndarray) -> np.ndarray:
        """Convert forecasts [..., N] of ``modelled`` for the last N days to the target's units."""
        base = self.base.to_numpy()[-modelled.shape[-1] :]
        return base * np.exp(modelled) if self.name == "close" else base + modelled

    def tail(self, days: int) -> "Target":
        """Return the target for the last ``days`` days only."""
        tables = {
            k: v.tail(days)
            for k, v in vars(self).items()
            if isinstance(v, pd.Series | pd.DataFrame)
        }
        return dataclasses.replace(self, **tables)


def make_target(
    given: Prices, dates: pd.DatetimeIndex, name: str, training: pd.DatetimeIndex
) -> Target:
    """Build the target ``name`` for each of ``dates``, of which the last has no prices yet."""
    prices, is_split = given.bars.reindex(dates[:-1]).reindex(dates), dates.isin(given.splits)
    returns = np.log(prices["close"]).diff().mask(is_split)
    ranges = np.log(prices["high"] / prices["low"]).where(lambda x: x > 0)
    if given.is_weekly:  # the week's high is from before the split, and its low from after
        ranges = ranges.mask(is_split)
    from_returns = ranges[training].count() < MIN_RANGES
    levels = {
        "volatility": np.log(returns.abs() + SMALL_RETURN if from_returns else ranges),
        "volume": np.log(prices["volume"]),
    }
    variance = _expected_variance(returns)

    actual = prices["close"] if name == "close" else levels[name]
    if not actual.count():
        raise InputError("no day has a volume above zero, in a column named volume or 成交量")
    last_value = actual.ffill().shift()
    if name == "close":
        base, modelled, weight = last_value, returns, 1 / variance
        spread = last_value * np.sqrt(variance)
    else:
        base = _mean_before(actual, 22).ffill()
        modelled, weight = actual - base, pd.Series(1.0, prices.index)
        spread = np.sqrt((actual - last_value).pow(2).shift().ewm(halflife=60).mean() + 1e-8)
    features = _features(returns, levels, variance)
    if not given.is_weekly:
        features = features.join(_calendar_features(dates))
    actual = actual.where(base.notna()).mask(is_split & (name == "close"))
    from_returns &= name == "volatility"
    return Target(name, from_returns, actual, last_value, spread, modelled, base, weight, features)


def _expected_variance(returns: pd.Series) -> pd.Series:
    """Return each day's expected variance of the return, mostly from the recent days before it.

    Days with an unchanged price, as in a suspension, are skipped.
    """
    squares = returns.pow(2).where(returns != 0).shift()
    long_run = (squares.fillna(0).cumsum() + 1e-4) / (squares.notna().cumsum() + 1)  # from 1% a day
    return 0.9 * squares.ewm(halflife=10).mean().fillna(long_run) + 0.1 * long_run


def _features(
    returns: pd.Series, levels: dict[str, pd.Series], variance: pd.Series
) -> pd.DataFrame:
    """Return the features from the market's past, which a keyword must improve on.

    People search because the market has just moved, and a keyword must know more than that. So
    there are many features: all four series at each recent lag and over longer spans, and the forms
    in which a GARCH model would take the returns.
    """
    columns: dict[str, pd.Series] = {}
    for name, series in {"return": returns, "size": returns.abs(), **levels}.items():
        usual = _mean_before(series, 22) if name in levels else 0
        columns |= {f"{name} at {lag}": series.shift(lag) - usual for lag in LAGS}
        columns |= {f"{name} over {span}": _mean_before(series, span) - usual for span in SPANS}
        if name in levels:
            columns[f"{name} over 22"] = usual - _mean_before(series, 250)
    surprise = (returns / np.sqrt(variance)).shift().clip(-5, 5)
    columns |= {"surprise": surprise, "its size": surprise.abs(), "its square": surprise**2}
    for halflife in (3, 10):
        recent = np.log(returns.pow(2).shift().ewm(halflife=halflife).mean() + 1e-8) / 2
        columns[f"variance over {halflife}"] = recent - _mean_before(levels["volatility"], 22)
    return pd.DataFrame(columns, returns.index).fillna(0)


def _calendar_features(dates: pd.DatetimeIndex) -> pd.DataFrame:
    """Return 0/1 columns for each weekday, and for the first day after a holiday."""
    days = dates.to_numpy("datetime64[D]")
    columns = {"after a holiday": np.r_[1, np.busday_count(days[:-1], days[1:])] > 1}
    columns |= {f"weekday {n}": dates.day_of_week == n for n in range(5)}
    return pd.DataFrame(columns, dates, dtype=float)


def _mean_before(series: pd.Series, days: int) -> pd.Series:
    """Return for each row the mean of up to ``days`` rows before it."""
    return series.rolling(days, min_periods=1).mean().shift()
