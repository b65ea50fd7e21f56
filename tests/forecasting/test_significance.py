import numpy as np
import pytest
from scipy import stats

from ms_finkw.forecasting.scores import conformal_half_widths
from ms_finkw.forecasting.significance import (
    EFFICIENCY,
    Hurdle,
    clark_west,
    diebold_mariano,
    holm,
    placebo_p,
    smallest_gain,
)


def test_diebold_mariano_matches_newey_west_written_out():
    errors, baseline = np.random.default_rng(0).normal(0, [[1], [1.1]], (2, 243))
    gain = baseline**2 - errors**2
    x = gain - gain.mean()
    variance = x @ x + 2 * sum((1 - lag / 5) * (x[lag:] @ x[:-lag]) for lag in range(1, 5))
    expected = stats.t.sf(gain.sum() / np.sqrt(variance), 242)
    assert diebold_mariano(errors, baseline) == pytest.approx(expected)


def test_equally_good_forecasts_differ_about_one_time_in_twenty():
    trials = np.random.default_rng(0).normal(size=(600, 2, 243))
    assert 0.03 < np.mean([diebold_mariano(*trial) < 0.05 for trial in trials]) < 0.08


def test_holm():
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


def test_clark_west_holds_its_size_where_diebold_mariano_cannot_reject():
    errors, added = np.random.default_rng(0).normal(0, [[[1]], [[0.3]]], (2, 600, 500))
    trials = list(zip(errors, added, strict=True))
    assert 0.03 < np.mean([clark_west(e, a) > 1.645 for e, a in trials]) < 0.08
    assert np.mean([diebold_mariano(e - a, e) < 0.05 for e, a in trials]) < 0.005


def test_a_placebo_that_stops_early_is_still_uniform():
    trials = np.random.default_rng(0).normal(size=(4000, 200))
    p_values = np.array([placebo_p(real, others) for real, *others in trials])
    assert [np.mean(p_values <= x) for x in (0.01, 0.05, 0.5)] == pytest.approx(
        [0.01, 0.05, 0.5], rel=0.3
    )


def test_conformal_intervals_cover_nine_in_ten_of_any_distribution():
    random = np.random.default_rng(0)
    spread = np.exp(np.sin(np.arange(5000) / 50))
    errors = random.standard_cauchy(5000) * spread
    widths = conformal_half_widths(errors, spread)
    assert np.isnan(widths).sum() == 30
    assert np.mean((np.abs(errors) <= widths)[30:]) == pytest.approx(0.9, abs=0.01)


def test_the_smallest_gain_has_its_power_where_choosing_and_testing_are_equally_hard():
    share = EFFICIENCY * smallest_gain(1100, 2.5, 600, 1, Hurdle(0, 1))
    x, noise = np.random.default_rng(0).normal(size=(2, 2000, 1700))
    products = x * (np.sqrt(share) * x + np.sqrt(1 - share) * noise)
    chosen, passes = (
        stats.ttest_1samp(part, 0, axis=1).statistic for part in np.hsplit(products, [1100])
    )
    assert np.mean((chosen > 2.5) & (passes > 1.645)) == pytest.approx(0.8, abs=0.03)
