"""What a model is in a walk forward, and the linear one."""

from collections.abc import Callable

import numpy as np

# Inputs [days, columns], from the first training day on -> forecasts [fits, days].
Predictor = Callable[[np.ndarray], np.ndarray]
# The training days' inputs, targets and weights. A weight of 0 leaves a day out.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], Predictor]

PENALTIES = np.logspace(0, 7, 29)
MAX_INPUT = 6.0  # standard deviations


def ridge(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Predictor:
    """The penalty is chosen by generalised cross-validation. It shrinks the intercept too."""
    scaled = scaler(inputs[weights > 0])

    def design(x: np.ndarray) -> np.ndarray:
        return np.column_stack([scaled(x), np.ones(len(x))])

    days = np.count_nonzero(weights)
    x, weights = design(inputs), weights * days / weights.sum()
    values, vectors = np.linalg.eigh(x.T @ (x * weights[:, None]))
    along = (weights * targets) @ x @ vectors
    inverse = 1 / (values + PENALTIES[:, None])
    errors = weights @ targets**2 - (inverse * (2 - values * inverse)) @ along**2
    best = np.argmin(errors / (days - inverse @ values) ** 2)
    coefficients = vectors @ (inverse[best] * along)
    return lambda x: (design(x) @ coefficients)[None]


def scaler(training: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A column that never changed in training stays at 0."""
    mean, deviation = training.mean(axis=0), training.std(axis=0)
    deviation = np.where(deviation > 1e-9, deviation, np.inf)
    return lambda x: np.clip((x - mean) / deviation, -MAX_INPUT, MAX_INPUT)
