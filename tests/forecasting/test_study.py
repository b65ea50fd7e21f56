import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.forecasting.significance import rmse
from ms_finkw.forecasting.study import align, without_false_zeros
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search

CLOSE = pd.Series(np.arange(300.0) + 1, pd.bdate_range("2020-01-01", periods=300))


def volumes(start, days):
    dates = pd.date_range(start, periods=days)
    return pd.DataFrame({"股市": dates.dayofyear.astype(float)}, dates)


def test_each_trading_day_gets_its_own_volume():
    study = align(CLOSE, volumes("2019-12-01", 500))
    assert study.search["股市"].tolist() == CLOSE.index.dayofyear.tolist()
    assert len(study.close.iloc[study.test]) == 30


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
        align(CLOSE, search, **dates)


def test_a_zero_is_a_gap_only_amid_large_values():
    search = pd.DataFrame({"busy": [900, 950, 0, 940], "rare": [0, 5, 0, 0]})
    assert without_false_zeros(search).isna().sum().to_dict() == {"busy": 1, "rare": 0}


def test_the_real_data_gives_the_papers_days(data):
    close = read_prices(data / "prices" / "hs300_daily_raw.csv")
    study = align(close, read_search([data / "search"]), None, "2020-03-01", "2021-03-01")
    assert (len(study.close.iloc[study.train]), len(study.close.iloc[study.test])) == (2215, 243)
    assert rmse(study.close.diff().iloc[study.test].to_numpy()) == pytest.approx(63.56, abs=5e-3)
