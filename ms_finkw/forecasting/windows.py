"""The training windows of a walk forward, and the fits in each.

A forecast with keywords is the same model's forecast without them, plus a second fit of that model
to the first one's errors, on what was picked, plus the shrinkage on all the series. So the two are
nested exactly.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.common.progress import track
from ms_finkw.forecasting.models import ForecastModel
from ms_finkw.forecasting.selection import Selection, Selector
from ms_finkw.forecasting.study import Study


class KeywordEffect(NamedTuple):
    """What keywords add to a forecast, over the test days and the day after."""

    total: np.ndarray  # [fits, days]
    by_pick: list[
        np.ndarray
    ]  # for each window [picks, its days]: what would be lost without a pick


class Window(NamedTuple):
    """Training is on the days before ``end``, and the forecasts are from ``start`` to ``stop``."""

    end: int
    start: int
    stop: int


class WalkForward:
    """The training windows of a study, and the fits in each. Day 0 is the first training day."""

    def __init__(self, study: Study, refit_every: int | None = None) -> None:
        target, self.frequency, lags = study.target, study.frequency, study.frequency.lags
        self.target, self.past = target, target.features.to_numpy()[lags:]
        known = target.modelled.notna().to_numpy()[lags:]
        self.targets = np.where(known, target.modelled.to_numpy()[lags:], 0)
        weights = np.where(known, target.weight.to_numpy()[lags:], 0)
        self.first_test, days = study.first_test - lags, len(known)
        starts = range(self.first_test, days, refit_every or self.frequency.per_year)
        # A target that reaches into a window's test days is not known when the window is fitted.
        ends = [start - (target.horizon - 1) for start in starts]
        self.weights = weights / weights[: ends[0]].mean()
        self.windows = list(map(Window, ends, starts, [*starts[1:], days]))
        self.choose = Selector(
            self.past, self.targets, self.weights, ends, self.frequency, target.horizon
        )

    def without_keywords(self, model: ForecastModel) -> list[np.ndarray]:
        """Return each window's fitted values and forecasts, [fits, days up to the next refit]."""
        inputs = model.inputs(self.target)[self.frequency.lags :]
        return [
            model.fit(inputs[:end], self.targets[:end], self.weights[:end])(inputs[:stop])
            for end, _, stop in track(self.windows, f"fitting {model.name}")
        ]

    def forecasts(self, by_window: Sequence[np.ndarray]) -> np.ndarray:
        """Join the windows' out-of-sample forecasts into one array [fits, days]."""
        parts = [fits[:, x.start :] for fits, x in zip(by_window, self.windows, strict=True)]
        return np.concatenate(parts, axis=1)

    def added(
        self,
        model: ForecastModel,
        own: Sequence[np.ndarray],
        selections: Iterable[Selection],
        by_pick: bool = False,
    ) -> KeywordEffect:
        """Fit what was selected to the baseline's errors, and return what it adds."""
        totals, parts = [], []
        for (end, start, stop), fits, selection in zip(self.windows, own, selections, strict=True):
            inputs, count = selection.inputs[:stop], len(selection.picks)
            shrunk = selection.shrinkage.confidence * selection.shrinkage.effect[start:stop]
            totals.append(total := np.tile(shrunk, (len(fits), 1)))
            parts.append(np.zeros((count, stop - start)))
            if not count:
                continue
            errors = self.targets[:end] - fits[:, :end].mean(axis=0)
            errors -= np.average(errors, weights=self.weights[:end])  # a bias is no keyword's gain
            predict = model.fit(inputs[:end], errors, self.weights[:end])
            total += (picked := predict(inputs * selection.confidence)[:, start:])
            for n in range(count if by_pick else 0):
                others = predict(inputs * selection.confidence * (np.arange(count) != n))[:, start:]
                parts[-1][n] = (picked - others).mean(axis=0)
        return KeywordEffect(np.concatenate(totals, axis=1), parts)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Keep the test days that have a target, and divide by the expected standard deviation."""
        weights = self.weights[self.first_test :]
        return (values * np.sqrt(weights))[weights > 0]
