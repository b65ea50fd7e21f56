import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.forecasting.paper import on_trading_days
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import rmse
from ms_finkw.forecasting.study import make_study
from ms_finkw.inputs.prices import as_prices, read_prices
from ms_finkw.inputs.search import as_search, read_search

PRICES = as_prices(pd.Series(np.arange(300.0) + 1, pd.bdate_range("2020-01-01", periods=300)))


def zigzag(dates):
    return 1.0 + dates.dayofyear**2 % 97


def volumes(start, days):
    dates = pd.date_range(start, periods=days)
    return as_search(pd.DataFrame({"股市": zigzag(dates)}, dates))


def test_each_trading_day_gets_its_own_volume():
    study = make_study(PRICES, volumes("2019-12-01", 500), ForecastSettings("paper"))
    assert on_trading_days(study)["股市"].tolist()[:-1] == zigzag(PRICES.bars.index).tolist()
    assert len(study.days[study.test]) == 30


@pytest.mark.parametrize(
    ("search", "dates", "message"),
    [
        (volumes("2010-01-01", 300), {}, "do not overlap.*2020-01-01.*2010-01-01"),
        (None, {"test_from": "2020-02-01"}, "13 days to train"),
        (None, {"test_from": "2021-01-01", "test_to": "2020-12-01"}, "after its end"),
        (volumes("2020-01-01", 300), {"test_to": "2021-02-01"}, "cannot go on to 2021-02-01"),
    ],
)
def test_dates_that_leave_no_study(search, dates, message):
    with pytest.raises(InputError, match=message):
        make_study(PRICES, search, ForecastSettings(**dates))


def test_the_real_data_gives_the_papers_days(data):
    close = read_prices(data / "prices" / "hs300_daily_raw.csv")
    study = make_study(
        close,
        read_search([data / "search"]),
        ForecastSettings("paper", test_from="2020-03-01", test_to="2021-03-01"),
    )
    assert (len(study.days[study.train]), len(study.days[study.test])) == (2215, 243)
    assert rmse(study.target.actual.diff().iloc[study.test].to_numpy()) == pytest.approx(
        63.56, abs=5e-3
    )
