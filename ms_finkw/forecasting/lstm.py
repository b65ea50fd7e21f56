"""Fitting the paper's LSTM and forecasting with it."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ms_finkw.progress import track

if TYPE_CHECKING:
    from ms_finkw.models.lstm import Lstm

WINDOW = 30
UNITS = 10
RATE = 6e-4
BATCH = 64  # the paper gives none


def lstm_forecast(
    inputs: np.ndarray, train_targets: np.ndarray, *, epochs: int, seed: int, label: str = "LSTM"
) -> np.ndarray:
    """Fit on the first ``len(train_targets)`` days, and forecast each of the others.

    Row t of ``inputs`` [days, series] holds what is known before day t, and day t is forecast from
    the ``WINDOW`` rows that end there. Everything is min-max scaled on the training days alone.
    """
    from ms_finkw.models.lstm import Lstm, SquaredError
    from ms_finkw.runtime.graph import Graph, set_weights
    from ms_finkw.training.optimizers import AdamW
    from ms_finkw.training.step import SmallStep

    train_days = len(train_targets)
    input_low, input_range = _extent(inputs[:train_days])
    target_low, target_range = _extent(train_targets)
    scaled = ((inputs - input_low) / input_range).astype(np.float32)
    windows = sliding_window_view(scaled, WINDOW, axis=0).transpose(0, 2, 1)
    targets = ((train_targets - target_low) / target_range).astype(np.float32)[WINDOW - 1 :]

    random = np.random.default_rng(seed)
    model = Lstm(inputs.shape[1], UNITS)
    set_weights(model, initial_weights(model, random).items())
    step = Graph(SmallStep(SquaredError(model), AdamW(model.trainable_params())))
    ones = np.ones_like(targets)
    for _ in track(range(epochs), label):
        order = random.permutation(len(targets))
        for batch in np.split(order, range(BATCH, len(order), BATCH)):
            step(np.array(RATE, np.float32), windows[batch], targets[batch], ones[batch])

    scaled_forecasts = Graph(model.set_train(False))(windows[len(targets) :])
    return scaled_forecasts.astype(float) * target_range + target_low


def initial_weights(model: "Lstm", random: np.random.Generator) -> dict[str, np.ndarray]:
    bound = UNITS**-0.5
    return {
        name: random.uniform(-bound, bound, x.shape) for name, x in model.parameters_and_names()
    }


def _extent(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    width = np.ptp(values, axis=0)
    return values.min(axis=0), np.where(width > 0, width, 1.0)
