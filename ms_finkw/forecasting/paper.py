"""``--protocol paper``: stage 3 of the paper, with baselines and a significance test added."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ms_finkw.common.progress import log, short_list
from ms_finkw.forecasting.models import ForecastModel
from ms_finkw.forecasting.scores import Evidence, Outcome, screen_table
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import diebold_mariano
from ms_finkw.forecasting.study import Study
from ms_finkw.forecasting.timing import FREQUENCIES
from ms_finkw.inputs.frequency import WEEKLY, only_daily, steady_from, without_false_zeros
from ms_finkw.inputs.search import word_of
from ms_finkw.report.phrases import Phrase

Lags = tuple[tuple[str, int], ...]  # the series that a model is given, each with its lag

MAX_LAG = FREQUENCIES["day"].lags
MIN_COVERAGE = 0.9
PASSES, WEAK = Phrase("screen_passes"), Phrase("screen_weak")


def run(
    study: Study,
    models: Sequence[ForecastModel],
    sets: Mapping[str, Sequence[str]],
    settings: ForecastSettings,
) -> Outcome:
    """Screen the series, and fit each model once without keywords and once for each set."""
    assert settings.min_correlation is not None
    volumes, outcome = on_trading_days(study, settings.delay), Outcome()
    outcome.lags, outcome.screen = screen(study, volumes, settings.min_correlation)
    passing = outcome.screen["lag"][outcome.screen["result"] == PASSES]
    usable = outcome.screen.index[outcome.screen["result"].isin([PASSES, WEAK])]
    actual = study.target.actual.to_numpy()[study.first_test :]

    @functools.cache
    def fits(model: ForecastModel, lags: Lags) -> np.ndarray:
        """Fit the model with these lagged keywords, and return each repeat's test forecasts."""
        log.info("fitting %s on %s", model.name, short_list(["the close", *dict(lags)]))
        # A gap takes the last known value. The days before a series begins take its first value,
        # which the screen has made sure is a training day's.
        series = (volumes[word].ffill().bfill().shift(lag) for word, lag in lags)
        inputs = np.column_stack([model.inputs(study.target), *series])[MAX_LAG:]
        targets = study.target.actual.iloc[study.train]
        known, filled = np.asarray(targets.notna(), float), np.asarray(targets.ffill().bfill())
        found = model.fit(inputs[: len(targets)], filled, known)(inputs)[:, len(targets) :]
        return found if model.takes_keywords else study.target.reported(found)

    def errors(model: ForecastModel, lags: Lags) -> np.ndarray:
        """Fit the model, and return its mean forecast's error on each known test day."""
        return np.asarray(fits(model, lags).mean(axis=0) - actual)[~np.isnan(actual)]

    baselines = [model for model in models if not model.takes_keywords]
    for model in models:
        outcome.add(model, "none", fits(model, ()))
        for name, words in sets.items() if model.takes_keywords else ():
            best_first = [word for word in passing.index if word in words]
            lags = tuple(sorted((word, int(passing[word])) for word in best_first))
            # A set must beat every baseline and its own model, so its p is the largest of theirs.
            p = max(
                diebold_mariano(errors(model, lags), errors(x, ())) for x in (model, *baselines)
            )
            evidence = Evidence(
                lags or None, len(set(map(word_of, usable.intersection(words)))), p, best_first
            )
            outcome.add(model, name, fits(model, lags), evidence)
            if evidence.tested and not lags:
                outcome.notes.append(Phrase("note_none_pass", set=name, r=settings.min_correlation))
    search = study.search.searches
    if weekly := [word for word, values in search.items() if steady_from(values, WEEKLY)]:
        outcome.notes.append(Phrase("note_paper_daily", words=short_list(weekly)))
    gaps = volumes[passing.index].iloc[:-1].isna().sum()
    if counts := [f"{word} ({count})" for word, count in gaps.items() if count]:
        outcome.notes.append(Phrase("note_filled", words=short_list(counts)))
    return outcome


def on_trading_days(study: Study, delay: int = 0) -> pd.DataFrame:
    """Return the daily volumes on trading days only, as in the paper. Weekly values are dropped."""
    search, holidays = study.search.searches, study.periods.holidays
    daily = pd.DataFrame(
        {word: only_daily(x, holidays) for word, x in search.items()}, search.index
    )
    shares = study.search.values[study.search.documents.columns]
    return without_false_zeros(daily).join(shares).reindex(study.days).shift(delay)


def screen(
    study: Study, volumes: pd.DataFrame, min_correlation: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each keyword's correlation with the close at each lag, and the ``screen_table``.

    Only the training days are seen. The paper's Table 7 very likely saw its test days too.
    """
    close, numbers = study.target.actual.to_numpy()[study.train], range(1, MAX_LAG + 1)
    rows = [
        [pearson(series.shift(lag).to_numpy()[study.train], close) for lag in numbers]
        for _, series in volumes.items()
    ]
    lags = pd.DataFrame(rows, volumes.columns.rename("keyword"), numbers, float)
    coverage, results = volumes.iloc[study.train].notna().mean(), {}
    for keyword, strongest in lags.abs().max(axis=1).items():
        if coverage[keyword] < MIN_COVERAGE:
            results[keyword] = Phrase("screen_little_known", percent=int(100 * coverage[keyword]))
        elif np.isnan(strongest):
            results[keyword] = Phrase("screen_constant")
        else:
            results[keyword] = PASSES if strongest > min_correlation else WEAK
    return lags, screen_table(lags, coverage, results)


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Return the correlation over the days when both are known, or NaN if either is constant."""
    known = ~np.isnan(x + y)
    x, y = x[known], y[known]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])
