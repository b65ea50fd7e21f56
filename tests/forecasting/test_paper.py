import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PLANTED, level_market

import ms_finkw
from ms_finkw.forecasting.models import PaperLstm

forecast = functools.partial(ms_finkw.forecast, protocol="paper")


@pytest.fixture
def fits(monkeypatch):
    """Least squares in place of the LSTM, for the tests of what surrounds it."""
    widths = []

    def least_squares(_, inputs, targets, weights):
        widths.append(inputs.shape[1])
        slopes = np.linalg.lstsq(np.column_stack([inputs, weights]), targets, rcond=None)[0]
        return lambda x: (x @ slopes[:-1] + slopes[-1])[None]

    monkeypatch.setattr(PaperLstm, "fit", least_squares)
    return widths


@settings(max_examples=2)
@given(st.integers(181, 199), st.integers(0, 9))
def test_the_future_changes_no_forecast(day, seed):
    close, search = level_market(seed, 200)
    later = np.where(np.arange(200) >= day, np.random.default_rng(seed).uniform(2, 100, 200), 1)
    before, after = (
        forecast(close * k, search.mul(k, axis=0), epochs=1, repeats=1) for k in (1, later)
    )
    pd.testing.assert_frame_equal(before.lags, after.lags)
    before, after = (result.forecasts.drop(columns="actual") for result in (before, after))
    changed = (before != after).all(axis=1)
    assert before[: close.index[day]].equals(after[: close.index[day]])
    assert changed[close.index[day] :][1:].all()


def test_sets_are_sorted_out_and_identical_ones_fitted_once(fits):
    sets = {"good": [PLANTED, "黄金"], "again": [PLANTED], "weak": ["牛市"]}
    result = forecast(*level_market(), sets, repeats=1)
    metrics = result.metrics
    scores = metrics["forecasts"]
    assert fits == [1, 2, 3]  # the close alone, with the good set, and with all that pass
    assert [scores[f"lstm:{name}"]["verdict"] for name in sets] == ["helps", "helps", "no evidence"]
    assert scores["lstm:weak"]["rmse"] == scores["lstm:none"]["rmse"]
    assert metrics["sets"]["good"]["without_series"] == ["黄金"]
    assert scores["lstm:weak"]["reason"] == "none passes the screen"
    assert any(note.startswith("weak: no word passes") for note in result.notes)


def test_random_walks_pass_the_screen_and_still_give_no_evidence(fits):
    dates = pd.bdate_range("2015-01-01", periods=600)
    scores = []
    for seed in range(20):
        walks = 4000 + 20 * np.random.default_rng(seed).normal(size=(600, 9)).cumsum(0)
        result = forecast(pd.Series(walks[:, 0], dates), pd.DataFrame(walks[:, 1:], dates))
        scores.append(result.metrics["forecasts"]["lstm:all"])
    assert sum(bool(score["keywords"]) for score in scores) >= 10
    assert sum(score["verdict"] == "helps" for score in scores) <= 1
