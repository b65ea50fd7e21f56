"""Whether the way that files are saved changes the verdict, on synthetic markets.

    python scripts/simulate_files.py echoes     # how often ridge wrongly says "helps"
    python scripts/simulate_files.py planted    # how much of a real gain is kept
    python scripts/simulate_files.py power      # how often the smallest gain is found
    python scripts/simulate_files.py posts      # how often posts about the day's close "help"

A panel has 2,500 days. It is written as CSV files, and goes through the readers as a user's would.
"""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from ms_finkw import forecast, mentions
from ms_finkw.forecasting import walk_forward
from ms_finkw.forecasting.synthetic import synthetic_market, synthetic_posts
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search

Tables = tuple[pd.DataFrame, ...]  # the prices, and then each file of search volumes
Saver = Callable[[pd.DataFrame, pd.DataFrame], Tables]
Only = Annotated[list[str] | None, typer.Option(help="A row to run alone. Repeatable.")]

app = typer.Typer()


def in_utc(table: pd.DataFrame) -> pd.DataFrame:
    return table.tz_localize("Asia/Shanghai").tz_convert("UTC")


def weekly_bars(prices: pd.DataFrame) -> pd.DataFrame:
    """Return a bar for each week, dated by its last trading day."""
    how = {"date": "last", "close": "last", "high": "max", "low": "min", "volume": "sum"}
    return prices.assign(date=prices.index).resample("W").agg(how).dropna().set_index("date")


def weekly_means(search: pd.DataFrame) -> pd.DataFrame:
    """Return each week's mean on its first day, a Sunday."""
    return search.resample("W-SUN", label="left", closed="left").mean()


def interpolated(search: pd.DataFrame, method: str = "linear") -> pd.DataFrame:
    return weekly_means(search).asfreq("D").interpolate(method)


def one_sheet(prices: pd.DataFrame, search: pd.DataFrame) -> Tables:
    sheet = prices.join(search).assign(open=prices["close"].shift())
    sheet = sheet.assign(r1=prices["close"].pct_change().shift(-1).round(4))
    return sheet, sheet


def with_a_split(prices: pd.DataFrame, adjusted: bool) -> pd.DataFrame:
    """Give ten new shares for every ten, four fifths of the way through."""
    factor = np.where(np.arange(len(prices)) < 0.8 * len(prices), 2, 1)
    raw = prices.assign(**{name: prices[name] * factor for name in ("close", "high", "low")})
    raw["volume"] /= factor
    return raw.assign(**{"Adj Close": prices["close"]}) if adjusted else raw


def downloads(search: pd.DataFrame, days: int, overlap: int = 0) -> list[pd.DataFrame]:
    """Cut the series as Google Trends does: each piece has a peak of 100, in whole numbers."""
    pieces = (search.iloc[start : start + days + overlap] for start in range(0, len(search), days))
    return [(100 * piece / piece.max()).round() for piece in pieces]


def with_holes(table: pd.DataFrame, share: float) -> pd.DataFrame:
    return table[np.random.default_rng(0).random(len(table)) > share]


ECHOES: dict[str, Saver] = {
    "clean": lambda p, s: (p, s),
    "weekly bars dated by their last day": lambda p, s: (weekly_bars(p), s),
    "search dates in UTC": lambda p, s: (p, in_utc(s)),
    "weekly volumes interpolated to daily": lambda p, s: (p, interpolated(s)),
    "the same, rounded to a peak of 100": lambda p, s: (p, *downloads(interpolated(s), 9999)),
    "the same, by a cubic spline": lambda p, s: (p, interpolated(s, "cubic")),
    "one sheet, with tomorrow's return": one_sheet,
    "closed days interpolated": lambda p, s: (p, s.loc[p.index].asfreq("D").interpolate()),
    "closed days filled backwards": lambda p, s: (p, s.loc[p.index].asfreq("D").bfill()),
    "weekly volumes filled backwards": lambda p, s: (p, weekly_means(s).asfreq("D").bfill()),
    "a centred mean of 7 days": lambda p, s: (p, s.rolling(7, center=True).mean()),
    "weekly bars repeated on weekdays": lambda p, s: (weekly_bars(p).asfreq("B").ffill(), s),
    "5% of the days interpolated": lambda p, s: (p, with_holes(s, 0.05).asfreq("D").interpolate()),
    "15% of the price rows missing": lambda p, s: (with_holes(p, 0.15), s),
}
PLANTED: dict[str, Saver] = {
    "z-scored": lambda p, s: (p, (s - s.mean()) / s.std()),
    "both stamped in UTC": lambda p, s: (in_utc(p), in_utc(s)),
    "a split, beside an adjusted close": lambda p, s: (with_a_split(p, adjusted=True), s),
    "a split, and no adjusted close": lambda p, s: (with_a_split(p, adjusted=False), s),
    "downloads of 180 days that overlap by 30": lambda p, s: (p, *downloads(s, 150, 30)),
    "downloads of 90 days, in one file": lambda p, s: (p, pd.concat(downloads(s, 90))),
}


def echo_market(seed: int, days: int = 2500) -> Tables:
    """Return a random walk, and one series that only echoes the same day's return."""
    prices = synthetic_market(seed, days, series=1).prices
    returns = np.log(prices["close"]).diff().asfreq("D").fillna(0)
    noise = np.random.default_rng(seed).normal(0, 0.05, len(returns))
    return prices, (1000 * np.exp(10 * returns + noise)).round().to_frame("echo")


def score_files(tables: Tables, **settings: Any) -> dict[str, Any]:
    """Write the tables as files, and return the scores of ridge with all of their series."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.csv") for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path)
        result = forecast(read_prices(paths[0]), read_search(paths[1:]), models="ridge", **settings)
    return dict(result.metrics["forecasts"]["ridge:all"])


@app.command()
def echoes(panels: int = 100, first_seed: int = 0, only: Only = None) -> None:
    markets = [echo_market(seed) for seed in range(first_seed, first_seed + panels)]
    for name in only or ECHOES:
        verdicts = pd.Series(score_files(ECHOES[name](*market))["verdict"] for market in markets)
        print(f"{name}: {verdicts.value_counts().to_dict()}", flush=True)


@app.command()
def planted(panels: int = 20, first_seed: int = 0, only: Only = None) -> None:
    seeds = range(first_seed, first_seed + panels)
    markets = [synthetic_market(seed, series=3, planted=0.05)[:2] for seed in seeds]
    clean = np.mean([score_files(market)["gain"] for market in markets])
    print(f"clean: a mean gain of {clean:.2%}", flush=True)
    for name in only or PLANTED:
        gain = np.mean([score_files(PLANTED[name](*market))["gain"] for market in markets])
        print(f"{name}: keeps {gain / clean:.0%}", flush=True)


@app.command()
def power(panels: int = 200, first_seed: int = 0, days: int = 2500, series: int = 1) -> None:
    """Plant exactly the smallest gain that the verdict on each panel's noise states."""
    stated, found = [], 0
    for seed in range(first_seed, first_seed + panels):
        prices = synthetic_market(seed, days, series=1).prices
        signals = np.random.default_rng([seed, 1]).normal(size=(days, series))
        search = pd.DataFrame(1000 * np.exp(0.1 * signals), prices.index).add_prefix("word")
        stated.append(share := score_files((prices, search))["smallest_gain"])
        returns = np.log(prices["close"]).diff().fillna(0)
        size = np.sqrt(returns.pow(2).ewm(halflife=10).mean().shift().bfill())
        added = np.sqrt(share / (1 - share)) * size * np.roll(signals[:, 0], 1)
        factor = np.exp(added.cumsum())
        moved = prices.assign(**{name: prices[name] * factor for name in ("close", "high", "low")})
        found += score_files((moved, search))["verdict"] == "helps"
    print(f"a smallest gain of {np.mean(stated):.2%} on average is found in {found} of {panels}")


@app.command()
def posts(panels: int = 100) -> None:
    """Count the false verdicts on mentions in posts that report each day's market after its close.

    The posts say which way it went, how far, and on what volume. Their times are saved in UTC,
    without saying so, in every second panel.
    """
    words, helped = ["大涨", "大跌", "震荡", "放量"], Counter[str]()
    for seed in range(panels):
        prices = synthetic_market(seed, series=1).prices
        returns, volume = np.log(prices["close"]).diff(), np.log(prices["volume"]).diff()
        moves = pd.concat([returns, -returns, returns.abs(), volume], axis=1, keys=words)
        written = synthetic_posts(
            seed, ["今天的股市收盘了。"], ((moves - moves.mean()) / moves.std()).fillna(0)
        )
        if seed % 2:
            written["time"] = written["time"].dt.tz_convert(None)
        counts = mentions(written, words, until_open=True)
        for target in "close", "volatility", "volume":
            result = forecast(prices, counts, target=target, models="ridge")
            helped[target] += result.metrics["forecasts"]["ridge:all"]["verdict"] == "helps"
    print(f"helps, of {panels} panels: {dict(helped)}")


if __name__ == "__main__":
    logging.getLogger("ms_finkw").setLevel(logging.ERROR)
    walk_forward.PLACEBOS = 39  # as in simulate_verdicts.py
    app()
