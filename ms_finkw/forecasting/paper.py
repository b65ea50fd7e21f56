"""``--protocol paper``: stage 3 of the paper, with the baselines and the test that it lacks."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ms_finkw.forecasting.lstm import lstm_forecast
from ms_finkw.forecasting.outcome import Evidence, Outcome
from ms_finkw.forecasting.screen import PASSES, WEAK, on_trading_days, screen
from ms_finkw.forecasting.settings import Settings
from ms_finkw.forecasting.significance import diebold_mariano
from ms_finkw.forecasting.study import MAX_LAG, Study
from ms_finkw.progress import listed, log
from ms_finkw.report.phrases import Phrase

Lags = tuple[tuple[str, int], ...]  # the series that a model is given, each with its lag


def run(study: Study, sets: Mapping[str, Sequence[str]], settings: Settings) -> Outcome:
    """A set helps only if it beats both baselines, so its p-value is the larger of two."""
    assert settings.min_correlation is not None
    volumes, outcome = on_trading_days(study, settings.delay), Outcome()
    outcome.lags, outcome.screen = screen(study, volumes, settings.min_correlation)
    passing = outcome.screen["lag"][outcome.screen["result"] == PASSES]
    usable = outcome.screen.index[outcome.screen["result"].isin([PASSES, WEAK])]
    known = study.target.actual.notna().to_numpy()[study.first_test :]
    actual, last_value = (
        x.to_numpy()[study.first_test :][known]
        for x in (study.target.actual, study.target.last_value)
    )

    runs: dict[Lags, np.ndarray] = {}
    for name, words in {"none": (), **sets}.items():
        best_first = [word for word in passing.index if word in words]
        lags = tuple(sorted((word, int(passing[word])) for word in best_first))
        if lags not in runs:
            runs[lags] = _fit(study, volumes, lags, f"lstm:{name}", settings)
        outcome.fits[f"lstm:{name}"] = runs[lags]
        if name != "none":
            errors, without = (runs[key].mean(axis=0)[known] - actual for key in (lags, ()))
            p = max(diebold_mariano(errors, other) for other in (without, last_value - actual))
            tested = len(usable.intersection(words))
            outcome.evidence[f"lstm:{name}"] = Evidence(lags or None, tested, p, best_first)
            if tested and not lags:
                outcome.notes.append(Phrase("note_none_pass", set=name, r=settings.min_correlation))
    gaps = volumes[passing.index].iloc[:-1].isna().sum()
    if counts := [f"{word} ({count})" for word, count in gaps.items() if count]:
        outcome.notes.append(Phrase("note_filled", words=listed(counts)))
    return outcome


def lagged_inputs(study: Study, volumes: pd.DataFrame, lags: Lags) -> np.ndarray:
    """[days from the first in training, 1 + series]: yesterday's close, and each series at its lag.

    A gap takes the last known value. Days before a series begins take its first value, which the
    screen has made sure is a training day's.
    """
    columns = [study.target.last_value]
    columns += [volumes[keyword].ffill().bfill().shift(lag) for keyword, lag in lags]
    return np.column_stack(columns)[MAX_LAG:]


def _fit(
    study: Study, volumes: pd.DataFrame, lags: Lags, name: str, settings: Settings
) -> np.ndarray:
    assert settings.epochs
    log.info("fitting %s on %s", name, listed(["the close", *dict(lags)]))
    inputs = lagged_inputs(study, volumes, lags)
    # The day of a split has no target, and teaches the LSTM no move.
    targets = study.target.actual.fillna(study.target.last_value).to_numpy()[study.train]
    labels = (f"{name} {n + 1}/{settings.repeats}" for n in range(settings.repeats))
    return np.stack(
        [
            lstm_forecast(inputs, targets, epochs=settings.epochs, seed=seed, label=label)
            for seed, label in enumerate(labels)
        ]
    )
