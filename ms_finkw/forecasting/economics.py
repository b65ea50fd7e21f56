"""What a forecast is worth to a simple strategy that pays for its trades."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ms_finkw.forecasting.significance import hac_error
from ms_finkw.forecasting.study import Study

COST = 0.001  # of the value that is bought or sold
MAX_POSITION = 1.5
NORMAL_90 = 1.645  # standard errors on each side of a 90% interval


def worth(study: Study, with_keywords: np.ndarray, without: np.ndarray) -> dict[str, Any] | None:
    """Compare the yearly Sharpe ratios, after costs, of trading on two forecasts of the test days.

    The close is traded by timing, and the other targets by volatility targeting. A monthly figure
    cannot be traded, and gives None.
    """
    if study.frequency.period == "month":
        return None
    first, second = (_net_returns(study, forecast) for forecast in (with_keywords, without))
    (sharpe, influence), (baseline, its_influence) = _sharpe(first), _sharpe(second)
    yearly = math.sqrt(study.frequency.per_year)
    margin = NORMAL_90 * hac_error(influence - its_influence, study.target.horizon)
    return {
        "strategy": "timing" if study.target.name == "close" else "volatility targeting",
        "cost": COST,
        "sharpe": yearly * sharpe,
        "sharpe_without": yearly * baseline,
        "difference": yearly * (sharpe - baseline),
        "low": yearly * (sharpe - baseline - margin),
        "high": yearly * (sharpe - baseline + margin),
    }


def positions(study: Study, forecast: np.ndarray) -> pd.Series:
    """Return the share of the capital that is in the market in each test period.

    Timing is in the market if a rise is forecast. Volatility targeting holds the usual risk so far
    over the forecast risk. A forecast of volume moves that risk by half as much, since variance
    grows with volume. Each forecast governs its part of the capital for as long as its horizon.
    """
    target, days = study.target, slice(study.first_test, None)
    change = forecast - target.last_value.iloc[days]
    if target.name == "close":
        wanted = (change > 0).astype(float)
    else:
        by_volume = (np.log(target.variance.iloc[days]) + change) / 2
        risk = np.exp(by_volume if target.name == "volume" else pd.Series(forecast, change.index))
        wanted = (risk.expanding().median() / risk).clip(upper=MAX_POSITION)
    return wanted.rolling(target.horizon, min_periods=1).mean()


def _net_returns(study: Study, forecast: np.ndarray) -> np.ndarray:
    held = positions(study, forecast)
    market = np.expm1(study.target.returns[held.index]).fillna(0)
    return np.asarray(held * market - COST * held.diff().fillna(held).abs())[:-1]


def _sharpe(returns: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the Sharpe ratio, and each period's influence on it, for the delta method."""
    if not (deviation := returns.std()):
        return 0.0, np.zeros_like(returns)
    ratio, scores = returns.mean() / deviation, (returns - returns.mean()) / deviation
    return float(ratio), scores - ratio / 2 * (scores**2 - 1)
