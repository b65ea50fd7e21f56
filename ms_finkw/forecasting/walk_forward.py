"""``--protocol walk-forward``: refit on all days so far, forecast until the next refit, and go on.

A forecast with keywords is the same model's forecast without them, plus a second fit of that model
to the first one's errors, on the chosen keywords. So the two are nested exactly, and are the same
wherever no keyword is chosen.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.common.progress import log, short_list, track
from ms_finkw.forecasting.features import FORMS, SearchFeatures, search_features
from ms_finkw.forecasting.models import ForecastModel
from ms_finkw.forecasting.scores import DRIVER_COLUMNS, Evidence, Outcome, screen_table
from ms_finkw.forecasting.selection import Pick, Selection, Selector
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import (
    MIN_GAIN,
    Hurdle,
    clark_west,
    placebo_p,
    smallest_gain,
    upper_tail,
)
from ms_finkw.forecasting.study import MAX_LAG, Study
from ms_finkw.inputs.frequency import MONTHLY, WEEKLY, is_weekly_average, measured, steady_from
from ms_finkw.inputs.search import word_of
from ms_finkw.report.phrases import Phrase

PLACEBOS = 199
MIN_SHIFT = 90  # trading days: beyond the features' own memory

SeriesNames = tuple[str, ...]
Rows = list[dict[str, Any]]


class Candidates(NamedTuple):
    """One set of series, and what was selected from it in each training window."""

    words: SeriesNames
    features: np.ndarray  # [days, series * FORMS]
    selections: list[Selection]
    known: pd.DataFrame  # by day, for each series that could be tested, whether it has a value


class KeywordEffect(NamedTuple):
    """What keywords add to a forecast, over the test days and the day after."""

    total: np.ndarray  # [fits, days]
    by_pick: dict[Pick, np.ndarray]  # [days]: the part that would be lost without that pick


class WalkForward:
    """The training windows of a study, and the fits in each. Day 0 is the first training day."""

    def __init__(self, study: Study, refit_every: int) -> None:
        target = study.target
        self.target, self.past = target, target.features.to_numpy()[MAX_LAG:]
        known = target.modelled.notna().to_numpy()[MAX_LAG:]
        self.targets = np.where(known, target.modelled.to_numpy()[MAX_LAG:], 0)
        weights = np.where(known, target.weight.to_numpy()[MAX_LAG:], 0)
        self.first_test, days = study.first_test - MAX_LAG, len(known)
        self.weights = weights / weights[: self.first_test].mean()
        ends = range(self.first_test, days, refit_every)
        self.windows = list(zip(ends, [*ends[1:], days], strict=True))  # train to, forecast to
        self.choose = Selector(self.past, self.targets, self.weights, ends)

    def without_keywords(self, model: ForecastModel) -> list[np.ndarray]:
        """Return each window's fitted values and forecasts, [fits, days up to the next refit]."""
        inputs = model.inputs(self.target)[MAX_LAG:]
        return [
            model.fit(inputs[:end], self.targets[:end], self.weights[:end])(inputs[:stop])
            for end, stop in track(self.windows, f"fitting {model.name}")
        ]

    def forecasts(self, by_window: Sequence[np.ndarray]) -> np.ndarray:
        """Join the windows' out-of-sample forecasts into one array [fits, days]."""
        parts = [fits[:, end:] for fits, (end, _) in zip(by_window, self.windows, strict=True)]
        return np.concatenate(parts, axis=1)

    def added(
        self,
        model: ForecastModel,
        own: Sequence[np.ndarray],
        selections: Iterable[Selection],
        by_pick: bool = True,
    ) -> KeywordEffect:
        """Fit the selected keywords to the baseline's errors, and return what they add."""
        added = KeywordEffect(np.zeros((len(own[0]), len(self.past) - self.first_test)), {})
        for (end, stop), fits, selection in zip(self.windows, own, selections, strict=True):
            if not selection.picks:
                continue
            inputs = selection.inputs[:stop]
            errors = self.targets[:end] - fits[:, :end].mean(axis=0)
            errors -= np.average(errors, weights=self.weights[:end])  # a bias is no keyword's gain
            predict = model.fit(inputs[:end], errors, self.weights[:end])
            days = slice(end - self.first_test, stop - self.first_test)
            added.total[:, days] = predict(inputs)[:, end:]
            for n, pick in enumerate(selection.picks if by_pick else ()):
                others = predict(inputs * (np.arange(inputs.shape[1]) != n))[:, end:]
                part = added.by_pick.setdefault(pick, np.zeros(added.total.shape[1]))
                part[days] = (added.total[:, days] - others).mean(axis=0)
        return added

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Keep the test days that have a target, and divide by the expected standard deviation."""
        weights = self.weights[self.first_test :]
        return (values * np.sqrt(weights))[weights > 0]


def run(
    study: Study,
    models: Sequence[ForecastModel],
    sets: Mapping[str, Sequence[str]],
    settings: ForecastSettings,
) -> Outcome:
    """Forecast with each model and set. ``sets`` hold names of series; the last set is ``all``."""
    assert settings.refit_every
    walk, outcome = WalkForward(study, settings.refit_every), Outcome()
    members = {name: tuple(sorted(words)) for name, words in sets.items()}
    candidates: dict[SeriesNames, Candidates] = {}  # once for sets that have the same series
    if members["all"]:
        found = search_features(study.search, study.periods, settings.delay)
        for words in dict.fromkeys(filter(None, members.values())):
            columns = found.values[-len(study.days) :, found.known.columns.get_indexer(words)]
            selections = list(walk.choose(features := columns.reshape(len(study.days), -1)))
            known = found.known[list(words)][-len(walk.weights) :]
            usable = _usable(walk, known, selections)
            candidates[words] = Candidates(words, features, selections, usable)
        _describe_series(outcome, study, found, candidates[members["all"]])
    candidates = {words: x for words, x in candidates.items() if len(x.known.columns)}

    tests, drivers = len(candidates) * sum(model.takes_keywords for model in models), []
    for model in models:
        own = walk.without_keywords(model)
        outcome.add(model, "none", study.target.reported(baseline := walk.forecasts(own)))
        if not model.takes_keywords:
            continue
        hurdle = _hurdle(study, study.target.reported(baseline).mean(axis=0))
        tested = {x: _test_set(walk, model, own, candidates[x], tests, hurdle) for x in candidates}
        for name, words in members.items():
            added, evidence, rows = tested.get(words, (0, Evidence(None), []))
            label = outcome.add(model, name, study.target.reported(baseline + added), evidence)
            drivers += [{"forecast": label, **row} for row in rows]
    outcome.drivers = pd.DataFrame(drivers, columns=DRIVER_COLUMNS)
    return outcome


def _test_set(
    walk: WalkForward,
    model: ForecastModel,
    own: Sequence[np.ndarray],
    candidates: Candidates,
    tests: int,
    hurdle: Hurdle,
) -> tuple[np.ndarray, Evidence, Rows]:
    """Return what a set adds to the model's ``own`` fits, the evidence for it, and its drivers."""
    words, features, selections, known = candidates
    log.info("%s: testing %d series", model.name, len(words))
    errors = walk.standardised(walk.targets[walk.first_test :] - walk.forecasts(own).mean(axis=0))
    added = walk.added(model, own, selections)
    statistic = clark_west(errors, walk.standardised(added.total.mean(axis=0)))
    rows = _drivers(walk, errors, added, words, selections)
    evidence = Evidence(
        test=(model.name, words),
        tested=len(set(map(word_of, known.columns))),
        p=upper_tail(statistic, len(errors)),
        keywords=list(dict.fromkeys(row["keyword"] for row in rows)),
        placebo_p=_placebo(walk, model, own, errors, features, statistic)
        if model.has_placebo
        else None,
        smallest_gain=_smallest_gain(walk, selections[-1], known, tests, hurdle),
    )
    return added.total, evidence, rows


def _placebo(
    walk: WalkForward,
    model: ForecastModel,
    own: Sequence[np.ndarray],
    errors: np.ndarray,
    features: np.ndarray,
    real: float,
) -> float:
    """Return the placebo p-value: select, fit and test again on circular shifts of the features.

    All the series are shifted together.
    """
    margin = min(MIN_SHIFT, len(features) // 4)
    shifts = np.random.default_rng(0).permutation(np.arange(margin, len(features) - margin))

    def statistic(shift: int) -> float:
        """Return the Clark-West statistic with the search features rotated by ``shift`` rows."""
        added = walk.added(model, own, walk.choose(np.roll(features, shift, axis=0)), by_pick=False)
        return clark_west(errors, walk.standardised(added.total[0]))

    return placebo_p(real, map(statistic, shifts[:PLACEBOS]))


def _usable(
    walk: WalkForward, known: pd.DataFrame, selections: Sequence[Selection]
) -> pd.DataFrame:
    """Keep the series that were a candidate in some window, and have values in the test."""
    candidates = np.any([~np.isnan(x.correlations) for x in selections], axis=(0, 1))
    was_candidate = candidates.reshape(-1, len(FORMS)).any(axis=1)
    return known.loc[:, was_candidate & known[walk.first_test : -1].any().to_numpy()]


def _hurdle(study: Study, without_keywords: np.ndarray) -> Hurdle:
    """Return the gain that keywords must bring for the verdict "helps"."""
    target, days = study.target, slice(study.first_test, None)
    actual = target.actual.iloc[days]
    own, naive = (((x - actual) ** 2).sum() for x in (without_keywords, target.last_value[days]))
    variances = target.spread[days][actual.notna()] ** 2
    evenness = variances.mean() ** 2 / (variances**2).mean()
    return Hurdle(max(MIN_GAIN, 1 - naive / own if own else 0), evenness)


def _smallest_gain(
    walk: WalkForward, selection: Selection, known: pd.DataFrame, tests: int, hurdle: Hurdle
) -> float | None:
    """Return the smallest detectable gain of the median series, given the days each is known on."""
    days = known.to_numpy() & (walk.weights > 0)[:, None]
    refits = np.array([end for end, _ in walk.windows])
    gains = []
    for column in days.T:
        if len(tested := walk.first_test + np.flatnonzero(column[walk.first_test :])):
            training_days = int(column[: refits[refits <= np.median(tested)][-1]].sum())
            gains.append(
                smallest_gain(training_days, selection.threshold, len(tested), tests, hurdle)
            )
    return float(np.median(gains)) if gains else None


def _drivers(
    walk: WalkForward,
    errors: np.ndarray,
    added: KeywordEffect,
    words: Sequence[str],
    selections: Sequence[Selection],
) -> Rows:
    """Return a row of drivers.csv for each pick, with keywords in the order of their total gain.

    A pick's gain is how much the squared error would grow without it, as a share of the baseline's
    squared ``errors``.
    """
    left = errors - walk.standardised(added.total.mean(axis=0))
    times = Counter(pick for selection in selections for pick in selection.picks)
    rows, totals = [], dict.fromkeys(words, 0.0)
    for pick, part in added.by_pick.items():
        word, form = divmod(pick.column, len(FORMS))
        gain = (np.sum((left + walk.standardised(part)) ** 2) - left @ left) / (errors @ errors)
        partials = [
            c.correlations[pick.lag - 1, pick.column] for c in selections if pick in c.picks
        ]
        described = words[word], pick.lag, FORMS[form], np.mean(partials)
        values = *described, times[pick], len(selections), gain
        rows.append(dict(zip(DRIVER_COLUMNS[1:], values, strict=True)))
        totals[words[word]] += gain
    return sorted(rows, key=lambda row: (-totals[row["keyword"]], -row["gain"]))


def _describe_series(
    outcome: Outcome, study: Study, found: SearchFeatures, candidates: Candidates
) -> None:
    """Fill in the outcome's lags and screen from the last window, and add notes on odd series."""
    words, selections = candidates.words, candidates.selections
    by_form = selections[-1].correlations.reshape(MAX_LAG, len(words), len(FORMS))
    stronger = np.nan_to_num(np.abs(by_form), nan=-1).argmax(axis=2, keepdims=True)
    by_lag = np.take_along_axis(by_form, stronger, axis=2)[..., 0]
    outcome.lags = pd.DataFrame(by_lag.T, pd.Index(words, name="keyword"), range(1, MAX_LAG + 1))
    times = Counter(
        word for c in selections for word in {words[pick.column // len(FORMS)] for pick in c.picks}
    )
    unusable = outcome.lags.index[outcome.lags.isna().all(axis=1)]
    results = {
        word: Phrase("unusable")
        if word in unusable
        else Phrase("chosen", times=times[word], refits=len(selections))
        for word in words
    }
    coverage = found.known.loc[study.days[MAX_LAG] :].mean()
    outcome.screen = screen_table(outcome.lags, coverage, results)

    search = study.search.searches
    words = tuple(word for word in words if word in search)
    real = {word: measured(search[word]) for word in words}
    weekly, monthly = (
        {word: day for word in words if (day := steady_from(real[word], days))}
        for days in (WEEKLY, MONTHLY)
    )
    left_out = {word: search[word].count() - len(real[word]) for word in words}
    zeros = (search == 0).sum() / search.count()
    partial = coverage[coverage < 0.95].drop(unusable, errors="ignore")
    for key, names in {
        "note_weekly": [f"{x} ({day:%Y-%m-%d})" for x, day in weekly.items() if x not in monthly],
        "note_monthly": list(monthly),
        "note_not_measured": [f"{word} ({count})" for word, count in left_out.items() if count],
        "note_averaged": [
            x for x in words if x not in weekly and is_weekly_average(real[x]).mean() > 0.2
        ],
        "note_seams": [f"{word} ({len(days)})" for word, days in study.search.seams.items()],
        "note_sparse": zeros.index[zeros > 0.3].difference(list(weekly)),
        "note_gaps": [f"{word} ({share:.0%})" for word, share in partial.items()],
        "note_unusable": unusable,
    }.items():
        if len(names):
            outcome.notes.append(Phrase(key, words=short_list(names)))
