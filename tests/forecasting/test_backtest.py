import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_finkw import InputError, forecast
from ms_finkw.forecasting.backtest import PROTOCOLS
from ms_finkw.forecasting.models import MODELS, ForecastModel
from ms_finkw.forecasting.scores import Evidence, Outcome
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search

TARGETS = st.sampled_from(["close", "volatility", "volume"])
MARKET = synthetic_market(0, 700, 4, planted=0.2, echo=0.5)
MARKET.search["value"] = MARKET.search.iloc[::7, 0]  # weekly, and named as a long table's column is


@pytest.fixture(autouse=True)
def few_placebos(monkeypatch):
    monkeypatch.setattr("ms_finkw.forecasting.walk_forward.PLACEBOS", 39)


def scrambled_from(day, seed):
    """The market with other values from ``day`` on, some of them missing."""
    random, tables = np.random.default_rng(seed), []
    for table in MARKET[:2]:
        factors = random.choice([0.5, 1.3, 100, 0, np.nan], table.shape)
        tables.append(table * np.where((table.index >= day)[:, None], factors, 1))
    return tables[0].fillna({"close": 5.0}).replace({"close": {0: 7.0}}), tables[1]


def monthly(prices, search):
    how = {"close": "last", "high": "max", "low": "min", "volume": "sum"}
    return prices.resample("MS").agg(how), search


def assert_same_until(day, before, after):
    known = after.forecasts.index[after.forecasts.index <= day].intersection(before.forecasts.index)
    names = ["last_value", "ridge:none", "ridge:all"]
    for table in "forecasts", "half_widths":
        first, second = (getattr(x, table).loc[known, names] for x in (before, after))
        pd.testing.assert_frame_equal(first, second, rtol=1e-5)
    pd.testing.assert_frame_equal(before.factors[:day], after.factors[:day], atol=1e-4)


@settings(max_examples=8)
@given(st.integers(320, 699), TARGETS, st.integers(0, 2), st.sampled_from([1, 5]))
def test_the_future_changes_no_forecast_interval_or_factor(number, target, delay, horizon):
    day, days = MARKET.prices.index[number], MARKET.prices.index
    how = {
        "target": target,
        "delay": delay,
        "test_from": days[290],
        "refit_every": 10 * horizon + 60,
    }
    before, after = (
        forecast(*market, models="ridge", horizon=horizon, **how)
        for market in (MARKET[:2], scrambled_from(day, number))
    )
    assert_same_until(day, before, after)


@settings(max_examples=4)
@given(st.integers(60, 110), TARGETS, st.sampled_from([1, 3]), st.booleans())
def test_nor_does_it_by_months(number, target, horizon, monthly_searches):
    prices, search = monthly(*synthetic_market(0, 2500, 3, planted=0.2)[:2])
    search, day = search.resample("MS").mean() if monthly_searches else search, prices.index[number]
    random = np.random.default_rng(number)
    changed = (
        x * np.where((x.index >= day)[:, None], random.uniform(0.9, 3, (len(x), 1)), 1)
        for x in (prices, search)
    )
    how = {"target": target, "horizon": horizon, "test_from": prices.index[50], "refit_every": 1}
    before, after = (forecast(*x, models="ridge", **how) for x in ((prices, search), changed))
    assert before.metrics["forecasts"]["ridge:all"]["tested"] == 3
    assert_same_until(day, before, after)


def test_a_horizons_targets():
    close, volume = (
        forecast(MARKET.prices, target=x, horizon=5, models="ridge") for x in ("close", "volume")
    )
    days, logs = MARKET.prices.index, np.log(MARKET.prices["volume"])
    assert close.forecasts.index[-1] == days[-5] and not close.notes
    assert list(close.forecasts.loc[days[600]][:2]) == list(MARKET.prices["close"].iloc[[604, 599]])
    assert list(volume.forecasts.loc[days[600]][:2]) == pytest.approx(
        [logs[600:605].mean(), logs[595:600].mean()]
    )


@pytest.mark.parametrize("shift", [0, -1030])
def test_a_monthly_baseline_knows_the_season_and_new_year(shift):
    """Visitors peak in August, and in the month of New Year. Shifted, they are a signed figure."""
    months, random = pd.date_range("2005-01", "2024-12", freq="MS"), np.random.default_rng(0)
    in_january = months.year.isin([2006, 2009, 2012, 2017, 2020, 2023])
    new_year = months.month == np.where(in_january, 1, 2)
    visitors = 1000 + 150 * (months.month == 8) + 100 * new_year + random.normal(0, 5, len(months))
    result = forecast(pd.Series(visitors + shift, months.to_period("M")), models="ridge")
    errors = (result.forecasts["ridge:none"] - result.forecasts["actual"]).abs()
    assert (
        errors[errors.index.month == 8].mean() < 25 and errors[errors.index.month < 4].mean() < 30
    )
    assert (result.metrics["period"], result.metrics["settings"]["refit_every"]) == ("month", 12)
    assert "test months" in result.verdict()


@pytest.mark.parametrize("signs", ["same", "mixed"])
def test_a_signal_that_many_series_share_is_pooled(signs):
    market = synthetic_market(0, 1500, 40, planted=0.1, spread=signs)
    result = forecast(*market[:2], models="ridge")
    score, drivers = result.metrics["forecasts"]["ridge:all"], result.drivers
    assert score["verdict"] == "helps" and "a pooled index, led by word" in result.verdict()
    assert drivers["gain"][drivers["form"] == "pooled"].sum() > drivers["gain"].sum() / 2 > 0
    returns = np.log(market.prices["close"]).diff()
    assert result.factors["all"].corr(returns) > 0.1
    assert 0.7 < result.factors["all"].std() < 1.4


def test_the_lstm_is_ridge_unless_it_learns_a_threshold():
    market = synthetic_market(
        0, 2000, 1, planted=0.3, shape=lambda x: 2 * np.maximum(x - 0.5, 0) - 0.4
    )
    scores = forecast(
        *market[:2], repeats=1, refit_every=2000, test_from=market.prices.index[1400]
    ).metrics["forecasts"]
    assert scores["lstm:none"]["rmse"] == pytest.approx(scores["ridge:none"]["rmse"], rel=0.005)
    assert scores["lstm:all"]["rmse"] < scores["ridge:all"]["rmse"]


def test_several_markets_share_one_correction(tmp_path, monkeypatch):
    monkeypatch.setattr("ms_finkw.forecasting.walk_forward._placebo", lambda *_: None)
    markets = {"../沪深300": MARKET.prices, "other": synthetic_market(1, 700, 1).prices}
    alone, results = (forecast(x, MARKET.search, models="ridge") for x in (MARKET.prices, markets))
    pd.testing.assert_frame_equal(results["../沪深300"].forecasts, alone.forecasts)
    assert list(results.summary["verdict"]) == ["helps", "no evidence"]
    scores = [x.metrics["forecasts"]["ridge:all"] for x in (alone, results["../沪深300"])]
    assert [x["p_value"] / x["test_p"] for x in scores] == pytest.approx([1, 2])
    results.save(tmp_path / "out")
    assert {x.name for x in (tmp_path / "out").iterdir()} == {
        "沪深300",
        "other",
        "summary.csv",
        "summary.html",
        "summary.json",
    }
    alone.save(tmp_path / "out")
    assert not {"other", "summary.csv"} & {x.name for x in (tmp_path / "out").iterdir()}
    assert (tmp_path / "out" / "earlier-1" / "other" / "report.html").exists()
    results.save(tmp_path / "out")
    assert not (tmp_path / "out" / "report.html").exists()


def test_the_worth_of_timing_against_a_loop():
    result, close = forecast(*MARKET[:2], models="ridge"), MARKET.prices["close"]
    sharpe = {}
    for name in "ridge:all", "ridge:none":
        held, returns = 0, []
        for day, value in result.forecasts[name].items():
            last = close[:day].iloc[-2]
            returns.append(
                (value > last) * (close[day] / last - 1) - 0.001 * abs((value > last) - held)
            )
            held = int(value > last)
        sharpe[name] = np.mean(returns) / np.std(returns) * np.sqrt(250)
    score = result.metrics["forecasts"]["ridge:all"]
    worth = score["worth"]
    assert [worth["sharpe"], worth["sharpe_without"]] == pytest.approx(list(sharpe.values()))
    assert 0 < worth["low"] < worth["difference"] < worth["high"]
    later = forecast(*MARKET[:2], models="ridge", delay=1).metrics["forecasts"]["ridge:all"]
    assert score["gain_a_day_later"] == pytest.approx(later["gain"])


def test_the_next_days_forecast_is_the_one_that_the_walk_then_makes():
    days = MARKET.prices.index
    how = {"models": "ridge", "test_from": days[300]}
    monday = days[600:][days[600:].day_of_week == 0][0]
    early = forecast(MARKET.prices[days < monday], MARKET.search[:monday][:-1], **how)
    assert early.metrics["next_day"]["date"] == f"{monday:%Y-%m-%d}"
    later, found = forecast(*MARKET[:2], **how), early.metrics["next_day"]["forecasts"]["ridge:all"]
    value, width = (x.loc[monday, "ridge:all"] for x in (later.forecasts, later.half_widths))
    assert found == pytest.approx({"value": value, "low": value - width, "high": value + width})


def test_both_models_find_the_planted_word_and_its_lag():
    others = list(MARKET.search.columns.drop(MARKET.planted))
    sets = {"seeds": others, "generated": [MARKET.planted.upper(), "黄金"]}
    result = forecast(*MARKET[:2], sets, epochs=10, repeats=2)
    assert set(result.helping()) == {
        f"{m}:{s}" for m in ("ridge", "lstm") for s in ("generated", "all")
    }
    best = result.drivers.groupby("forecast").first().loc[result.helping()]
    assert set(zip(best["keyword"], best["lag"], strict=True)) == {(MARKET.planted, MARKET.lead)}
    assert MARKET.planted in result.verdict("zh")
    comparisons = result.metrics["comparisons"]
    assert [x["better"] for x in comparisons] == ["ridge:generated", "lstm:generated"]
    assert all(x["p_value"] < 0.2 for x in comparisons)
    assert "generated: no series for 1 of 2: 黄金" in result.notes
    assert len(result.metrics["forecasts"]["lstm:all"]["rmse_by_seed"]) == 2
    assert 0.85 < result.metrics["forecasts"]["ridge:all"]["coverage"] < 0.95

    day = MARKET.prices.index[600]
    after = forecast(
        *scrambled_from(day, 0), sets, epochs=10, repeats=2, test_from=result.forecasts.index[0]
    )
    pd.testing.assert_frame_equal(*(x.forecasts[:day].iloc[:, 1:] for x in (result, after)))


@pytest.mark.parametrize("target", ["close", "volatility", "volume"])
def test_echoes_give_no_evidence(target):
    """scripts/simulate_verdicts.py does this on 200 larger panels."""
    markets = (synthetic_market(seed, 900, 8, echo=1) for seed in range(1000, 1008))
    results = [forecast(*market[:2], target=target, models="ridge") for market in markets]
    assert sum(bool(result.helping()) for result in results) <= 1
    smallest = [result.metrics["forecasts"]["ridge:all"]["smallest_gain"] for result in results]
    assert 0.03 < min(smallest) < 0.08  # more where last_value is hard to beat


def test_days_without_a_range_have_no_target():
    prices = MARKET.prices.copy()
    flat = prices.index[[50, 650]]
    prices.loc[flat, "low"] = prices.loc[flat, "high"]
    result = forecast(prices, target="volatility", models="ridge")
    expected = np.log(np.log(prices["high"] / prices["low"]).drop(flat))[-419:]
    np.testing.assert_allclose(result.forecasts["actual"], expected)
    assert result.notes[0].startswith("2 periods have no target")

    result = forecast(prices["close"], target="volatility", models="ridge")
    assert "volatility is log(|return|" in result.notes[0]
    with pytest.raises(InputError, match="no day has a volume above zero"):
        forecast(prices.assign(volume=0), target="volume")


def test_odd_series_are_reported_and_a_late_one_is_used():
    search = MARKET.search.assign(empty=0)
    search.loc[: search.index[300], MARKET.planted] = np.nan
    result = forecast(MARKET.prices.reset_index(), search, models="ridge", refit_every=60)
    notes = " ".join(result.notes)
    assert "constant to be used: empty" in notes
    assert "each week has ended: value" in notes
    assert result.metrics["forecasts"]["ridge:all"]["keywords"][0] == MARKET.planted


def test_a_flat_start_does_not_outweigh_the_rest():
    prices = MARKET.prices.copy()
    prices.iloc[:30] = prices.iloc[30]
    assert forecast(prices, MARKET.search, models="ridge").helping() == ["ridge:all"]


def test_nothing_is_claimed_of_series_that_could_not_be_used():
    result = forecast(
        MARKET.prices, MARKET.search * 0, {"a": ["word00"], "b": ["黄金"]}, models="ridge"
    )
    assert result.verdict().startswith("Not tested: no series could be used for the list a (0 of 1")
    for name in ("a", "b", "all"):
        score = result.metrics["forecasts"][f"ridge:{name}"]
        assert (score["verdict"], score["p_value"], score["gain"]) == ("not tested", None, None)
    assert result.metrics["comparisons"] == []


def test_the_headline_names_each_set_and_how_many_of_its_words_were_tested():
    sets = {"empty": ["黄金"], "mine": [MARKET.planted, "白银", "原油"]}
    headline = forecast(*MARKET[:2], sets, models="ridge").verdict()
    assert f"{MARKET.planted} from the list mine (1 of 3 tested) cut" in headline
    assert headline.endswith("No series could be used for the list empty (0 of 1 tested).")


def test_nothing_helps_on_fewer_than_sixty_periods():
    market = synthetic_market(0, 700, 1, planted=0.7)
    short, enough = (
        forecast(*market[:2], models="ridge", test_from=market.prices.index[-n]) for n in (59, 60)
    )
    assert (short.helping(), enough.helping()) == ([], ["ridge:all"])
    assert short.verdict().startswith("These 59 test days are too few")


@pytest.mark.parametrize(
    ("without", "with_words", "verdict", "said"),
    [
        (0.9, 0.8, "helps", "cut the squared error by 21.0%"),
        (
            0.9,
            0.8997,
            "negligible",
            "but below the floor of 0.5%",
        ),
        (1.2, 1.1, "no evidence", "the last value was better still"),
    ],
)
def test_the_verdict_says_what_happened(monkeypatch, without, with_words, verdict, said):
    """The two forecasts have these multiples of last_value's errors, and a tiny p."""

    def protocol(study, models, *_):
        actual, last = (
            x.to_numpy()[study.first_test :] for x in (study.target.actual, study.target.last_value)
        )
        fits, outcome = (
            (np.nan_to_num([actual + x * (last - actual)]) for x in (1, without, with_words)),
            Outcome(),
        )
        outcome.add(models[0], "none", next(fits))
        outcome.add(models[1], "none", next(fits))
        outcome.add(models[1], "all", next(fits), Evidence("test", 1, 1e-6, ["word00"]))
        return outcome

    monkeypatch.setitem(PROTOCOLS, "walk-forward", protocol)
    result = forecast(*MARKET[:2], models="ridge")
    assert result.metrics["forecasts"]["ridge:all"]["verdict"] == verdict
    assert said in result.verdict()
    assert "全部词" in result.verdict("zh")


def test_volumes_in_another_unit_and_an_unfinished_bar_change_nothing():
    prices = MARKET.prices.copy()
    prices.loc[prices.index[[250, 300, 500]], "volume"] /= 100
    prices.loc[prices.index[-1], "volume"] /= 5
    clean, spoilt = (
        forecast(x, target="volume", models="ridge") for x in (MARKET.prices[:-1], prices)
    )
    pd.testing.assert_frame_equal(spoilt.forecasts, clean.forecasts)
    assert "converted 3 volumes" in spoilt.notes[0]
    assert "as unfinished" in spoilt.notes[1]


def test_a_split_has_no_target_and_is_named():
    prices, day = MARKET.prices.copy(), MARKET.prices.index[600]
    prices.loc[day:, ["close", "high", "low"]] /= 2
    result = forecast(prices, models="ridge")
    assert day not in result.forecasts.index
    assert f"{day:%Y-%m-%d} (-" in result.notes[0]
    assert (result.forecasts["ridge:none"] / result.forecasts["actual"] - 1).abs().max() < 0.1


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"protocol": "paper", "target": "volume"}, "no target 'volume' under --protocol paper"),
        ({"models": "ridge,arima"}, "no model 'arima'"),
        ({"min_correlation": 0.5}, "--min-correlation has no meaning"),
        ({"timezone": "Beijing"}, "--timezone takes a name such as"),
        ({"delay": -1}, "--delay must be at least 0 and at most 60"),
        ({"models": "last_value"}, "last_value uses no keywords; add ridge or lstm"),
        ({"keywords": {"all": ["股市"]}}, "the set all is always there"),
    ],
)
def test_settings_that_make_no_sense(how, message):
    with pytest.raises(InputError, match=message):
        forecast(*MARKET[:2], **how)


def test_ridge_stays_close_to_last_value_on_the_papers_days(data):
    prices, search = (
        read_prices(data / "prices" / "hs300_daily_raw.csv"),
        read_search([data / "search"]),
    )
    metrics = forecast(
        prices, search, models="ridge", test_from="2020-03-01", test_to="2021-03-01"
    ).metrics
    errors = [score["rmse"] for score in metrics["forecasts"].values()]
    assert (metrics["test_days"], round(errors[0], 2)) == (243, 63.56)
    assert max(errors) <= 64.8


def test_a_new_model_needs_only_a_class_and_a_place_in_the_list(monkeypatch):
    class LeastSquares(ForecastModel):
        name = "ols"

        def fit(self, inputs, targets, weights):
            slopes = np.linalg.lstsq(
                inputs * weights[:, None] ** 0.5, targets * weights**0.5, rcond=1e-6
            )[0]
            return lambda x: (x @ slopes)[None]

    monkeypatch.setitem(MODELS, "walk-forward", (*MODELS["walk-forward"], LeastSquares))
    result = forecast(*MARKET[:2], models="ols")
    assert list(result.forecasts) == ["actual", "last_value", "ols:none", "ols:all"]
    assert result.metrics["forecasts"]["ols:all"]["keywords"][0] == MARKET.planted


def test_a_series_that_ends_before_the_test_is_not_tested():
    search = MARKET.search[[MARKET.planted]].assign(empty=0.0)
    search.loc[MARKET.prices.index[200] :, MARKET.planted] = np.nan
    score = forecast(MARKET.prices, search, models="ridge").metrics["forecasts"]["ridge:all"]
    assert score["verdict"] == "not tested"
