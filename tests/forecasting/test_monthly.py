"""Monthly figures and searches, as statistics offices and spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError, forecast
from ms_finkw.forecasting.timing import price_copies
from ms_finkw.inputs.options import MarketFiles
from ms_finkw.inputs.prices import as_prices, read_prices
from ms_finkw.inputs.search import SearchVolumes

MONTHS = pd.date_range("2005-01-01", periods=216, freq="MS", name="date")
ENDS = MONTHS + pd.offsets.MonthEnd()
INTEREST, NOISE = np.random.default_rng(0).normal(size=(2, len(MONTHS)))
SEARCH = pd.DataFrame({"word": (500 * np.exp(0.2 * INTEREST)).round()}, MONTHS)
FIGURE = pd.Series(1000 * np.exp(0.03 * np.cumsum(np.r_[0, INTEREST[:-1]] + NOISE)), MONTHS)


@pytest.fixture(autouse=True)
def no_placebos(monkeypatch):
    monkeypatch.setattr("ms_finkw.forecasting.walk_forward._placebo", lambda *_: None)


def gain(search):
    return forecast(FIGURE, search, models="ridge").metrics["forecasts"]["ridge:all"]["gain"]


def test_searches_may_be_dated_by_a_months_last_weekday():
    assert gain(SEARCH.set_axis(MONTHS + pd.offsets.BMonthEnd(0))) > 0.9 * gain(SEARCH) > 0.3


def test_searches_that_are_often_zero_keep_their_signal():
    assert gain((SEARCH - 480).clip(0)) > 0.4 * gain(SEARCH)


@pytest.mark.parametrize("figure", [FIGURE.set_axis(ENDS), FIGURE - FIGURE.median()])
def test_next_months_figure_is_told_as_a_copy(figure):
    search = SearchVolumes(SEARCH.assign(copy=figure.shift(-1).to_numpy()))
    assert price_copies(search, as_prices(figure).bars) == ["copy"]


def test_a_missing_month_counts_towards_the_horizon_and_shows_nothing_of_the_future():
    figure = FIGURE.drop(pd.Timestamp("2018-03-01"))
    changed = figure.where(figure.index < "2018-06", figure * 1.5)
    before, after = (forecast(x, horizon=12, models="ridge").forecasts for x in (figure, changed))
    pd.testing.assert_frame_equal(*(x[:"2018-06"].iloc[:, 1:] for x in (before, after)))
    assert before.loc["2018-01-01", "actual"] == figure["2018-12-01"]


def test_a_month_as_the_last_test_day_includes_its_end():
    metrics = forecast(FIGURE.set_axis(ENDS), test_to="2021-12", models="ridge").metrics
    assert (metrics["train_from"], metrics["test_to"]) == ("2006-02-28", "2021-12-31")


def test_a_zero_is_real_only_where_the_figure_comes_near_it():
    rate = pd.Series((2.2 + 0.7 * NOISE).clip(0.1).round(1), MONTHS)
    rate.iloc[[50, 90]] = 0, -999
    assert list(MONTHS.difference(as_prices(rate).bars.index)) == [MONTHS[90]]
    assert len(as_prices((FIGURE + 5000).mask(MONTHS[50] == MONTHS, 0)).bars) == len(MONTHS) - 1


@pytest.mark.parametrize("spelling", ["%Y.%m", "%m/%Y", "%Y-%b"])
def test_months_and_percentages_as_they_are_typed(file, spelling):
    rows = (f"{month:{spelling}},{x:.1f}%" for month, x in zip(MONTHS, NOISE, strict=True))
    close = read_prices(file("cpi.csv", "\n".join(["date,close", *rows]))).bars["close"]
    assert close.to_dict() == dict(zip(MONTHS, NOISE.round(1), strict=True))


def test_a_month_with_a_short_year_is_refused_with_the_cause(file):
    rows = (f"{month:%b-%y},{x:.1f}" for month, x in FIGURE.items())
    with pytest.raises(InputError, match="is the year; write it in full"):
        read_prices(file("cpi.csv", "\n".join(["date,close", *rows])))


def test_a_repeated_file_goes_in_pairs_with_its_codes(tmp_path):
    both, one = tmp_path / "both.csv", tmp_path / "one.csv"
    markets = MarketFiles(prices=[both, both, one], codes=["A", "B", "C"]).markets()
    assert list(markets) == ["both A", "both B", "one C"]


def test_the_summary_never_replaces_an_input(finkw, file, tmp_path):
    prices = (
        f"--prices={file(name, FIGURE.to_csv(header=['close']))}" for name in ("a.csv", "b.csv")
    )
    search = file("out/summary.csv", SEARCH.to_csv())
    result = finkw("forecast", *prices, "--search", search, "--out", tmp_path / "out")
    assert "is an input and would be overwritten" in result.err
