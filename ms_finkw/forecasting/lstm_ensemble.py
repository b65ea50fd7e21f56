"""The LSTM of a walk forward: several fits, each stopped early, on graphs that compile once."""

import functools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ms_finkw.forecasting.learners import Predictor, scaler
from ms_finkw.forecasting.lstm import BATCH, UNITS, initial_weights
from ms_finkw.forecasting.selection import MAX_PICKS

WINDOW = 10
RATE = 3e-3
DECAY = 0.1
PATIENCE = 5
FIFTHS = 5
ROWS_AT_ONCE = 256

Weights = dict[str, np.ndarray]


class LstmEnsemble:
    """A ``Learner``. Each fit holds out another fifth of the training days, the latest first."""

    def __init__(self, epochs: int, repeats: int) -> None:
        self.epochs, self.repeats = epochs, repeats
        self._network = functools.cache(Network)

    def __call__(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
        days, scaled = np.flatnonzero(weights), scaler(inputs[weights > 0])
        width = math.ceil(inputs.shape[1] / MAX_PICKS) * MAX_PICKS  # one graph for 1 to 5 keywords
        network, weights = self._network(width), weights / weights[days].mean()
        size = math.sqrt(np.average(targets**2, weights=weights)) or 1.0

        def windows(x: np.ndarray) -> np.ndarray:
            padded = np.pad(scaled(x), ((WINDOW - 1, 0), (0, width - x.shape[1])))
            return sliding_window_view(padded.astype(np.float32), WINDOW, axis=0).transpose(0, 2, 1)

        data = windows(inputs), (targets / size).astype(np.float32), weights.astype(np.float32)
        fifths = np.array_split(days, FIFTHS)[::-1]
        fits = [self._fit(network, data, days, fifths[n % FIFTHS], n) for n in range(self.repeats)]
        return lambda x: size * np.stack([network.load(fit).predict(windows(x)) for fit in fits])

    def _fit(
        self,
        network: "Network",
        data: tuple[np.ndarray, ...],
        days: np.ndarray,
        held_out: np.ndarray,
        seed: int,
    ) -> Weights:
        """It starts out forecasting 0, and that stays the result if no epoch does better."""
        windows, targets, weights = (x[held_out] for x in data)
        random, training = np.random.default_rng(seed), np.setdiff1d(days, held_out)
        best, lowest, stale = network.restart(random), weights @ targets**2, 0
        for _ in range(self.epochs):
            order = random.permutation(training)
            for batch in np.resize(order, (math.ceil(len(order) / BATCH), BATCH)):
                network.step(np.array(RATE, np.float32), *(x[batch] for x in data))
            loss, stale = weights @ (network.predict(windows) - targets) ** 2, stale + 1
            if loss < lowest:
                best, lowest, stale = network.weights(), loss, 0
            elif stale == PATIENCE:
                break
        return best


class Network:
    def __init__(self, width: int) -> None:
        from ms_finkw.models.lstm import Lstm, SquaredError
        from ms_finkw.runtime.graph import Graph
        from ms_finkw.training.optimizers import AdamW
        from ms_finkw.training.restart import Restart
        from ms_finkw.training.step import SmallStep

        self.model = Lstm(width, UNITS)
        optimizer = AdamW(self.model.trainable_params(), DECAY)
        self._restart = Restart(optimizer)
        self.step = Graph(SmallStep(SquaredError(self.model), optimizer))
        self.forward = Graph(self.model)

    def restart(self, random: np.random.Generator) -> Weights:
        drawn = initial_weights(self.model, random)
        weights = {name: x * (not name.startswith("out.")) for name, x in drawn.items()}
        self.load(weights)
        return weights

    def load(self, weights: Weights) -> "Network":
        self._restart(weights)
        return self

    def weights(self) -> Weights:
        from ms_finkw.runtime.graph import get_weights

        return get_weights(self.model)

    def predict(self, windows: np.ndarray) -> np.ndarray:
        rows = np.resize(
            np.arange(len(windows)), (math.ceil(len(windows) / ROWS_AT_ONCE), ROWS_AT_ONCE)
        )
        outputs = np.concatenate([self.forward(windows[batch]) for batch in rows])
        return outputs[: len(windows)].astype(float)
