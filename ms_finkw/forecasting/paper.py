"""Stage 3 of the paper, with the baselines and the test that it lacks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.forecasting.lstm import lstm_forecast
from ms_finkw.forecasting.result import Forecast
from ms_finkw.forecasting.screen import PASSES, screen
from ms_finkw.forecasting.significance import diebold_mariano, holm, rmse
from ms_finkw.forecasting.study import MAX_LAG, Day, Study, align
from ms_finkw.inputs.prices import as_prices
from ms_finkw.inputs.search import as_search
from ms_finkw.progress import listed, log
from ms_finkw.runtime.device import use_device
from ms_finkw.text.folding import fold

ALPHA = 0.05
Lags = tuple[tuple[str, int], ...]  # the series that a model is given, each with its lag


def forecast(
    prices: pd.Series,
    search: pd.DataFrame | None = None,
    keywords: Mapping[str, Iterable[str]] | None = None,
    *,
    protocol: str = "paper",
    train_from: Day | None = None,
    test_from: Day | None = None,
    test_to: Day | None = None,
    min_correlation: float = defaults.MIN_CORRELATION,
    epochs: int = defaults.EPOCHS,
    repeats: int = defaults.REPEATS,
    device: str = "auto",
) -> Forecast:
    """Forecast each test day's close with no keywords, with each set of them, and with all.

    ``prices`` and ``search`` (a column for each keyword) are indexed by date. ``keywords`` maps the
    name of a set to its words. Each LSTM is fitted from the random seeds 0 to ``repeats`` - 1.
    """
    if protocol != "paper":
        raise InputError(f"unknown protocol {protocol!r}: choose paper")
    if min(epochs, repeats) < 1:
        raise InputError("epochs and repeats must be at least 1")
    check_set_names(keywords or ())
    search = None if search is None else as_search(search)
    study = align(as_prices(prices), search, train_from, test_from, test_to)
    device = use_device(device)

    screened = screen(study, min_correlation)
    sets = {name: _sort_out(words, screened) for name, words in (keywords or {}).items()}
    sets["all"] = _sort_out(screened.index, screened)
    notes = _notes(study, sets, min_correlation)
    for note in notes:
        log.warning(note)

    lags: dict[str, Lags] = {"none": ()}
    lags |= {name: tuple(sorted(found["lags"].items())) for name, found in sets.items()}
    runs: dict[Lags, np.ndarray] = {}
    for name, chosen in lags.items():
        if chosen not in runs:
            runs[chosen] = _fit(study, chosen, f"lstm:{name}", epochs, repeats)

    actual = study.close.iloc[study.test]
    columns = {"actual": actual, "last_value": study.close.shift().iloc[study.test]}
    forecasts = pd.DataFrame(columns).assign(
        **{f"lstm:{name}": runs[chosen].mean(axis=0) for name, chosen in lags.items()}
    )
    train = study.close.index[study.train]
    metrics = {
        "format_version": 1,
        "protocol": protocol,
        "train_days": len(train),
        "train_from": f"{train[0]:%Y-%m-%d}",
        "test_days": len(actual),
        "test_from": f"{actual.index[0]:%Y-%m-%d}",
        "test_to": f"{actual.index[-1]:%Y-%m-%d}",
        "forecasts": _score(forecasts, lags, runs),
        "sets": sets,
        "notes": notes,
        "settings": {
            "min_correlation": min_correlation,
            "epochs": epochs,
            "repeats": repeats,
            "device": device,
        },
    }
    return Forecast(forecasts, screened, metrics)


def check_set_names(names: Iterable[str], reserved: Iterable[str] = ("none", "all")) -> None:
    if taken := set(names).intersection(reserved):
        raise InputError(f"the set {min(taken)} is always there; give yours another name")


def lagged_inputs(study: Study, lags: Lags) -> np.ndarray:
    """[training and test days, 1 + series]: yesterday's close, and each series at its lag.

    A gap takes the last known value. Days before a series begins take its first value, which the
    screen has made sure is a training day's.
    """
    columns = [study.close.shift()]
    columns += [study.search[keyword].ffill().bfill().shift(lag) for keyword, lag in lags]
    return np.column_stack(columns)[MAX_LAG:]


def _fit(study: Study, lags: Lags, name: str, epochs: int, repeats: int) -> np.ndarray:
    """[repeats, test days]"""
    log.info("fitting %s on %s", name, listed(["the close", *dict(lags)]))
    inputs, targets = lagged_inputs(study, lags), study.close.iloc[study.train].to_numpy()
    return np.stack(
        [
            lstm_forecast(inputs, targets, epochs=epochs, seed=n, label=f"{name} {n + 1}/{repeats}")
            for n in range(repeats)
        ]
    )


def _sort_out(words: Iterable[str], screened: pd.DataFrame) -> dict[str, Any]:
    """Which of a set's words have a series, and the lags of those that pass the screen."""
    series = {fold(keyword): keyword for keyword in screened.index}
    spelled = {fold(word): word for word in words}
    found = [series[key] for key in spelled if key in series]
    passing = screened[screened.index.isin(found) & (screened["result"] == PASSES)]
    return {
        "with_series": found,
        "without_series": [word for key, word in spelled.items() if key not in series],
        "lags": {keyword: int(lag) for keyword, lag in passing["lag"].items()},
    }


def _notes(study: Study, sets: dict[str, dict[str, Any]], min_correlation: float) -> list[str]:
    notes = []
    for name, found in sets.items():
        if missing := found["without_series"]:
            total = len(missing) + len(found["with_series"])
            notes.append(f"{name}: no series for {len(missing)} of {total}: {listed(missing, 8)}")
        if not found["lags"]:
            notes.append(
                f"{name}: no word passes the screen |r| > {min_correlation}, "
                f"so lstm:{name} is lstm:none"
            )
    for keyword in sets["all"]["lags"]:
        gaps = study.search[keyword].isna()
        if gaps.any():
            notes.append(
                f"{keyword}: no volume on {gaps.sum()} trading days ({gaps.iloc[study.test].sum()} "
                "in the test); the last known one stands in"
            )
    return notes


def _score(
    forecasts: pd.DataFrame, lags: dict[str, Lags], runs: dict[Lags, np.ndarray]
) -> dict[str, dict[str, Any]]:
    """A set helps only if it beats both baselines, so its p-value is the larger of the two."""
    actual = forecasts["actual"].to_numpy()
    errors = {chosen: fits.mean(axis=0) - actual for chosen, fits in runs.items()}
    baselines = (forecasts["last_value"].to_numpy() - actual, errors[()])
    raw = {
        chosen: max(diebold_mariano(errors[chosen], baseline) for baseline in baselines)
        for chosen in runs
        if chosen
    }
    p_values = dict(zip(raw, holm(list(raw.values())), strict=True))

    scores: dict[str, dict[str, Any]] = {"last_value": {"rmse": rmse(baselines[0])}}
    for name, chosen in lags.items():
        by_seed = [rmse(fit - actual) for fit in runs[chosen]]
        score = scores[f"lstm:{name}"] = {
            "rmse": rmse(errors[chosen]),
            "rmse_mean": float(np.mean(by_seed)),
            "rmse_std": float(np.std(by_seed, ddof=1)) if len(by_seed) > 1 else None,
            "rmse_by_seed": by_seed,
        }
        if name != "none":
            p_value = p_values.get(chosen, 1.0)
            verdict = "helps" if p_value < ALPHA else "no evidence"
            score.update(keywords=list(dict(chosen)), p_value=p_value, verdict=verdict)
    return scores
