import numpy as np
import pytest
from scipy import stats
from statsmodels.api import WLS

from ms_finkw.forecasting.models import Ridge
from ms_finkw.forecasting.pooling import PRIOR_SHARES, shrink
from ms_finkw.forecasting.selection import Selector
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.timing import FREQUENCIES


@pytest.mark.parametrize("seed", range(3))
def test_picks_are_those_of_forward_selection_by_statsmodels(seed):
    random = np.random.default_rng(seed)
    features, past = random.normal(size=(410, 2)).astype("f4"), random.normal(size=(400, 4))
    features[:, 1] += features[:, 0]
    features[10:, 1] += past[:, 0]
    lagged = {(c, lag): features[11 - lag :, c][:400] for c in range(2) for lag in range(1, 11)}
    targets = past[:, 0] + 0.4 * lagged[0, 3] + 0.3 * lagged[1, 3] + 0.3 * lagged[1, 1]
    targets += random.normal(size=400)
    weights = random.uniform(0.5, 2, 400) * (np.arange(400) % 9 > 0)

    for end, choice in zip(
        (200, 350),
        Selector(past, targets, weights, (200, 350), FREQUENCIES["day"])(features),
        strict=True,
    ):
        days, picks = np.flatnonzero(weights[:end]), []

        def share(candidate, days=days, picks=picks):
            x = np.column_stack([np.ones(400), past, *(lagged[p] for p in (*picks, candidate))])
            fit = WLS(targets[days], x[days], weights[days]).fit()
            return fit.tvalues[-1] ** 2 / (fit.tvalues[-1] ** 2 + fit.df_resid)

        assert choice.correlations[2, 0] ** 2 == pytest.approx(share((0, 3)), rel=1e-3)
        while True:
            best = max(lagged.keys() - picks, key=share)
            if share(best) * (len(days) - 5 - len(picks)) <= 2 * np.log(20) + 4 + 2 * np.log(
                0.2 / 0.8
            ):
                break
            picks.append(best)
        assert choice.picks == picks != []
        assert np.abs((choice.inputs.T * weights)[:, :end] @ past[:end]).max() < 0.01


def test_ridge_is_the_solution_with_the_best_generalised_cross_validation():
    random = np.random.default_rng(0)
    inputs, weights = random.normal(size=(80, 12)), random.uniform(0.5, 2, 80)
    targets = 0.5 * inputs[:, 0] + random.normal(size=80)
    x = np.column_stack([(inputs - inputs.mean(0)) / inputs.std(0), np.ones(80)])
    w = weights / weights.mean()
    hats = [x @ np.linalg.inv(x.T * w @ x + p * np.eye(13)) @ (x.T * w) for p in Ridge.penalties]
    best = min(hats, key=lambda h: w @ (targets - h @ targets) ** 2 / (80 - np.trace(h)) ** 2)
    np.testing.assert_allclose(
        Ridge(ForecastSettings()).fit(inputs, targets, weights)(inputs)[0], best @ targets
    )


def test_shrinkage_is_the_posterior_mean_of_gaussian_priors():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6))
    y = 0.2 * x.sum(axis=1) + random.normal(size=200)
    kernels = [share * 200 / np.sum(x**2) * x @ x.T for share in PRIOR_SHARES]
    odds = np.array([stats.multivariate_normal(cov=k + np.eye(200)).logpdf(y) for k in kernels])
    odds = np.exp(odds - stats.norm.logpdf(y).sum())
    means = [k @ np.linalg.solve(k + np.eye(200), y) for k in kernels]
    slopes, confidence = shrink(x.T @ x, x.T @ y, 1, 200)
    np.testing.assert_allclose(x @ slopes, np.average(means, axis=0, weights=odds))
    assert confidence == pytest.approx(odds.sum() / (1 + odds.sum()))
