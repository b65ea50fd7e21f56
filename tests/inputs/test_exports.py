"""Files as vendors really write them."""

import pandas as pd
import pytest

from ms_finkw import InputError, forecast
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.options import MarketOptions
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search


@pytest.fixture
def export(data):
    return lambda vendor: next((data / "exports" / vendor).iterdir())


@pytest.mark.parametrize(
    ("vendor", "closes"),
    [("netease", 4581), ("wind", 5569), ("choice", 4423), ("tdx", 3093), ("investing", 4005)],
)
def test_the_csi_300_agrees_with_our_own(data, export, vendor, closes):
    theirs = read_prices(export(vendor)).bars["close"]
    ours = read_prices(data / "prices" / "hs300_daily_raw.csv").bars["close"]
    assert len(theirs) == closes
    assert (theirs.index.day_of_week < 5).all()
    assert (theirs - ours)["2010-12":"2021-03"].abs().max() <= 0.02


def test_yahoo_ends_where_its_closes_do(data, export, caplog):
    theirs = read_prices(export("yahoo")).bars["close"]
    ours = read_prices(data / "prices" / "hs300_daily_raw.csv").bars["close"]
    assert "743 rows without a close" in caplog.text
    assert theirs.index[-1] == pd.Timestamp("2017-03-01")
    assert ((theirs - ours)["2010-12":].dropna().abs() <= 0.02).mean() > 0.95


@pytest.mark.parametrize(
    ("vendor", "message"),
    [("csmar-stacked", "000001, 399001, 399006.*--code")],
)
def test_refusals(export, vendor, message):
    with pytest.raises(InputError, match=message):
        read_prices(export(vendor))


def test_search_volumes(export, caplog):
    caplog.set_level("INFO")
    assert list(read_search([export("qdata")]).values) == ["东风汽车"]
    assert list(read_search([export("google-trends")]).values) == ["bitcoin"]
    assert read_search([export("baidu-wide")]).values.shape[1] == 39
    assert "never used: 跨境支付平台" in caplog.text
    assert len(caplog.text.partition("zeros: ")[2].split(", ")) == 12  # besides that one


def test_one_weekly_file_as_both_prices_and_search(export):
    hints = MarketOptions({"date": "DJIA Date", "search-date": "Google Start Date"})
    prices, search = read_prices(export("preis"), hints), read_search([export("preis")], hints)
    result = forecast(prices, search, models="ridge")
    assert len(result.metrics["sets"]["all"]["with_series"]) == 98
    assert result.screen["correlation"].count() > 90
    assert result.metrics["next_day"]["date"] == "2011-02-22"
    assert (result.metrics["period"], result.metrics["settings"]["refit_every"]) == ("week", 52)


def test_articles_in_a_table(export):
    assert len(Corpus.of_files([export("news-table")]).paragraphs()) > 5000


def test_monthly_closes(export):
    prices = read_prices(export("investing-monthly"))
    assert (prices.period, prices.bars["close"]["2025-06-01"]) == ("month", 3873.98)
