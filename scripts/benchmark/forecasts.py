"""Ways to pool keywords beside each other, and the forecast beside AutoARIMA."""

import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from ms_finkw import forecast
from ms_finkw.forecasting import selection
from ms_finkw.forecasting.features import search_features
from ms_finkw.forecasting.models import Ridge
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import rmse
from ms_finkw.forecasting.study import make_study
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.forecasting.windows import WalkForward
from ms_finkw.inputs.prices import Prices, as_prices, read_prices
from ms_finkw.inputs.search import SearchVolumes, as_search, read_search

OFF = 1e6
# The thresholds of the mean and of the factor, and whether shrinkage is added.
METHODS = {
    "picks alone": ({"mean": OFF, "factor": OFF}, False),
    "picks and the mean": ({"factor": OFF}, False),
    "picks and the factor": ({"mean": OFF}, False),
    "picks and shrinkage": ({"mean": OFF, "factor": OFF}, True),
    "all together": ({}, True),
}
PANELS = range(1000, 1020)  # which simulate_verdicts.py does not use


def pooling(data: Path) -> None:
    """Print each method's gain on the years before 2015, and its mean gain on synthetic panels."""
    prices, search = (
        read_prices(data / "prices/hs300_daily_raw.csv"),
        read_search([data / "search"]),
    )
    early = {"test_from": "2012-07-01", "test_to": "2014-12-31", "refit_every": 60}
    rows = {x: _gains(prices, search, target=x, **early) for x in ("volatility", "volume")}
    for name, share, spread in (
        ("noise", 0, ""),
        ("single", 0.03, ""),
        ("same", 0.03, "same"),
        ("mixed", 0.03, "mixed"),
    ):
        markets = (synthetic_market(seed, 2500, 60, share, spread=spread) for seed in PANELS)
        rows[name] = sum(_gains(as_prices(x.prices), as_search(x.search)) for x in markets) / len(
            PANELS
        )
    print((100 * pd.DataFrame(rows)).round(2).to_string())


def _gains(prices: Prices, search: SearchVolumes, **flags: Any) -> pd.Series:
    """Return the share of ridge's weighted squared error that each method saves."""
    settings = ForecastSettings(**flags)
    study, ridge = make_study(prices, search, settings), Ridge(settings)
    walk, [found] = WalkForward(study, settings.refit_every), search_features(search, study.periods)
    own, features = walk.without_keywords(ridge), found.of(list(found.known), len(study.days))
    added = {}
    for name, (thresholds, shrinks) in METHODS.items():
        with mock.patch.dict(selection.POOL_THRESHOLDS, thresholds):
            chosen = list(walk.choose(features))
        without = [x._replace(shrinkage=x.shrinkage._replace(confidence=0)) for x in chosen]
        added[name] = walk.added(ridge, own, chosen if shrinks else without).total[0]

    errors = walk.standardised(walk.targets[walk.first_test :] - walk.forecasts(own)[0])
    return pd.Series(
        {
            k: 1 - np.sum((errors - walk.standardised(x)) ** 2) / (errors @ errors)
            for k, x in added.items()
        }
    )


def monthly(data: Path) -> None:
    """Forecast Macau's visitors a month ahead, from the searches of the months before.

    AutoARIMA cannot take 250 series on so few months, and gets the mean of their features. Like
    ridge, it is fitted again each year.
    """
    from statsforecast.models import AutoARIMA

    table = pd.read_csv(data / "monthly/Macau2018.csv", index_col="date", encoding="gbk")
    visitors = table.filter(like="arrival global").squeeze()
    prices, search = (
        as_prices(visitors),
        as_search(table.drop(columns=table.filter(regex="^arrival"))),
    )
    start, result = time.perf_counter(), forecast(prices, search, models="ridge")
    print(result.verdict(), f"({time.perf_counter() - start:.1f} s)")
    for name, score in result.metrics["forecasts"].items():
        print(f"{name}: RMSE {score['rmse']:,.0f}, p {score.get('p_value')}")

    [found] = search_features(search, make_study(prices, search, ForecastSettings()).periods)
    logs, first = np.log(prices.bars["close"].to_numpy()), len(visitors) - len(result.forecasts)
    for name, inputs in (
        ("AutoARIMA", None),
        ("AutoARIMA with the series", found.values.mean(axis=1)),
    ):
        start, forecasts = time.perf_counter(), []
        for month in range(first, len(logs)):
            before, now = (
                (None, None) if inputs is None else (inputs[:month], inputs[month : month + 1])
            )
            if (month - first) % 12 == 0:
                model = AutoARIMA(season_length=12).fit(logs[:month], before)
            forecasts.append(model.forward(logs[:month], 1, before, now)["mean"][0])
        error = rmse(np.exp(forecasts) - np.exp(logs[first:]))
        print(f"{name}: RMSE {error:,.0f} ({time.perf_counter() - start:.1f} s)")


def many_keywords(_: Path) -> None:
    """Time ridge on 300 synthetic series over 13 years, with a signal so that all placebos run."""
    market = synthetic_market(0, 3200, 300, 0.05, spread="same")
    start, result = time.perf_counter(), forecast(*market[:2], models="ridge")
    print(result.verdict(), f"({time.perf_counter() - start:.0f} s)")
