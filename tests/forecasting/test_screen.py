import numpy as np
import pandas as pd
import pytest
from support import LEAD, PLANTED, level_market

from ms_finkw.forecasting.paper import on_trading_days, screen
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.study import make_study
from ms_finkw.inputs.prices import as_prices
from ms_finkw.inputs.search import as_search


def screened(close, search):
    study = make_study(as_prices(close), as_search(search), ForecastSettings("paper"))
    return screen(study, on_trading_days(study), 0.6)[1]


@pytest.mark.parametrize("seed", range(3))
def test_lags_and_correlations_match_pandas(seed):
    close, search = level_market(seed, 400)
    table = screened(close, search)
    for word, series in search.items():
        by_lag = pd.Series({n: series.shift(n).corr(close.iloc[10:360]) for n in range(1, 11)})
        lag = by_lag.abs().idxmax()
        assert table.loc[word, "lag"] == lag
        assert table.loc[word, "correlation"] == pytest.approx(by_lag[lag])
        assert (table.loc[word, "result"] == "passes") == (abs(by_lag[lag]) > 0.6)
    assert table.loc[PLANTED, "lag"] == LEAD


def test_series_that_cannot_be_used_say_why():
    close, search = level_market(0, 400)
    late = search[PLANTED].where(np.arange(400) >= 200)
    results = screened(close, search.assign(empty=0, late=late))["result"]
    assert results["empty"] == "never changes"
    assert results["late"] == "known on only 45% of the training days"
