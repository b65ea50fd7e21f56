"""The walk forward: refit on all days so far, forecast until the next refit, and go on.

A forecast with keywords is the same model's forecast without them, plus a second fit of that model
to the first one's errors, on the chosen keywords. So the two are nested exactly, and are the same
wherever no keyword is chosen.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.forecasting.learners import Learner
from ms_finkw.forecasting.selection import Choice, Pick, Selector
from ms_finkw.forecasting.study import MAX_LAG, Study
from ms_finkw.progress import track


class Added(NamedTuple):
    """What keywords add to a forecast, over the test days and the day after."""

    total: np.ndarray  # [fits, days]
    by_pick: dict[Pick, np.ndarray]  # [days]: the part that would go with that pick


class Walk:
    """Days are counted from the first training day."""

    def __init__(self, study: Study, refit_every: int) -> None:
        target = study.target
        self.past = target.features.to_numpy()[MAX_LAG:]
        known = target.modelled.notna().to_numpy()[MAX_LAG:]
        self.targets = np.where(known, target.modelled.to_numpy()[MAX_LAG:], 0)
        weights = np.where(known, target.weight.to_numpy()[MAX_LAG:], 0)
        self.first_test, days = study.first_test - MAX_LAG, len(known)
        self.weights = weights / weights[: self.first_test].mean()
        ends = range(self.first_test, days, refit_every)
        self.windows = list(zip(ends, [*ends[1:], days], strict=True))  # train to, forecast to
        self.choose = Selector(self.past, self.targets, self.weights, ends)

    def without_keywords(self, learner: Learner, label: str) -> list[np.ndarray]:
        """For each window, the fitted values and forecasts [fits, days up to its second end]."""
        return [
            learner(self.past[:end], self.targets[:end], self.weights[:end])(self.past[:stop])
            for end, stop in track(self.windows, label)
        ]

    def forecasts(self, by_window: Sequence[np.ndarray]) -> np.ndarray:
        parts = (fits[:, end:] for fits, (end, _) in zip(by_window, self.windows, strict=True))
        return np.concatenate(list(parts), axis=1)

    def added(
        self,
        learner: Learner,
        own: Sequence[np.ndarray],
        choices: Iterable[Choice],
        by_pick: bool = True,
    ) -> Added:
        added = Added(np.zeros((len(own[0]), len(self.past) - self.first_test)), {})
        for (end, stop), fits, choice in zip(self.windows, own, choices, strict=True):
            if not choice.picks:
                continue
            inputs, errors = choice.inputs[:stop], self.targets[:end] - fits[:, :end].mean(axis=0)
            errors -= np.average(errors, weights=self.weights[:end])  # a bias is no keyword's gain
            predict = learner(inputs[:end], errors, self.weights[:end])
            days = slice(end - self.first_test, stop - self.first_test)
            added.total[:, days] = predict(inputs)[:, end:]
            for n, pick in enumerate(choice.picks if by_pick else ()):
                others = predict(inputs * (np.arange(inputs.shape[1]) != n))[:, end:]
                part = added.by_pick.setdefault(pick, np.zeros(added.total.shape[1]))
                part[days] = (added.total[:, days] - others).mean(axis=0)
        return added

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Of the test days that have a target, in units of the expected standard deviation."""
        weights = self.weights[self.first_test :]
        return (values * np.sqrt(weights))[weights > 0]
