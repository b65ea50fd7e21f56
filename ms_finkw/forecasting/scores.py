"""From a protocol's forecasts and evidence to errors and verdicts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ms_finkw.forecasting.outcome import Evidence, Outcome
from ms_finkw.forecasting.significance import (
    ALPHA,
    MIN_GAIN,
    MIN_PERIODS,
    diebold_mariano,
    holm,
    rmse,
)

Scores = dict[str, dict[str, Any]]
# Why a set does not help, from the nearest miss to the farthest. None is a set that helps.
REASONS = (
    *(None, "last_value is better", "below the floor", "no lower error", "used too seldom"),
    *("could be chance", "too few periods", "no usable series"),
)
VERDICTS = {None: "helps", "below the floor": "negligible", "no usable series": "not tested"}


def score(table: pd.DataFrame, widths: pd.DataFrame, outcome: Outcome) -> Scores:
    """``table`` has ``actual`` and each forecast, on the days of ``outcome``'s fits."""
    known = table["actual"].notna().to_numpy()
    table, widths = table[known], widths[known]
    moves = np.sign(table.sub(table["last_value"], axis=0))
    scores: Scores = {}
    for name in table.columns[1:]:
        errors, calls = table[name] - table["actual"], moves[name] * moves["actual"]
        inside = (errors.abs() <= widths[name])[widths[name].notna()]
        scores[name] = {
            "rmse": rmse(errors),
            "rmse_by_year": {str(y): rmse(e) for y, e in errors.groupby(errors.index.year)},
            "hit_rate": _share(calls[calls != 0] > 0),
            "coverage": _share(inside),
        }
        if name.startswith("lstm:"):
            by_seed = [rmse(fit[known] - table["actual"]) for fit in outcome.fits[name]]
            spread = float(np.std(by_seed, ddof=1)) if len(by_seed) > 1 else None
            scores[name].update(
                rmse_mean=float(np.mean(by_seed)), rmse_std=spread, rmse_by_seed=by_seed
            )
    _judge(scores, outcome.evidence, table)
    return scores


def compare_sets(
    table: pd.DataFrame, spread: pd.Series, models: Sequence[str], sets: Sequence[str]
) -> list[dict[str, Any]]:
    """Each two sets against each other, such as seeds and generated words. Neither is nested."""
    errors = table.sub(table["actual"], axis=0).dropna()
    scaled = errors.div(spread[errors.index], axis=0)  # or a few wild days would decide
    pairs = [
        sorted((f"{model}:{name}" for name in pair), key=lambda name: rmse(errors[name]))
        for model in models
        for pair in itertools.combinations(sets, 2)
    ]
    two_sided = [
        min(2 * diebold_mariano(scaled[better].to_numpy(), scaled[worse].to_numpy()), 1)
        for better, worse in pairs
    ]
    return [
        {
            "better": better,
            "worse": worse,
            "gain": _gain(rmse(errors[better]), rmse(errors[worse])),
            "p_value": p,
            "verdict": "better" if p < ALPHA and len(errors) >= MIN_PERIODS else "no evidence",
        }
        for (better, worse), p in zip(pairs, holm(two_sided), strict=True)
    ]


def _judge(scores: Scores, evidence: Mapping[str, Evidence], table: pd.DataFrame) -> None:
    raw = {found.test: found.p for found in evidence.values() if found.test is not None}
    corrected = dict(zip(raw, holm(list(raw.values())), strict=True))
    for name, found in evidence.items():
        baseline = f"{name.partition(':')[0]}:none"
        p = max(corrected.get(found.test, 1.0), found.placebo_p or 0)
        gain = _gain(scores[name]["rmse"], scores[baseline]["rmse"])
        # The first of these that applies is the reason why the set does not help.
        obstacles = {
            "no usable series": not found.tested,
            "too few periods": len(table) < MIN_PERIODS,
            "could be chance": p >= ALPHA,
            "used too seldom": (table[name] != table[baseline]).sum() < MIN_PERIODS,
            "no lower error": gain <= 0,
            "below the floor": gain < MIN_GAIN,
            "last_value is better": scores[name]["rmse"] >= scores["last_value"]["rmse"],
        }
        reason = next((reason for reason, applies in obstacles.items() if applies), None)
        figures = {"gain": gain, "test_p": found.p, "placebo_p": found.placebo_p, "p_value": p}
        scores[name].update(
            keywords=list(found.keywords),
            tested=found.tested,
            **(figures if found.tested else dict.fromkeys(figures)),
            verdict=VERDICTS.get(reason, "no evidence"),
            reason=reason,
            smallest_gain=found.smallest_gain if len(table) >= MIN_PERIODS else None,
        )


def _gain(error: float, baseline: float) -> float:
    """The share of the squared error that is gone: the out-of-sample R^2."""
    return 1 - (error / baseline) ** 2 if baseline else 0.0


def _share(flags: pd.Series) -> float | None:
    return float(flags.mean()) if len(flags) else None
