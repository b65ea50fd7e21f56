"""How often the verdict is "helps" on synthetic markets, where the truth is known.

    python scripts/simulate_verdicts.py false     # noise and echoes, at each horizon and frequency
    python scripts/simulate_verdicts.py power     # a signal in one series, or spread over 60
    python scripts/simulate_verdicts.py lstm      # the LSTM against ridge, on a threshold effect
    python scripts/simulate_verdicts.py screen    # how often the paper's screen passes noise

A panel has 2,500 days, of which the last 60% test, and 30 series. A monthly one has 20 years.
"""

import functools
import logging
import time
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from scipy import stats

from ms_finkw import forecast
from ms_finkw.forecasting import walk_forward
from ms_finkw.forecasting.paper import PASSES, on_trading_days, screen
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.study import make_study
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.inputs.prices import as_prices
from ms_finkw.inputs.search import as_search

TARGETS = "close", "volatility", "volume"
MARKETS = 20
Only = Annotated[list[str] | None, typer.Option(help="A row to run alone. Repeatable.")]

app = typer.Typer()


def helps(prices: Any, search: pd.DataFrame, **settings: Any) -> bool:
    """Return whether ridge says that the series help, on any of the markets."""
    markets = prices if isinstance(prices, dict) else {"market": prices}
    results = forecast(markets, search, models="ridge", **settings)
    return any(result.helping() for result in results.values())


def daily(seed: int, echo: float, horizon: int = 1) -> bool:
    return helps(*synthetic_market(seed, echo=echo)[:2], target=TARGETS[seed % 3], horizon=horizon)


def monthly(seed: int, echo: float) -> bool:
    """Forecast monthly bars with a season. Every second panel has monthly searches too.

    An echo follows the month's own bar. One that followed each day would know more than the bars.
    """
    prices, search, *_ = synthetic_market(seed, 5000, 10)
    how = {"close": "last", "high": "max", "low": "min", "volume": "sum"}
    bars = prices.resample("MS").agg(how)
    bars = bars.mul(1 + 0.1 * np.sin(bars.index.month * np.pi / 6), axis=0)
    returns = np.log(bars["close"]).diff().fillna(0)
    moves = stats.zscore(np.column_stack([returns, returns.abs(), np.log(bars["volume"])]))
    reactions = (
        moves @ np.random.default_rng(seed).uniform([-0.1, 0, 0], [0.1, 0.25, 0.25], (10, 3)).T
    )
    reactions = pd.DataFrame(echo * reactions, bars.index, search.columns)
    search = (search * np.exp(reactions.reindex(search.index, method="ffill"))).round()
    return helps(
        bars, search.resample("MS").mean() if seed % 2 else search, target=TARGETS[seed % 3]
    )


def many_markets(seed: int) -> bool:
    """Test two series of noise and two echoes on all the markets, which have 700 days."""
    panels = [synthetic_market(MARKETS * seed + n, 700, 2, echo=0.5) for n in range(MARKETS)]
    search = panels[0].search.join(panels[1].search.add_suffix("b"))
    prices = {str(n): panel.prices for n, panel in enumerate(panels)}
    return helps(prices, search, target=TARGETS[seed % 3])


def count(rows: dict[str, Callable[[int], bool]], only: Only, seeds: range) -> None:
    for name in only or rows:
        start, found = time.perf_counter(), sum(map(rows[name], seeds))
        print(f"{name}: {found} of {len(seeds)} ({time.perf_counter() - start:.0f} s)", flush=True)


@app.command()
def false(panels: int = 200, first_seed: int = 0, only: Only = None) -> None:
    """Count the false verdicts. The panels take the three targets in turn."""
    designs: dict[str, Callable[..., bool]] = {
        "daily": daily,
        "horizon-5": functools.partial(daily, horizon=5),
        "monthly": monthly,
    }
    rows: dict[str, Callable[[int], bool]] = {
        f"{kind}-{name}": functools.partial(design, echo=echo)
        for name, design in designs.items()
        for kind, echo in (("noise", 0), ("echoes", 1))
    }
    count(rows | {"markets": many_markets}, only, range(first_seed, first_seed + panels))


@app.command()
def power(panels: int = 200, first_seed: int = 0, only: Only = None) -> None:
    """Count the panels in which a signal that explains 3%, 2% or 1% of the return is found."""

    def is_found(seed: int, share: float, spread: str) -> bool:
        return helps(*synthetic_market(seed, 2500, 60 if spread else 30, share, spread=spread)[:2])

    rows: dict[str, Callable[[int], bool]] = {
        f"{spread or 'single'}-{percent}": functools.partial(
            is_found, share=percent / 100, spread=spread
        )
        for percent in (3, 2, 1)
        for spread in ("", "same", "mixed")
    }
    count(rows, only, range(first_seed, first_seed + panels))


@app.command()
def lstm(panels: int = 10, first_seed: int = 0) -> None:
    """Plant an effect that begins only when interest is one standard deviation above its mean."""

    def threshold(interest: np.ndarray) -> np.ndarray:
        return np.asarray(((interest > 1) - 0.1587) / 0.3653)  # with mean 0 and variance 1

    for seed in range(first_seed, first_seed + panels):
        market = synthetic_market(seed, series=10, planted=0.1, shape=threshold)
        scores = forecast(*market[:2]).metrics["forecasts"]
        print(seed, *(f"{name} {score['rmse']:.3f}" for name, score in scores.items()), flush=True)


@app.command("screen")
def papers_screen(panels: int = 200, first_seed: int = 0) -> None:
    """Count the panels of noise in which the paper's screen passes a series."""

    def passes(seed: int) -> bool:
        prices, search, *_ = synthetic_market(seed)
        settings = ForecastSettings("paper", test_from=prices.index[-1500])
        study = make_study(as_prices(prices), as_search(search), settings)
        _, table = screen(study, on_trading_days(study), settings.min_correlation or 0)
        return bool((table["result"] == PASSES).any())

    count({"passes": passes}, None, range(first_seed, first_seed + panels))


if __name__ == "__main__":
    logging.getLogger("ms_finkw").setLevel(logging.ERROR)
    walk_forward.PLACEBOS = 39  # the fewest that allow a p of 0.025, which is five times as quick
    app()
