"""Synthetic markets, in which it is known whether any search series helps."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, special

from ms_finkw.common import defaults

DAILY_SIZE = 0.013
SHARED = 0.1


class Market(NamedTuple):
    prices: pd.DataFrame
    search: pd.DataFrame  # on every calendar day
    planted: str  # the series that leads the return, if any does
    lead: int  # how many trading days it leads by
    interest: pd.Series  # on every calendar day, what the planted series measures; of variance 1


def synthetic_market(
    seed: int,
    days: int = 2500,
    series: int = 30,
    planted: float = 0.0,
    echo: float = 0.0,
    spread: str = "",
    shape: Callable[[np.ndarray], np.ndarray] = np.positive,
) -> Market:
    """Simulate a random walk with clustered volatility, and trending, seasonal search volumes.

    One series explains the share ``planted`` of the return's variance. The share ``echo`` of the
    series, which is never that one, react to the market's return and volume.

    With ``spread``, the return follows an interest that all the series share, as a tenth of their
    variance, and with signs that are the "same" or "mixed". It follows ``shape`` of the interest.
    """
    random = np.random.default_rng(seed)
    weekdays = pd.bdate_range("2012-01-04", periods=days + days // 20 + 10, name="date")
    dates = weekdays[~(weekdays.month.isin([2, 10]) & (weekdays.day <= 7))][:days]
    calendar = pd.date_range(dates[0] - pd.Timedelta(days=14), dates[-1], name="date")
    trading = calendar.get_indexer(dates)

    interest = np.column_stack(
        [_ar1(random, len(calendar), memory) for memory in random.uniform(0.3, 0.9, series)]
    )
    chosen, lead = int(random.integers(series)), int(random.integers(1, 6))
    leading = _ar1(random, len(calendar), 0.6) if spread else interest[:, chosen]
    if spread:
        signs = random.choice([-1, 1] if spread == "mixed" else [1], series)
        interest = np.sqrt(1 - SHARED) * interest + np.sqrt(SHARED) * np.outer(leading, signs)
    led_by = shape(leading[np.r_[trading[0] - lead : trading[0], trading[:-lead]]])
    noise = random.standard_t(7, days) * np.sqrt(5 / 7)
    prices, moves = _prices(random, np.sqrt(1 - planted) * noise + np.sqrt(planted) * led_by)

    logs = _trends_and_seasons(random, calendar, dates, series) + 0.15 * interest
    for column in np.delete(np.arange(series), chosen)[: round(echo * series)]:
        reaction = moves @ random.uniform([-0.1, 0, 0], [0.1, 0.25, 0.25])
        late = int(random.integers(2))  # on the same day, or on the next trading day
        logs[trading[late:], column] += reaction[: days - late]
    names = [f"word{number:02}" for number in range(series)]
    search = pd.DataFrame(np.exp(logs).round(), calendar, names)
    return Market(
        prices.set_axis(dates).round(2),
        search,
        names[chosen],
        lead,
        pd.Series(leading, calendar),
    )


def synthetic_posts(
    seed: int, sentences: Sequence[str], interest: pd.DataFrame, per_day: int = 25
) -> pd.DataFrame:
    """Simulate numbered posts that are written after each day's close, each one of ``sentences``.

    ``interest`` has a column for some words. The higher a word's value on a day, the more of that
    day's posts begin with the word as a tag.
    """
    random, days = np.random.default_rng(seed), interest.index.repeat(per_day)
    is_tagged = random.random((len(days), interest.shape[1])) < special.expit(
        interest.loc[days] - 1
    )
    tags = (
        "".join(f"#{word}#" for word in itertools.compress(interest, x)) for x in is_tagged.values
    )
    chosen = zip(random.choice(sentences, len(days)), tags, strict=True)
    times = days + pd.to_timedelta(random.integers(15 * 60 + 1, 24 * 60, len(days)), "min")
    texts = [f"【{number}】{tag}{sentence}" for number, (sentence, tag) in enumerate(chosen, 1)]
    return pd.DataFrame({"time": times.tz_localize(defaults.TIMEZONE), "text": texts})


def _prices(random: np.random.Generator, shocks: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Return GARCH(1, 1) prices, and the standardised return, its size and volume: [days, 3]."""
    variances = np.ones(len(shocks))
    for day, shock in enumerate(shocks[:-1]):
        variances[day + 1] = 0.02 + (0.08 * shock**2 + 0.9) * variances[day]
    sizes = DAILY_SIZE * np.sqrt(variances)
    returns = sizes * shocks
    logs = np.log(3000) + returns.cumsum()
    # How far a Brownian bridge from the last close to this one strays beyond either.
    reach = np.sqrt(returns**2 + 2 * sizes**2 * random.exponential(size=(2, len(shocks))))
    high, low = logs - returns / 2 + reach * [[0.5], [-0.5]]
    stir = 0.1 * np.abs(shocks) + 0.05 * shocks + random.normal(0, 0.12, len(shocks))
    volume = signal.lfilter([1], [1, -0.85], stir - 0.075) + np.log(sizes / DAILY_SIZE) / 2
    growth = np.linspace(0, 1, len(shocks))
    columns = {"close": logs, "high": high, "low": low, "volume": 22 + growth + volume}
    moves = np.column_stack([returns / DAILY_SIZE, np.abs(returns) / DAILY_SIZE, volume / 0.3])
    return np.exp(pd.DataFrame(columns)), moves


def _trends_and_seasons(
    random: np.random.Generator, calendar: pd.DatetimeIndex, dates: pd.DatetimeIndex, series: int
) -> np.ndarray:
    """Return log volumes [calendar, series] from trend, drift, seasons and closed-day effects."""
    years = np.arange(len(calendar))[:, None] / 365.25
    trend = random.uniform(6, 10, series) + random.normal(0, 0.12, series) * years
    drift = random.normal(0, 0.01, (len(calendar), series)).cumsum(axis=0)
    yearly = random.uniform(0, 0.25, series) * np.sin(2 * np.pi * (years + random.random(series)))
    weekly = random.normal(0, 0.05, (7, series))[calendar.day_of_week]
    closed = random.uniform(-0.8, 0, series) * ~calendar.isin(dates)[:, None]
    return np.asarray(trend + drift + yearly + weekly + closed)


def _ar1(random: np.random.Generator, length: int, memory: float) -> np.ndarray:
    """Simulate the AR(1) process x[t] = memory x[t - 1] + noise, with unit variance."""
    return np.asarray(
        signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=length))
    )
