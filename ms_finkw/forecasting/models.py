"""The forecast models. To add one, subclass ``ForecastModel`` and list it in ``MODELS``."""

import abc
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import short_list, track
from ms_finkw.forecasting.selection import MAX_PICKS
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import clark_west
from ms_finkw.forecasting.targets import Target
from ms_finkw.training.learner import Batch, Tensors

if TYPE_CHECKING:
    from ms_finkw.models.lstm import Lstm
    from ms_finkw.training.small_models import SmallTrainer

# From inputs [days, columns], which begin on the first training day, to forecasts [fits, days].
Predictor = Callable[[np.ndarray], np.ndarray]

MAX_INPUT = 6.0  # standard deviations
UNITS = 10  # of both LSTMs
BATCH = 64  # the paper gives none


class ForecastModel(abc.ABC):
    """A way to forecast, which is fitted again for each training window."""

    name: ClassVar[str]
    takes_keywords: ClassVar[bool] = True  # False for a baseline, which is always fitted
    is_random: ClassVar[bool] = False  # whether it gives several fits, from different seeds
    needs_mindspore: ClassVar[bool] = False  # whether it runs on MindSpore
    has_placebo: ClassVar[bool] = False  # whether it is quick enough to fit hundreds of times

    def __init__(self, settings: ForecastSettings) -> None:
        self.settings = settings

    def inputs(self, target: Target) -> np.ndarray:
        """Return what the model sees without keywords, as an array [days, columns]."""
        return np.asarray(target.features)

    @abc.abstractmethod
    def fit(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
        """Fit on the training days, and return the predictor. A weight of 0 leaves a day out."""


class LastValue(ForecastModel):
    """The baseline that repeats the previous period's value."""

    name, takes_keywords = "last_value", False

    def inputs(self, target: Target) -> np.ndarray:
        return np.asarray(target.last_value - target.base)[:, None]

    def fit(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
        return np.transpose


class Ridge(ForecastModel):
    """Ridge regression. Generalised cross-validation sets the penalty, on the intercept too."""

    name, has_placebo = "ridge", True
    penalties = np.logspace(0, 7, 29)

    def fit(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
        scaled = standard_scaler(inputs[weights > 0])

        def design(x: np.ndarray) -> np.ndarray:
            """Return the design matrix: the scaled inputs and a column of ones."""
            return np.column_stack([scaled(x), np.ones(len(x))])

        days = np.count_nonzero(weights)
        x, weights = design(inputs), weights * days / weights.sum()
        values, vectors = np.linalg.eigh(x.T @ (x * weights[:, None]))
        along = (weights * targets) @ x @ vectors
        inverse = 1 / (values + self.penalties[:, None])
        errors = weights @ targets**2 - (inverse * (2 - values * inverse)) @ along**2
        freedom = np.maximum(
            days - self.settings.horizon * inverse @ values, 1e-3
        )  # targets overlap
        best = np.argmin(errors / freedom**2)
        coefficients = vectors @ (inverse[best] * along)
        return lambda x: (design(x) @ coefficients)[None]


class LstmEnsemble(ForecastModel):
    """The walk-forward LSTM, which starts from ridge's forecast and learns what that leaves.

    Each fit holds out a different fifth of the days, to stop early and to show that it has learned.
    """

    name, is_random, needs_mindspore = "lstm", True, True
    window = 2  # days; the inputs hold the earlier lags, and a longer window only fits their noise
    rate, decay, patience = 0.02, 0.1, 5
    min_t = 1.5  # on the held-out days, below which a fit adds nothing; stopping early inflates it
    rows_at_once = 256  # in a prediction, so that one compiled shape serves all

    def __init__(self, settings: ForecastSettings) -> None:
        super().__init__(settings)
        self._trainer = functools.cache(functools.partial(lstm_trainer, decay=self.decay))

    def fit(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
        linear = Ridge(self.settings).fit(inputs, targets, weights)
        targets = targets - linear(inputs)[0]
        days, scaled = np.flatnonzero(weights), standard_scaler(inputs[weights > 0])
        width = (
            math.ceil(inputs.shape[1] / MAX_PICKS) * MAX_PICKS
        )  # one graph for any number of picks
        trainer, weights = self._trainer(width), weights / weights[days].mean()
        size = math.sqrt(np.average(targets**2, weights=weights)) or 1.0

        def windows(x: np.ndarray) -> np.ndarray:
            """Scale and pad the inputs, and return the window of rows that ends on each day."""
            padding = (self.window - 1, 0), (0, width - x.shape[1])
            return _windows(np.pad(scaled(x), padding), self.window)

        def predict(x: np.ndarray, fitted: Tensors | None) -> np.ndarray:
            """Return what the weights ``fitted`` add on each day, in the target's units."""
            if fitted is None:
                return np.zeros(len(x))
            trainer.load(fitted)
            return size * self._predict(trainer, windows(x))

        data = windows(inputs), (targets / size).astype(np.float32), weights.astype(np.float32)
        fifths = np.array_split(days, 5)[::-1]  # the latest first
        seeds = range(self.settings.repeats)
        fits = [self._fit_once(trainer, data, days, fifths[seed % 5], seed) for seed in seeds]
        return lambda x: linear(x) + np.stack([predict(x, fitted) for fitted in fits])

    def _fit_once(
        self,
        trainer: "SmallTrainer",
        data: tuple[np.ndarray, ...],
        days: np.ndarray,
        held_out: np.ndarray,
        seed: int,
    ) -> Tensors | None:
        """Train one LSTM and return its weights, or None if it has learned nothing that holds."""
        windows, targets, weights = (x[held_out] for x in data)
        random, training = np.random.default_rng(seed), np.setdiff1d(days, held_out)
        start = initial_weights(trainer.model, random)
        start |= {name: 0 * x for name, x in start.items() if name.startswith("out.")}

        def epoch() -> Iterator[Batch]:
            """Yield the training days once, in shuffled batches."""
            for rows in _equal_batches(random.permutation(training), BATCH):
                yield [x[rows] for x in data]

        def validation_loss() -> float:
            return float(weights @ (self._predict(trainer, windows) - targets) ** 2)

        epochs = (epoch() for _ in range(self.settings.epochs or 0))
        fitted = trainer.fit(
            start, epochs, itertools.repeat(self.rate), validation_loss, self.patience
        )
        trainer.load(fitted)
        t = clark_west(weights * targets, self._predict(trainer, windows), self.settings.horizon)
        return fitted if t > self.min_t else None

    def _predict(self, trainer: "SmallTrainer", windows: np.ndarray) -> np.ndarray:
        """Return the network's output for each window, computed in batches of one size."""
        batches = _equal_batches(np.arange(len(windows)), self.rows_at_once)
        outputs = np.concatenate([trainer.predict(windows[rows]) for rows in batches])
        return outputs[: len(windows)].astype(float)


class PaperLstm(ForecastModel):
    """The paper's LSTM, on the last 30 days. Min-max scaling is fitted on training days only."""

    name, is_random, needs_mindspore = "lstm", True, True
    window, rate = 30, 6e-4

    def inputs(self, target: Target) -> np.ndarray:
        return np.asarray(target.last_value)[:, None]

    def fit(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
        (input_low, input_range), (low, size) = _min_range(inputs), _min_range(targets)
        trainer, first = lstm_trainer(inputs.shape[1]), self.window - 1

        def windows(x: np.ndarray) -> np.ndarray:
            """Apply min-max scaling to the inputs, and cut them into sliding windows."""
            return _windows((x - input_low) / input_range, self.window)

        scaled = ((targets - low) / size)[first:].astype(np.float32)
        data = windows(inputs), scaled, weights[first:].astype(np.float32)

        def epochs(random: np.random.Generator, label: str) -> Iterator[Iterator[Batch]]:
            """Yield the shuffled batches of each epoch, and show progress under ``label``."""
            for _ in track(range(self.settings.epochs or 0), label):
                order = random.permutation(len(scaled))
                batches = np.split(order, range(BATCH, len(order), BATCH))
                yield ([x[rows] for x in data] for rows in batches)

        def fit_once(seed: int) -> Tensors:
            """Train one LSTM from this seed, and return its weights."""
            random, label = np.random.default_rng(seed), f"LSTM {seed + 1}/{self.settings.repeats}"
            start = initial_weights(trainer.model, random)
            return trainer.fit(start, epochs(random, label), itertools.repeat(self.rate))

        def predict(x: np.ndarray, fitted: Tensors) -> np.ndarray:
            """Forecast with the weights ``fitted``; days before a full window get NaN."""
            trainer.load(fitted)
            forecasts = trainer.predict(windows(x)).astype(float) * size + low
            return np.pad(forecasts, (first, 0), constant_values=np.nan)

        fits = list(map(fit_once, range(self.settings.repeats)))
        return lambda x: np.stack([predict(x, fitted) for fitted in fits])


MODELS: dict[str, tuple[type[ForecastModel], ...]] = {
    "walk-forward": (LastValue, Ridge, LstmEnsemble),
    "paper": (LastValue, PaperLstm),
}


def chosen_models(settings: ForecastSettings) -> list[ForecastModel]:
    """Return the baselines and the models that ``--models`` names, by default all of them."""
    known = {kind.name: kind for kind in MODELS[settings.protocol]}
    if unknown := [name for name in settings.models if name not in known]:
        raise InputError(
            f"there is no model {unknown[0]!r} under --protocol {settings.protocol}: "
            f"choose {', '.join(known)}"
        )
    asked = settings.models or known
    kinds = [kind for name, kind in known.items() if name in asked or not kind.takes_keywords]
    if not any(kind.takes_keywords for kind in kinds):
        others = " or ".join(name for name in known if name not in asked)
        raise InputError(f"{short_list(asked)} uses no keywords; add {others} to --models")
    return [kind(settings) for kind in kinds]


def lstm_trainer(inputs: int, decay: float = 0.0) -> "SmallTrainer":
    """Return a trainer for an LSTM with ``inputs`` input columns."""
    from ms_finkw.models.lstm import Lstm, SquaredError
    from ms_finkw.training.small_models import SmallTrainer

    model = Lstm(inputs, UNITS)
    return SmallTrainer(model, SquaredError(model), decay)


def initial_weights(model: "Lstm", random: np.random.Generator) -> Tensors:
    """Draw an LSTM's weights uniformly, as PyTorch does."""
    bound, parameters = UNITS**-0.5, model.parameters_and_names()
    return {name: random.uniform(-bound, bound, x.shape) for name, x in parameters}


def standard_scaler(training: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that standardises columns. A column constant in training becomes 0."""
    mean, deviation = training.mean(axis=0), training.std(axis=0)
    deviation = np.where(deviation > 1e-9, deviation, np.inf)
    return lambda x: np.clip((x - mean) / deviation, -MAX_INPUT, MAX_INPUT)


def _windows(rows: np.ndarray, size: int) -> np.ndarray:
    """Return each run of ``size`` rows, as an array [runs, size, columns]."""
    return sliding_window_view(rows.astype(np.float32), size, axis=0).transpose(0, 2, 1)


def _equal_batches(rows: np.ndarray, size: int) -> np.ndarray:
    """Cut ``rows`` into batches of one size. The last is filled up from the beginning."""
    return np.resize(rows, (math.ceil(len(rows) / size), size))


def _min_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's minimum and range. A constant column gets a range of 1."""
    width = np.ptp(values, axis=0)
    return values.min(axis=0), np.where(width > 0, width, 1.0)
