import numpy as np
import pytest
from scipy import stats

from ms_finkw.forecasting.significance import diebold_mariano, holm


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
