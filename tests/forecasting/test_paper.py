import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError, forecast
from ms_finkw.demo import PLANTED, synthetic_market
from ms_finkw.forecasting import paper


@pytest.fixture
def fits(monkeypatch):
    """Least squares in place of the LSTM, for the tests of what surrounds it."""
    labels = []

    def least_squares(inputs, targets, *, label, **_):
        labels.append(label)
        x = np.column_stack([inputs, np.ones(len(inputs))])
        return x[len(targets) :] @ np.linalg.lstsq(x[: len(targets)], targets, rcond=None)[0]

    monkeypatch.setattr(paper, "lstm_forecast", least_squares)
    return labels


def test_the_future_changes_no_forecast():
    close, search = synthetic_market(0, 200)
    later = np.where(np.arange(200) >= 190, 100, 1)
    before, after = (
        forecast(close * k, search.mul(k, axis=0), epochs=1, repeats=1) for k in (1, later)
    )
    pd.testing.assert_frame_equal(before.screen, after.screen)
    before, after = (result.forecasts.drop(columns="actual") for result in (before, after))
    pd.testing.assert_frame_equal(before[:-9], after[:-9])
    assert (before.iloc[-9] != after.iloc[-9]).all()


def test_sets_are_sorted_out_and_identical_ones_fitted_once(fits):
    sets = {"good": [PLANTED, "黄金"], "again": [PLANTED], "weak": ["牛市"]}
    metrics = forecast(*synthetic_market(), sets, repeats=1).metrics
    scores = metrics["forecasts"]
    assert fits == ["lstm:none 1/1", "lstm:good 1/1", "lstm:all 1/1"]
    assert [scores[f"lstm:{name}"]["verdict"] for name in sets] == ["helps", "helps", "no evidence"]
    assert scores["lstm:weak"]["rmse"] == scores["lstm:none"]["rmse"]
    assert metrics["sets"]["good"]["without_series"] == ["黄金"]
    assert any(note.startswith("weak: no word passes") for note in metrics["notes"])


def test_random_walks_pass_the_screen_and_still_give_no_evidence(fits):
    dates = pd.bdate_range("2015-01-01", periods=600)
    scores = []
    for seed in range(20):
        walks = 4000 + 20 * np.random.default_rng(seed).normal(size=(600, 9)).cumsum(0)
        result = forecast(pd.Series(walks[:, 0], dates), pd.DataFrame(walks[:, 1:], dates))
        scores.append(result.metrics["forecasts"]["lstm:all"])
    assert sum(bool(score["keywords"]) for score in scores) >= 10
    assert sum(score["verdict"] == "helps" for score in scores) <= 1


def test_a_reserved_set_name():
    with pytest.raises(InputError, match="the set all is always there"):
        forecast(*synthetic_market(), {"all": ["股市"]})
