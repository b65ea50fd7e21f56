import datetime
import sys
import time
import types

import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.inputs import collect_prices as prices
from ms_finkw.inputs.prices import read_prices


@pytest.fixture
def akshare(monkeypatch):
    """A stand-in, which gives ``days`` in the columns that akshare documents."""

    def daily(symbol):
        dates = [datetime.date(2021, 3, day) for day in module.days[symbol]]
        values = dict.fromkeys(("open", "high", "low", "close", "volume"), module.days[symbol])
        return pd.DataFrame({"date": dates, **values})

    module = types.SimpleNamespace(stock_zh_index_daily=daily, days={"sh000300": [1, 2, 3]})
    monkeypatch.setitem(sys.modules, "akshare", module)
    monkeypatch.setattr(prices, "require_extra", lambda *_: None)
    return module


def test_a_second_run_adds_days_and_loses_none(akshare, finkw, tmp_path):
    finkw("collect", "prices", "--out", tmp_path)
    akshare.days = {"sh000300": [3, 4]}
    path = finkw("collect", "prices", "--code", "000300.SH", "--out", tmp_path).out.strip()
    assert path == str(tmp_path / "sh000300.csv")
    assert list(read_prices(tmp_path / "sh000300.csv").bars["close"]) == [1, 2, 3, 4]


def test_a_failure_writes_nothing(akshare, tmp_path):
    with pytest.raises(InputError, match="akshare could not get sz399006"):
        prices.collect_prices("399006", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_request_that_hangs_is_given_up(akshare, tmp_path, monkeypatch):
    akshare.stock_zh_index_daily = lambda symbol: time.sleep(1)
    monkeypatch.setattr(prices, "TIMEOUT", 0.01)
    with pytest.raises(InputError, match="TimeoutError"):
        prices.collect_prices("000300", tmp_path)
