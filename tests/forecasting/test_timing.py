"""No way of saving the same market lets a forecast see its own period."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import simulate_files as saving
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_finkw import forecast
from ms_finkw.forecasting.features import search_features
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.forecasting.timing import periods_of, price_copies
from ms_finkw.inputs.prices import as_prices
from ms_finkw.inputs.search import SearchVolumes, as_search

DAYS = pd.date_range("2015-01-04", periods=7 * 190)  # from a Sunday
FORECASTS = ["last_value", "ridge:none", "ridge:all"]


@pytest.fixture(autouse=True)
def few_placebos(monkeypatch):
    monkeypatch.setattr("ms_finkw.forecasting.walk_forward.PLACEBOS", 39)


class Form(NamedTuple):
    """How a market is saved."""

    prices: str = "daily"  # or weekly, by "first" or "last" trading day, or by the "sunday" after
    search: str = "daily"  # or weekly, by "first" or "last" day
    filling: str = "none"
    says_so: bool = True  # whether the headers tell first days from last days
    zone: str | None = None


FILLINGS = {
    "none": lambda weeks: weeks,
    "zeros": lambda weeks: weeks.asfreq("D").fillna(0),
    "repeats": lambda weeks: weeks.asfreq("D").ffill(),
    "repeats backwards": lambda weeks: weeks.asfreq("D").bfill(),
    "lines": lambda weeks: weeks.asfreq("D").interpolate(),
    "rounded lines": lambda weeks: weeks.asfreq("D").interpolate().round(),
}
FORMS = st.builds(
    Form,
    st.sampled_from(["daily", "daily", "first", "last", "sunday"]),
    st.sampled_from(["daily", "first", "last"]),
    st.sampled_from(list(FILLINGS)),
    st.booleans(),
    st.sampled_from([None, "UTC", "Asia/Shanghai", "America/New_York"]),
)


def market(seed):
    """Daily prices, with holidays of up to a week, and daily searches that lead them."""
    random = np.random.default_rng(seed)
    interest = pd.Series(random.normal(size=len(DAYS)), DAYS).rolling(7, min_periods=1).mean()
    holidays = [DAYS[n : n + random.integers(1, 8)] for n in random.integers(20, 1300, 20)]
    days = DAYS[DAYS.day_of_week < 5].difference(DAYS[:0].append(holidays))
    returns = 0.004 * random.normal(size=len(days)) + 0.02 * interest.shift(14).fillna(0)[days]
    searches = 1000 * np.exp(interest + random.normal(0, 0.1, len(DAYS)))
    return 3000 * np.exp(returns.cumsum()), searches.round()


def saved(close, searches, form):
    """The two tables, and the first trading day of each row of the prices."""
    starts = close.index
    if form.prices != "daily":
        weeks = close.index.to_series().groupby(close.index.to_period("W"))
        starts, ends = pd.DatetimeIndex(weeks.first()), pd.DatetimeIndex(weeks.last())
        dates = {"first": starts, "last": ends, "sunday": ends + pd.offsets.Week(weekday=6)}
        name = "week starting" if form.prices == "first" else "week ending"
        close = close[ends].set_axis(dates[form.prices].rename(name if form.says_so else "date"))
    if form.search != "daily":
        searches = searches.resample("W-SUN", label="left", closed="left").mean()
        if form.search == "last":
            searches = searches.shift(6, freq="D")
        says_so = form.says_so and form.search == "last" and form.filling == "none"
        searches = FILLINGS[form.filling](searches).rename_axis(
            "Week Ending" if says_so else "date"
        )
    tables = close.to_frame("close"), searches.to_frame("word")
    if form.zone:
        tables = [x.tz_localize("Asia/Shanghai").tz_convert(form.zone) for x in tables]
    return *tables, starts


def forecasts(close, searches, form, **how):
    """By each period's first trading day, with the last 60 periods as the test."""
    prices, search, starts = saved(close, searches, form)
    dates = as_prices(prices).bars.index
    how |= {"train_from": dates[5], "test_from": dates[-60], "test_to": dates[-2]}
    result = forecast(prices, search, models="ridge", refit_every=25, **how)
    return result.forecasts[FORECASTS].set_axis(starts[dates.isin(result.forecasts.index)])


@settings(max_examples=40)
@given(st.integers(0, 999), FORMS, st.integers(5, 55))
def test_nothing_from_a_periods_start_on_changes_a_forecast_up_to_it(seed, form, from_the_end):
    close, searches = market(seed)
    start, random = saved(close, searches, form)[2][-from_the_end], np.random.default_rng(seed)
    later_close, later_searches = (
        x.where(x.index < start, x * np.exp(random.normal(0, size, len(x))))
        for x, size in ((close, 0.02), (searches, 1))
    )
    before, after = (
        forecasts(close, searches, form),
        forecasts(later_close, later_searches.round(), form),
    )
    pd.testing.assert_frame_equal(before[:start], after[:start], rtol=1e-9)
    assert not before.equals(after)


@settings(max_examples=40)
@given(st.integers(0, 999), FORMS, st.integers(900, 1200))
def test_no_dating_uses_a_search_sooner_than_the_one_that_says_all(seed, form, number):
    close, searches = market(seed)
    doubled = searches.mask(searches.index == DAYS[number], searches * 2)

    def first_use(form):
        levels = []
        for volumes in (searches, doubled):
            prices, search, starts = saved(close, volumes, form)
            prices = as_prices(prices)
            periods = periods_of(prices, prices.bars.index)
            levels.append(search_features(as_search(search), periods)[0].values[:, 0, 0])
        return starts[np.flatnonzero(levels[0] != levels[1])[0]]

    plain = Form(*("daily" if x == "daily" else "first" for x in form[:2]))
    assert DAYS[number] < first_use(plain) <= first_use(form)
    assert first_use(form) - first_use(plain) < pd.Timedelta(days=25)


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        (Form(), Form(zone="UTC")),
        (Form(search="first"), Form(search="last", zone="America/New_York")),
        (Form(search="first"), Form(search="first", filling="lines")),
        (Form(prices="last"), Form(prices="sunday", says_so=False)),
        (Form("last", "first"), Form("sunday", "last", zone="UTC")),
    ],
)
def test_datings_that_say_the_same_give_the_same_forecast(plain, other):
    expected = forecasts(*market(0), plain)
    assert (expected["ridge:all"] != expected["ridge:none"]).any()
    pd.testing.assert_frame_equal(forecasts(*market(0), other), expected, rtol=1e-6)


def test_weeks_that_may_be_dated_by_their_first_day_wait_six_days_more():
    close, searches = market(0)
    unsaid = forecasts(close, searches, Form(search="last", says_so=False))
    delayed = forecasts(close, searches, Form(search="first"), delay=6)
    pd.testing.assert_frame_equal(unsaid, delayed, rtol=2e-3)


@pytest.mark.parametrize("name", saving.ECHOES)
def test_an_echo_does_not_help_however_it_is_saved(name):
    """scripts/simulate_files.py does this on 100 panels."""
    assert (
        saving.score_files(saving.ECHOES[name](*saving.echo_market(0, 1200)))["verdict"] != "helps"
    )


@pytest.mark.parametrize("name", saving.PLANTED)
def test_a_planted_signal_keeps_its_gain_however_it_is_saved(name):
    tables = synthetic_market(2, 1200, series=1, planted=0.15)[:2]
    clean, other = (saving.score_files(x) for x in (tables, saving.PLANTED[name](*tables)))
    assert other["verdict"] == "helps"
    assert other["gain"] > 0.8 * clean["gain"]


def test_a_day_after_an_empty_close_begins_with_that_day():
    close = pd.Series(100.0, pd.bdate_range("2021-03-01", periods=10)).cumsum()
    for prices, start in (close.drop(close.index[2]), 4), (close.mask(close == 300), 3):
        prices = as_prices(prices)
        assert periods_of(prices, prices.bars.index).starts[2].day == start


def test_copies_of_the_prices_are_told_from_signals():
    prices, search = saving.echo_market(0, 200)
    close, noise = prices["close"], np.random.default_rng(0).normal(size=200)
    tomorrow = close.pct_change().shift(-1)
    copies = {
        "percent": (100 * tomorrow).round(2),
        "coarse": tomorrow.round(2),
        "up": (tomorrow > 0) * 1.0,
        "next close": (close.shift(-1) - close.mean()) / close.std(),
        "a week on": np.log(close).diff(5).shift(-5),
        "winsorised": tomorrow.clip(-0.01, 0.01),
        "coming spread": close.pct_change().rolling(5).std().shift(-5),
        "turnover": prices["volume"] / 1e8,
    }
    table = search.assign(leader=1000 * np.exp(10 * tomorrow + 0.02 * noise), **copies)
    assert price_copies(SearchVolumes(table), prices) == list(copies)


def test_prices_and_searches_in_one_foreign_zone_need_no_flag():
    tables = synthetic_market(2, 700, series=1, planted=0.2)[:2]
    plain, zoned = (
        forecast(*x, models="ridge")
        for x in (tables, [x.tz_localize("America/New_York") for x in tables])
    )
    pd.testing.assert_frame_equal(plain.forecasts, zoned.forecasts)
