"""Explaining a walk forward: the words that carry its gain, its pooled index, and its screen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ms_finkw.common.progress import short_list
from ms_finkw.forecasting.features import FORMS, SearchFeatures
from ms_finkw.forecasting.pooling import SHRUNK_VIEWS, Views, views_of
from ms_finkw.forecasting.scores import DRIVER_COLUMNS, Outcome, screen_table
from ms_finkw.forecasting.selection import Pick, Selection
from ms_finkw.forecasting.study import Study
from ms_finkw.forecasting.windows import KeywordEffect, WalkForward
from ms_finkw.inputs.frequency import MONTHLY, WEEKLY, is_weekly_average, steady_from
from ms_finkw.report.phrases import Phrase

SeriesNames = tuple[str, ...]
Rows = list[dict[str, Any]]

POOLED = "pooled"  # the form of a word's part in the pooled indexes


class Driver(NamedTuple):
    """One way in which a word enters a forecast."""

    word: int
    lag: int
    form: str


class Candidates(NamedTuple):
    """One set of series, and what was selected from it in each training window."""

    words: SeriesNames
    features: np.ndarray  # [days, series * FORMS]
    selections: list[Selection]
    known: pd.DataFrame  # by day, for each series that could be tested, whether it has a value


def driver_rows(
    walk: WalkForward, errors: np.ndarray, added: KeywordEffect, candidates: Candidates
) -> Rows:
    """Return the rows of drivers.csv, with keywords in the order of their total gain.

    A pick's gain is how much the weighted squared error would grow without it, as a share of that
    of the baseline's ``errors``. The gains of pooled indexes and shrinkage are divided among words.
    """
    weights, words = walk.weights[walk.first_test :], candidates.words
    left = errors - added.total.mean(axis=0)
    views = views_of(candidates.features, walk.choose.lagged)
    gains, partials = Counter[Driver](), defaultdict[Driver, list[float]](list)
    for number, selection in enumerate(candidates.selections):
        _, start, stop = walk.windows[number]
        days, found = slice(start - walk.first_test, stop - walk.first_test), {}
        for parts in _parts(walk, number, selection, added.by_pick[number], views):
            saved = weights[days] * (2 * left[days] + sum(parts.values())) / (weights @ errors**2)
            for driver, part in parts.items():
                form = 0 if driver.form == POOLED else FORMS.index(driver.form)
                partial = selection.correlations[driver.lag - 1, driver.word * len(FORMS) + form]
                if not np.isnan(partial):
                    gains[driver] += saved @ part
                    found[driver] = partial
        for driver, partial in found.items():
            partials[driver].append(partial)

    totals, rows = Counter[str](), []
    for driver, gain in gains.items():
        word, its = words[driver.word], partials[driver]
        row = word, driver.lag, driver.form, np.mean(its), len(its), len(walk.windows), gain
        rows.append(dict(zip(DRIVER_COLUMNS[1:], row, strict=True)))
        totals[word] += gain
    return sorted(rows, key=lambda row: (-totals[row["keyword"]], -row["gain"]))


def _parts(
    walk: WalkForward, window: int, selection: Selection, by_pick: np.ndarray, views: Views
) -> Iterator[dict[Driver, np.ndarray]]:
    """Yield each single pick's part in a window's forecasts, and then each word's pooled part."""
    _, start, stop = walk.windows[window]
    pooled = []
    for pick, part, values in zip(
        selection.picks, by_pick, selection.inputs[start:stop].T, strict=True
    ):
        if isinstance(pick, Pick):
            word, form = divmod(pick.column, len(FORMS))
            yield {Driver(word, pick.lag, FORMS[form]): part}
        else:
            slope = values @ part / max(values @ values, 1e-30)
            pooled.append(slope * selection.loadings[pick] * views[pick.form, pick.lag])
    _, confidence, loadings = selection.shrinkage
    if confidence:
        pooled += [
            confidence * x * views[name] for name, x in zip(SHRUNK_VIEWS, loadings, strict=True)
        ]
    if pooled:
        by_word = walk.choose.unexplained(np.sum(pooled, axis=0), window)[start:stop].T
        yield {Driver(word, 1, POOLED): part for word, part in enumerate(by_word)}


def pooled_index(walk: WalkForward, selections: Sequence[Selection]) -> np.ndarray:
    """Return a set's pooled index on each test day, with the weights of that day's training window.

    It is all that the set adds to a linear forecast, scaled to a variance of 1 in training.
    """
    parts = []
    for (end, start, stop), selection in zip(walk.windows, selections, strict=True):
        effect, confidence, _ = selection.shrinkage
        index = selection.picked + confidence * effect
        parts.append(index[start:stop] / (index[:end].std() or np.nan))
    return np.concatenate(parts)


def describe_screen(
    outcome: Outcome, study: Study, found: SearchFeatures, candidates: Candidates
) -> None:
    """Fill in the outcome's lags and screen from the last window, and add notes on odd series."""
    words, selections = candidates.words, candidates.selections
    lags = study.frequency.lags
    by_form = selections[-1].correlations.reshape(lags, len(words), len(FORMS))
    stronger = np.nan_to_num(np.abs(by_form), nan=-1).argmax(axis=2, keepdims=True)
    by_lag = np.take_along_axis(by_form, stronger, axis=2)[..., 0]
    outcome.lags = pd.DataFrame(by_lag.T, pd.Index(words, name="keyword"), range(1, lags + 1))
    picked = ({x.column // len(FORMS) for x in c.picks if isinstance(x, Pick)} for c in selections)
    times = Counter(words[number] for numbers in picked for number in numbers)
    unusable = outcome.lags.index[outcome.lags.isna().all(axis=1)]
    results = {
        word: Phrase("screen_unusable")
        if word in unusable
        else Phrase("screen_chosen", times=times[word], refits=len(selections))
        for word in words
    }
    coverage = found.known.loc[study.days[lags] :].mean()
    outcome.screen = screen_table(outcome.lags, coverage, results)

    search = study.search.searches
    words = tuple(word for word in words if word in search)
    real = study.search.measured(study.periods.holidays)
    weekly, monthly = (
        {word: day for word in words if (day := steady_from(real[word], days))}
        for days in (WEEKLY, MONTHLY)
    )
    left_out = {word: search[word].count() - len(real[word]) for word in words}
    zeros = (search == 0).sum() / search.count()
    partial = coverage[coverage < 0.95].drop(unusable, errors="ignore")
    for key, names in {
        "note_weekly": [f"{x} ({day:%Y-%m-%d})" for x, day in weekly.items() if x not in monthly],
        "note_monthly": [] if study.frequency.period == "month" else list(monthly),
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
