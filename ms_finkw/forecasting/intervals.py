"""Conformal intervals, from a forecast's own earlier errors."""

import math

import numpy as np

LEVEL = 0.9
MIN_ERRORS = 30
MAX_ERRORS = 500


def half_widths(errors: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """For each day, from the errors before it; NaN until there are enough. NaN errors are skipped.

    Errors are ranked in units of their day's ``spread``, so the interval widens in wild times.
    """
    sizes = np.abs(errors) / spread
    known = np.isfinite(sizes)
    sizes, widths = sizes[known], np.full(len(errors), np.nan)
    for day, count in enumerate(np.cumsum(known) - known):
        if count >= MIN_ERRORS:
            earlier = sizes[max(count - MAX_ERRORS, 0) : count]
            rank = math.ceil(LEVEL * (len(earlier) + 1)) - 1
            widths[day] = np.partition(earlier, rank)[rank] * spread[day]
    return widths
