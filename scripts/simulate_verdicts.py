"""How often the verdict is "helps" on synthetic markets, where the truth is known.

    python scripts/simulate_verdicts.py
    python scripts/simulate_verdicts.py --model lstm --panels 10

A panel has 2,500 days, of which the last 1,500 test, and 30 search series. Beside each verdict is
how often the paper's screen passes a series on the same training days.
"""

import logging
import time
from typing import Annotated

import typer

from ms_finkw import forecast
from ms_finkw.forecasting.paper import PASSES, on_trading_days, screen
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.study import make_study
from ms_finkw.forecasting.synthetic import Market, synthetic_market
from ms_finkw.inputs.prices import as_prices
from ms_finkw.inputs.search import as_search

TEST_DAYS = 1500
# The target, the planted share of the return's variance, and the share of series that echo.
KINDS = {
    "noise": ("close", 0, 0),
    "echo-close": ("close", 0, 1),
    "echo-volatility": ("volatility", 0, 1),
    "echo-volume": ("volume", 0, 1),
    "planted": ("close", 0.03, 0),
}


def main(
    model: str = "ridge",
    panels: int = 200,
    first_seed: int = 0,
    kind: Annotated[list[str] | None, typer.Option(help=", ".join(KINDS))] = None,
) -> None:
    logging.getLogger("ms_finkw").setLevel(logging.ERROR)
    for name in kind or KINDS:
        target, planted, echo = KINDS[name]
        helps = first = passes = 0
        start = time.perf_counter()
        for seed in range(first_seed, first_seed + panels):
            market = synthetic_market(seed, planted=planted, echo=echo)
            split = market.prices.index[-TEST_DAYS]
            result = forecast(
                market.prices, market.search, target=target, models=model, test_from=split
            )
            score = result.metrics["forecasts"][f"{model}:all"]
            helps += score["verdict"] == "helps"
            first += score["verdict"] == "helps" and score["keywords"][0] == market.planted
            passes += passes_the_papers_screen(market)
        ranked = f", with the planted word first in {first}" if planted else ""
        print(
            f"{name}: {model} helps in {helps} of {panels}{ranked}; the paper's screen passes a "
            f"series in {passes} ({time.perf_counter() - start:.0f} s)",
            flush=True,
        )


def passes_the_papers_screen(market: Market) -> bool:
    settings = ForecastSettings("paper", test_from=market.prices.index[-TEST_DAYS])
    study = make_study(as_prices(market.prices), as_search(market.search), settings)
    _, table = screen(study, on_trading_days(study), settings.min_correlation or 0)
    return bool((table["result"] == PASSES).any())


if __name__ == "__main__":
    typer.run(main)
