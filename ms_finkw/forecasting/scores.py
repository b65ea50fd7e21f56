"""The errors, prediction intervals and verdicts of a protocol's forecasts."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.forecasting.economics import worth
from ms_finkw.forecasting.models import ForecastModel
from ms_finkw.forecasting.significance import (
    ALPHA,
    MIN_GAIN,
    MIN_PERIODS,
    diebold_mariano,
    holm,
    rmse,
)
from ms_finkw.forecasting.study import Study
from ms_finkw.report.phrases import Phrase

DRIVER_COLUMNS = ["forecast", "keyword", "lag", "form", "correlation", "chosen", "refits", "gain"]

ScoresByName = dict[str, dict[str, Any]]
VERDICTS = {None: "helps", "below the floor": "negligible", "no usable series": "not tested"}

INTERVAL_LEVEL = 0.9
MIN_ERRORS = 30
MAX_ERRORS = 500


class Evidence(NamedTuple):
    """The test results for a forecast with keywords."""

    test: Hashable  # a key that is equal for sets with the same test, or None if there is no test
    tested: int = 0  # how many of the set's series could be used
    p: float = 1.0  # before the correction for multiple tests
    keywords: Sequence[str] = ()  # those that were used, the most useful first
    placebo_p: float | None = None
    smallest_gain: float | None = None
    a_day_later: np.ndarray | None = None  # the forecast if every value were published a day later


def screen_table(
    lags: pd.DataFrame, coverage: pd.Series, results: Mapping[str, Phrase]
) -> pd.DataFrame:
    """Tabulate each keyword's strongest lag and correlation, its coverage and its result.

    ``lags`` has the correlations, [keywords, lags].
    """
    best = np.nan_to_num(lags.abs().to_numpy(float)).argmax(axis=1)
    correlation = pd.Series(lags.to_numpy(float)[np.arange(len(lags)), best], lags.index)
    lag = pd.Series(lags.columns[best], lags.index, "Int64").where(correlation.notna())
    table = pd.DataFrame({"lag": lag, "correlation": correlation}).rename_axis("keyword")
    # As objects, or pandas makes plain English strings of the phrases.
    table = table.assign(coverage=coverage, result=pd.Series(results, dtype=object))
    return table.sort_values("correlation", key=np.abs, ascending=False, kind="stable")


class Fitted(NamedTuple):
    """One forecast: a model with one set of keywords, or without any."""

    model: ForecastModel
    keyword_set: str
    fits: np.ndarray  # [fits, the test days and the day after], in the target's own units
    evidence: Evidence | None  # None without keywords


@dataclass
class Outcome:
    """The forecasts, tables and notes that a protocol returns to be scored."""

    forecasts: dict[str, Fitted] = field(default_factory=dict)  # by name
    lags: pd.DataFrame = field(default_factory=pd.DataFrame)
    screen: pd.DataFrame = field(
        default_factory=lambda: screen_table(pd.DataFrame(columns=[1]), pd.Series(), {})
    )
    drivers: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=DRIVER_COLUMNS))
    factors: pd.DataFrame = field(default_factory=pd.DataFrame)  # each set's pooled index, by date
    attention: pd.DataFrame = field(default_factory=pd.DataFrame)  # the leading words', by date
    notes: list[Phrase] = field(default_factory=list)

    def p_values(self) -> dict[Hashable, float]:
        """Return the uncorrected p-value of each distinct test."""
        found = (x.evidence for x in self.forecasts.values() if x.evidence)
        return {evidence.test: evidence.p for evidence in found if evidence.test is not None}

    def add(
        self,
        model: ForecastModel,
        keyword_set: str,
        fits: np.ndarray,
        evidence: Evidence | None = None,
    ) -> str:
        """Add a forecast, and return its name."""
        name = forecast_name(model, keyword_set)
        self.forecasts[name] = Fitted(model, keyword_set, fits, evidence)
        return name


def forecast_name(model: ForecastModel, keyword_set: str) -> str:
    """Return MODEL:SET, or the bare name of a baseline."""
    return f"{model.name}:{keyword_set}" if model.takes_keywords else model.name


def score(
    table: pd.DataFrame,
    widths: pd.DataFrame,
    outcome: Outcome,
    study: Study,
    other_tests: Sequence[float],
) -> ScoresByName:
    """Return each forecast's errors, and the verdict on each that has keywords.

    ``table`` has ``actual`` and each forecast, and ``other_tests`` are the p-values of the run's
    other markets.
    """
    known, last, whole = table["actual"].notna().to_numpy(), study.target.last_value, table
    table, widths = table[known], widths[known]
    moves = np.sign(table.sub(last[table.index], axis=0).round(12))
    scores: ScoresByName = {}
    for name, (model, _, fits, _) in outcome.forecasts.items():
        errors, calls = table[name] - table["actual"], moves[name] * moves["actual"]
        inside = (errors.abs() <= widths[name])[widths[name].notna()]
        scores[name] = {
            "rmse": rmse(errors),
            "rmse_by_year": {str(y): rmse(e) for y, e in errors.groupby(errors.index.year)},
            "hit_rate": _share(calls[calls != 0] > 0),
            "coverage": _share(inside),
        }
        if model.is_random:
            by_seed = [rmse(fit[known] - table["actual"]) for fit in fits]
            spread = float(np.std(by_seed, ddof=1)) if len(by_seed) > 1 else None
            scores[name].update(
                rmse_mean=float(np.mean(by_seed)), rmse_std=spread, rmse_by_seed=by_seed
            )
    _add_verdicts(scores, outcome, table, study.target.horizon, other_tests)
    for name, (model, _, _, evidence) in outcome.forecasts.items():
        if evidence and evidence.tested:
            baseline = forecast_name(model, "none")
            scores[name]["worth"] = worth(study, whole[name].to_numpy(), whole[baseline].to_numpy())
            if evidence.a_day_later is not None:
                error = rmse(evidence.a_day_later[known] - table["actual"])
                scores[name]["gain_a_day_later"] = _gain(error, scores[baseline]["rmse"])
    return scores


def compare_sets(
    table: pd.DataFrame, spread: pd.Series, forecasts: Mapping[str, Fitted], horizon: int
) -> list[dict[str, Any]]:
    """Compare each pair of keyword sets, such as seeds and generated words.

    The forecasts are not nested, so the test is Diebold-Mariano.
    """
    errors = table.sub(table["actual"], axis=0).dropna()
    scaled = errors.div(spread[errors.index], axis=0)  # or a few volatile days would decide
    tested = [
        name
        for name, x in forecasts.items()
        if x.evidence and x.evidence.tested and x.keyword_set != "all"
    ]
    pairs = [
        sorted(pair, key=lambda name: rmse(errors[name]))
        for pair in itertools.combinations(tested, 2)
        if forecasts[pair[0]].model is forecasts[pair[1]].model
    ]
    two_sided = [
        min(2 * diebold_mariano(scaled[better].to_numpy(), scaled[worse].to_numpy(), horizon), 1)
        for better, worse in pairs
    ]
    return [
        {
            "better": better,
            "worse": worse,
            "gain": _gain(rmse(errors[better]), rmse(errors[worse])),
            "p_value": p,
            "verdict": "better"
            if p < ALPHA and len(errors) / horizon >= MIN_PERIODS
            else "no evidence",
        }
        for (better, worse), p in zip(pairs, holm(two_sided), strict=True)
    ]


def _add_verdicts(
    scores: ScoresByName,
    outcome: Outcome,
    table: pd.DataFrame,
    horizon: int,
    other_tests: Sequence[float],
) -> None:
    """Add the verdict and the figures behind it to the scores of each forecast with keywords."""
    forecasts, raw, periods = outcome.forecasts, outcome.p_values(), len(table) / horizon
    evidence = {name: x.evidence for name, x in forecasts.items() if x.evidence}
    to_beat = min(
        scores[name]["rmse"] for name, x in forecasts.items() if not x.model.takes_keywords
    )
    corrected = dict(zip(raw, holm([*raw.values(), *other_tests]), strict=False))
    for name, found in evidence.items():
        baseline = forecast_name(forecasts[name].model, "none")
        p = max(corrected.get(found.test, 1.0), found.placebo_p or 0)
        gain = _gain(scores[name]["rmse"], scores[baseline]["rmse"])
        # The first of these that applies is the reason why the set does not help.
        obstacles = {
            "no usable series": not found.tested,
            "too few periods": periods < MIN_PERIODS,
            "none passes the screen": found.test is None,
            "could be chance": p >= ALPHA,
            "used too seldom": (table[name] != table[baseline]).sum() / horizon < MIN_PERIODS,
            "no lower error": gain <= 0,
            "below the floor": gain < MIN_GAIN,
            "last_value is better": scores[name]["rmse"] >= to_beat,
        }
        reason = next((reason for reason, applies in obstacles.items() if applies), None)
        figures = {"gain": gain, "test_p": found.p, "placebo_p": found.placebo_p, "p_value": p}
        scores[name].update(
            keywords=list(found.keywords),
            tested=found.tested,
            **(figures if found.tested else dict.fromkeys(figures)),
            verdict=VERDICTS.get(reason, "no evidence"),
            reason=reason,
            smallest_gain=found.smallest_gain if periods >= MIN_PERIODS else None,
        )


def _gain(error: float, baseline: float) -> float:
    """Return the share of the baseline's squared error that is removed: the out-of-sample R^2."""
    return 1 - (error / baseline) ** 2 if baseline else 0.0


def _share(flags: pd.Series) -> float | None:
    """Return the fraction of the flags that are true, or None if there are none."""
    return float(flags.mean()) if len(flags) else None


def conformal_half_widths(errors: np.ndarray, spread: np.ndarray, horizon: int = 1) -> np.ndarray:
    """Return the half-width of each day's conformal interval, from the errors known by then.

    It is NaN until there are enough errors, and NaN errors are skipped. Errors are ranked in units
    of their day's ``spread``, so the interval widens in volatile times.
    """
    sizes = np.abs(errors) / spread
    known = np.isfinite(sizes)
    sizes, widths = sizes[known], np.full(len(errors), np.nan)
    for day, count in enumerate(np.r_[np.zeros(horizon, int), np.cumsum(known)][: len(known)]):
        if count >= MIN_ERRORS:
            earlier = sizes[max(count - MAX_ERRORS, 0) : count]
            rank = math.ceil(INTERVAL_LEVEL * (len(earlier) + 1)) - 1
            widths[day] = np.partition(earlier, rank)[rank] * spread[day]
    return widths
