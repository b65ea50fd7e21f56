"""``--protocol walk-forward``: the forecasts of every model and set, and the evidence for each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ms_finkw.forecasting.features import FORMS, SearchFeatures, search_features
from ms_finkw.forecasting.learners import Learner, ridge
from ms_finkw.forecasting.lstm_ensemble import LstmEnsemble
from ms_finkw.forecasting.outcome import DRIVER_COLUMNS, Evidence, Outcome, screen_table
from ms_finkw.forecasting.selection import Choice
from ms_finkw.forecasting.settings import Settings
from ms_finkw.forecasting.significance import (
    MIN_GAIN,
    Hurdle,
    clark_west,
    placebo_p,
    smallest_gain,
    upper_tail,
)
from ms_finkw.forecasting.study import MAX_LAG, Study
from ms_finkw.forecasting.walk import Added, Walk
from ms_finkw.inputs.frequency import MONTHLY, WEEKLY, measured, steady_from
from ms_finkw.progress import listed, log
from ms_finkw.report.phrases import Phrase

PLACEBOS = 199
MIN_SHIFT = 90  # trading days: beyond the features' own memory

Words = tuple[str, ...]
Rows = list[dict[str, Any]]


def run(study: Study, sets: Mapping[str, Sequence[str]], settings: Settings) -> Outcome:
    """``sets`` hold the names of series, and the last of them is ``all``."""
    assert settings.refit_every and settings.epochs
    walk, outcome = Walk(study, settings.refit_every), Outcome()
    learners: dict[str, Learner] = {
        "ridge": ridge,
        "lstm": LstmEnsemble(settings.epochs, settings.repeats),
    }
    members = {name: tuple(sorted(words)) for name, words in sets.items()}
    distinct = dict.fromkeys(filter(None, members.values()))
    features, choices = {}, {}
    if distinct:
        found = search_features(study.search, study.periods, settings.delay)
        for words in distinct:
            columns = found.values[-len(study.days) :, found.known.columns.get_indexer(words)]
            features[words] = columns.reshape(len(study.days), -1)
            choices[words] = list(walk.choose(features[words]))
        _describe_series(outcome, study, found, members["all"], choices[members["all"]])

    usable = {words: _usable(chosen) for words, chosen in choices.items()}
    choices = {words: chosen for words, chosen in choices.items() if usable[words].any()}
    drivers, tests = [], len(choices) * len(settings.models)
    for model in settings.models:
        own = walk.without_keywords(learners[model], f"{model}:none")
        baseline = walk.forecasts(own)
        errors = walk.standardised(walk.targets[walk.first_test :] - baseline.mean(axis=0))
        outcome.fits[f"{model}:none"] = study.target.reported(baseline)
        hurdle = _hurdle(study, outcome.fits[f"{model}:none"].mean(axis=0))
        tested: dict[Words, tuple[np.ndarray, Evidence, Rows]]
        tested = {(): (np.zeros_like(baseline), Evidence(None), [])}
        for words, chosen in choices.items():
            log.info("%s: testing %d series", model, len(words))
            added = walk.added(learners[model], own, chosen)
            statistic = clark_west(errors, walk.standardised(added.total.mean(axis=0)))
            rows = _drivers(walk, errors, added, words, chosen)
            evidence = Evidence(
                (model, words),
                int(usable[words].sum()),
                upper_tail(statistic, len(errors)),
                list(dict.fromkeys(row["keyword"] for row in rows)),
                _placebo(walk, own, errors, features[words], statistic)
                if model == "ridge"
                else None,
                _smallest_gain(
                    walk, chosen[-1], found.known[list(words)].loc[:, usable[words]], tests, hurdle
                ),
            )
            tested[words] = added.total, evidence, rows
        for name, words in ((f"{model}:{name}", words) for name, words in members.items()):
            total, outcome.evidence[name], rows = tested.get(words, tested[()])
            outcome.fits[name] = study.target.reported(baseline + total)
            drivers += [{"forecast": name, **row} for row in rows]
    outcome.drivers = pd.DataFrame(drivers, columns=DRIVER_COLUMNS)
    return outcome


def _placebo(
    walk: Walk, own: Sequence[np.ndarray], errors: np.ndarray, features: np.ndarray, real: float
) -> float:
    """Selection, fits and test again, with all the series moved in time together, in a circle."""
    margin = min(MIN_SHIFT, len(features) // 4)
    shifts = np.random.default_rng(0).permutation(np.arange(margin, len(features) - margin))

    def statistic(shift: int) -> float:
        added = walk.added(ridge, own, walk.choose(np.roll(features, shift, axis=0)), by_pick=False)
        return clark_west(errors, walk.standardised(added.total[0]))

    return placebo_p(real, map(statistic, shifts[:PLACEBOS]))


def _usable(choices: Sequence[Choice]) -> np.ndarray:
    """Mark the series that were a candidate in at least one window."""
    candidates = np.any([~np.isnan(choice.correlations) for choice in choices], axis=(0, 1))
    return candidates.reshape(-1, len(FORMS)).any(axis=1)


def _hurdle(study: Study, without_keywords: np.ndarray) -> Hurdle:
    """Return the gain that keywords must bring for a forecast to be called a help."""
    target, days = study.target, slice(study.first_test, None)
    actual = target.actual.iloc[days]
    own, naive = (((x - actual) ** 2).sum() for x in (without_keywords, target.last_value[days]))
    variances = target.spread[days][actual.notna()] ** 2
    evenness = variances.mean() ** 2 / (variances**2).mean()
    return Hurdle(max(MIN_GAIN, 1 - naive / own if own else 0), evenness)


def _smallest_gain(
    walk: Walk, choice: Choice, known: pd.DataFrame, tests: int, hurdle: Hurdle
) -> float | None:
    """Return it for the median series, judging each by the days that it is known on."""
    days = known.to_numpy()[-len(walk.weights) :] & (walk.weights > 0)[:, None]
    refits = np.array([end for end, _ in walk.windows])
    gains = []
    for column in days.T:
        if len(tested := walk.first_test + np.flatnonzero(column[walk.first_test :])):
            training_days = int(column[: refits[refits <= np.median(tested)][-1]].sum())
            gains.append(smallest_gain(training_days, choice.threshold, len(tested), tests, hurdle))
    return float(np.median(gains)) if gains else None


def _drivers(
    walk: Walk, errors: np.ndarray, added: Added, words: Sequence[str], choices: Sequence[Choice]
) -> Rows:
    """A pick's gain is what the squared error would grow by without it, as a share of ``errors``'.

    Keywords come in the order of their picks' total gain.
    """
    left = errors - walk.standardised(added.total.mean(axis=0))
    times = Counter(pick for choice in choices for pick in choice.picks)
    rows, totals = [], dict.fromkeys(words, 0.0)
    for pick, part in added.by_pick.items():
        word, form = divmod(pick.column, len(FORMS))
        gain = (np.sum((left + walk.standardised(part)) ** 2) - left @ left) / (errors @ errors)
        signs = [c.correlations[pick.lag - 1, pick.column] for c in choices if pick in c.picks]
        values = words[word], pick.lag, FORMS[form], np.mean(signs), times[pick], len(choices), gain
        rows.append(dict(zip(DRIVER_COLUMNS[1:], values, strict=True)))
        totals[words[word]] += gain
    return sorted(rows, key=lambda row: (-totals[row["keyword"]], -row["gain"]))


def _describe_series(
    outcome: Outcome,
    study: Study,
    found: SearchFeatures,
    words: Sequence[str],
    choices: Sequence[Choice],
) -> None:
    """Each series as the last training window saw it, and what was odd about it."""
    by_form = choices[-1].correlations.reshape(MAX_LAG, len(words), len(FORMS))
    stronger = np.nan_to_num(np.abs(by_form), nan=-1).argmax(axis=2, keepdims=True)
    by_lag = np.take_along_axis(by_form, stronger, axis=2)[..., 0]
    outcome.lags = pd.DataFrame(by_lag.T, pd.Index(words, name="keyword"), range(1, MAX_LAG + 1))
    times = Counter(
        word for c in choices for word in {words[pick.column // len(FORMS)] for pick in c.picks}
    )
    unusable = outcome.lags.index[outcome.lags.isna().all(axis=1)]
    results = {
        word: Phrase("unusable")
        if word in unusable
        else Phrase("chosen", times=times[word], refits=len(choices))
        for word in words
    }
    coverage = found.known.loc[study.days[MAX_LAG] :].mean()
    outcome.screen = screen_table(outcome.lags, coverage, results)

    search = study.search.values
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
        "note_seams": [f"{word} ({len(days)})" for word, days in study.search.seams.items()],
        "note_sparse": zeros.index[zeros > 0.3].difference(list(weekly)),
        "note_gaps": [f"{word} ({share:.0%})" for word, share in partial.items()],
        "note_unusable": unusable,
    }.items():
        if len(names):
            outcome.notes.append(Phrase(key, words=listed(names)))
