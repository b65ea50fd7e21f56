"""``--protocol walk-forward``: refit on all days so far, and forecast until the next refit."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ms_finkw.common.progress import log
from ms_finkw.forecasting.drivers import (
    POOLED,
    Candidates,
    Rows,
    SeriesNames,
    describe_screen,
    driver_rows,
    pooled_index,
)
from ms_finkw.forecasting.features import FORMS, search_features
from ms_finkw.forecasting.models import ForecastModel
from ms_finkw.forecasting.scores import DRIVER_COLUMNS, Evidence, Outcome
from ms_finkw.forecasting.selection import Selection
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import (
    MIN_GAIN,
    Hurdle,
    clark_west,
    placebo_p,
    smallest_gain,
    upper_tail,
)
from ms_finkw.forecasting.study import Study
from ms_finkw.forecasting.windows import WalkForward
from ms_finkw.inputs.search import word_of

PLACEBOS = 199
LEADERS = 3  # the words of each forecast whose attention is kept for the chart
MIN_SHIFT = 0.36  # years, or 90 trading days: beyond the features' own memory


def run(
    study: Study,
    models: Sequence[ForecastModel],
    sets: Mapping[str, Sequence[str]],
    settings: ForecastSettings,
) -> Outcome:
    """Forecast with each model and set. ``sets`` hold names of series; the last set is ``all``."""
    walk, outcome = WalkForward(study, settings.refit_every), Outcome()
    members = {name: tuple(sorted(words)) for name, words in sets.items()}
    candidates: dict[SeriesNames, Candidates] = {}  # once for sets that have the same series
    if members["all"]:
        found, later = search_features(
            study.search, study.periods, [settings.delay, settings.delay + 1]
        )
        for words in dict.fromkeys(filter(None, members.values())):
            selections = list(walk.choose(features := found.of(words, len(study.days))))
            known = found.known[list(words)][-len(walk.weights) :]
            candidates[words] = Candidates(
                words, features, selections, _usable(walk, known, selections)
            )
        describe_screen(outcome, study, found, candidates[members["all"]])
    candidates = {words: x for words, x in candidates.items() if len(x.known.columns)}
    indexes = {
        name: pooled_index(walk, candidates[x].selections)
        for name, x in members.items()
        if x in candidates
    }
    outcome.factors = pd.DataFrame(indexes, study.days[study.first_test :])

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
            if words in tested and model.has_placebo:
                late = walk.added(model, own, walk.choose(later.of(words, len(study.days)))).total
                evidence = evidence._replace(a_day_later=study.target.reported(baseline + late)[0])
            label = outcome.add(model, name, study.target.reported(baseline + added), evidence)
            drivers += [{"forecast": label, **row} for row in rows]
    outcome.drivers = pd.DataFrame(drivers, columns=DRIVER_COLUMNS)
    if members["all"]:
        leaders = (x.evidence.keywords[:LEADERS] for x in outcome.forecasts.values() if x.evidence)
        shown = list(dict.fromkeys(itertools.chain(*leaders, outcome.screen.index[:LEADERS])))
        days = study.days[study.first_test :]
        outcome.attention = pd.DataFrame(found.of(shown, len(days))[:, :: len(FORMS)], days, shown)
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
    horizon = walk.target.horizon
    misses = walk.targets[walk.first_test :] - walk.forecasts(own).mean(axis=0)
    errors, added = walk.standardised(misses), walk.added(model, own, selections, by_pick=True)
    statistic = clark_west(errors, walk.standardised(added.total.mean(axis=0)), horizon)
    rows = driver_rows(walk, misses, added, candidates)
    carrying = [row for row in rows if row["form"] != POOLED or row["gain"] > 0]
    evidence = Evidence(
        test=(model.name, words),
        tested=len(set(map(word_of, known.columns))),
        p=upper_tail(statistic, len(errors) // horizon),
        keywords=list(dict.fromkeys(row["keyword"] for row in carrying)),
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
    margin = min(round(MIN_SHIFT * walk.frequency.per_year), len(features) // 4)
    shifts = np.random.default_rng(0).permutation(np.arange(margin, len(features) - margin))

    def statistic(shift: int) -> float:
        """Return the Clark-West statistic with the search features rotated by ``shift`` rows."""
        added = walk.added(model, own, walk.choose(np.roll(features, shift, axis=0)))
        return clark_west(errors, walk.standardised(added.total[0]), walk.target.horizon)

    with threadpool_limits(1, "blas"):  # on products this small, threads only wait for each other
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
    refits = np.array([window.start for window in walk.windows])
    gains = []
    for column in days.T:
        if len(tested := walk.first_test + np.flatnonzero(column[walk.first_test :])):
            training_days = int(column[: refits[refits <= np.median(tested)][-1]].sum())
            train, test = (max(x // walk.target.horizon, 1) for x in (training_days, len(tested)))
            gains.append(smallest_gain(train, selection.threshold, test, tests, hurdle))
    return float(np.median(gains)) if gains else None
