"""The series to forecast, and the features from the market's own past.

Except for ``actual``, ``modelled`` and ``returns``, every row holds only what was known before its
period began.
"""

import dataclasses
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.timing import Frequency
from ms_finkw.inputs.prices import Prices
from ms_finkw.report.units import SMALL_RETURN

ByDate = TypeVar("ByDate", pd.Series, pd.DataFrame)

LAGS = (1, 2, 3, 4, 5)
NEW_YEAR_DAYS = 15  # the travel and shopping before Chinese New Year, and the holiday after it


@dataclass(frozen=True)
class Target:
    """The series to forecast, with what the models need to forecast it.

    A row stands for the ``horizon`` periods that begin with it. Models see ``modelled``: the log
    return for the close, or else the distance from the usual level. ``base`` is the last close or
    that level.
    """

    name: str
    horizon: int
    is_ratio: bool  # whether ``modelled`` is the log of a ratio to ``base``, or else a difference
    from_returns: bool  # whether volatility comes from returns, as the prices have no range
    actual: pd.Series  # as reported; NaN on a day that has none
    last_value: pd.Series
    spread: pd.Series  # the size of last_value's recent errors
    modelled: pd.Series
    base: pd.Series
    weight: pd.Series  # the inverse of the variance that ``modelled`` is expected to have
    features: pd.DataFrame
    returns: pd.Series  # the log return of each single period
    variance: pd.Series  # its expected variance

    def reported(self, modelled: np.ndarray) -> np.ndarray:
        """Convert forecasts [..., N] of ``modelled`` for the last N days to the target's units."""
        base = self.base.to_numpy()[-modelled.shape[-1] :]
        return base * np.exp(modelled) if self.is_ratio else base + modelled

    def tail(self, days: int) -> "Target":
        """Return the target for the last ``days`` days only."""
        tables = {
            k: v.tail(days)
            for k, v in vars(self).items()
            if isinstance(v, pd.Series | pd.DataFrame)
        }
        return dataclasses.replace(self, **tables)


def make_target(
    given: Prices,
    dates: pd.DatetimeIndex,
    settings: ForecastSettings,
    frequency: Frequency,
    training: pd.DatetimeIndex,
) -> Target:
    """Build the target for each of ``dates``, of which the last has no prices yet."""
    name, horizon = settings.target, settings.horizon
    prices, is_split = given.bars.reindex(dates[:-1]).reindex(dates), dates.isin(given.splits)
    close, is_positive = prices["close"], given.bars["close"].min() > 0
    scaled = np.log(close) if is_positive else close
    returns = (scaled - scaled.ffill().shift()).mask(is_split)
    ranges = np.log(prices["high"] / prices["low"]).where(lambda x: x > 0)
    if given.period != "day":  # the week's high is from before the split, and its low from after
        ranges = ranges.mask(is_split)
    from_returns = ranges[training].count() < frequency.min_train / 2
    levels = {
        "volatility": np.log(returns.abs() + SMALL_RETURN if from_returns else ranges),
        "volume": np.log(prices["volume"]),
    }
    variance = _expected_variance(returns)

    if name == "close":
        base = last_value = close.ffill().shift()
        has_split = pd.Series(is_split, dates).rolling(horizon).max().shift(1 - horizon) > 0
        modelled = (scaled.shift(1 - horizon) - scaled.ffill().shift()).mask(has_split)
        weight = 1 / variance
        actual = close.shift(1 - horizon).where(modelled.notna())
        spread = np.sqrt(horizon * variance) * (last_value if is_positive else 1)
        change = modelled
    elif not levels[name].count():
        raise InputError("no day has a volume above zero, in a column named volume or 成交量")
    else:
        means = levels[name].rolling(horizon, min_periods=horizon // 2 + 1).mean()
        base = _mean_before(levels[name], frequency.usual).ffill()
        last_value = means.ffill().shift()
        actual = means[:-1].reindex(dates).shift(1 - horizon).where(base.notna())
        modelled, weight, change = actual - base, pd.Series(1.0, dates), actual - last_value
        spread = np.sqrt(change.pow(2).shift(horizon).ewm(halflife=60).mean() + 1e-8)

    if given.period == "month":
        series = returns.cumsum() if name == "close" else levels[name]
        features = _seasonal_features(series, change, horizon)
        if ranges.count():  # a market, whose last move is what people search for
            last = _features(returns, levels, variance, frequency).filter(regex=" at 1$")
            features = features.join(last)
    else:
        features = _features(returns, levels, variance, frequency)
    if given.period == "day":
        features = features.join(_calendar_features(dates))
    return Target(
        *(name, horizon, name == "close" and is_positive, from_returns and name == "volatility"),
        *(
            actual,
            last_value,
            spread,
            modelled,
            base,
            weight,
            features.fillna(0),
            returns,
            variance,
        ),
    )


def _seasonal_features(series: pd.Series, change: pd.Series, horizon: int) -> pd.DataFrame:
    """Return the features of a monthly series, which are few since months are.

    ``change`` is what is to be forecast of it, from the month before. Chinese New Year moves
    between January and February, so its days are compared with the same months' in earlier years.
    """
    dates, months = series.index, series.index.to_period("M")
    surprises = series.diff() - usual_for_the_month(series.diff())
    distance = series.shift() - _mean_before(series, 12)
    columns = {
        "season": usual_for_the_month(change),
        "a year ago": change.groupby(dates.month).shift() - usual_for_the_month(change),
        **{f"surprise at {lag}": surprises.shift(lag) for lag in (1, 2, 3)},
        "distance": distance,
        "usual distance": usual_for_the_month(distance),
    }
    for side, first in {"before": -NEW_YEAR_DAYS, "after": 0}.items():
        days = _new_year_days(months + (horizon - 1), first) - _new_year_days(months - 1, first)
        columns[f"{side} New Year"] = (days := pd.Series(days, dates)) - usual_for_the_month(days)
    return pd.DataFrame(columns)


def usual_for_the_month(values: ByDate) -> ByDate:
    """Return for each row the mean of the same month in earlier years, or NaN in the first year."""
    return values.groupby(values.index.month).transform(lambda x: x.expanding().mean().shift())


def _new_year_days(months: pd.PeriodIndex, first: int) -> np.ndarray:
    """Count each month's days in the stretch that begins ``first`` days after Chinese New Year."""
    from lunardate import LunarDate

    new_years = (
        LunarDate(year, 1, 1).to_solar_date() for year in set(months.year) if 1900 <= year < 2100
    )
    days = np.array(list(new_years), "datetime64[D]")[:, None] + first + np.arange(NEW_YEAR_DAYS)
    counts = pd.DatetimeIndex(days.ravel()).to_period("M").value_counts()
    return np.asarray(counts.reindex(months, fill_value=0), float)


def _expected_variance(returns: pd.Series) -> pd.Series:
    """Return each day's expected variance of the return, mostly from the recent days before it.

    Days with an unchanged price, as in a suspension, are skipped.
    """
    squares = returns.pow(2).where(returns != 0).shift()
    long_run = (squares.fillna(0).cumsum() + 1e-4) / (squares.notna().cumsum() + 1)  # from 1% a day
    return 0.9 * squares.ewm(halflife=10).mean().fillna(long_run) + 0.1 * long_run


def _features(
    returns: pd.Series, levels: dict[str, pd.Series], variance: pd.Series, frequency: Frequency
) -> pd.DataFrame:
    """Return the features from the market's past, which a keyword must improve on.

    People search because the market has just moved, and a keyword must know more than that. So
    there are many features: all four series at each recent lag and over longer spans, and the forms
    in which a GARCH model would take the returns.
    """
    columns: dict[str, pd.Series] = {}
    for name, series in {"return": returns, "size": returns.abs(), **levels}.items():
        usual = _mean_before(series, frequency.usual) if name in levels else 0
        columns |= {f"{name} at {lag}": series.shift(lag) - usual for lag in LAGS}
        columns |= {
            f"{name} over {span}": _mean_before(series, span) - usual for span in frequency.spans
        }
        if name in levels:
            columns[f"{name} over {frequency.usual}"] = usual - _mean_before(
                series, frequency.per_year
            )
    surprise = (returns / np.sqrt(variance)).shift().clip(-5, 5)
    columns |= {"surprise": surprise, "its size": surprise.abs(), "its square": surprise**2}
    for halflife in (3, 10):
        recent = np.log(returns.pow(2).shift().ewm(halflife=halflife).mean() + 1e-8) / 2
        columns[f"variance over {halflife}"] = recent - _mean_before(
            levels["volatility"], frequency.usual
        )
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
