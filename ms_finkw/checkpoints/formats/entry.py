"""What every reader gives, and every writer takes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import ml_dtypes  # noqa: F401 - it teaches NumPy the name bfloat16
import numpy as np


class Entry(NamedTuple):
    """A tensor that is not read until it is needed."""

    shape: tuple[int, ...]
    dtype: str  # NumPy's name for one of ``FLOATS``, else the format's own
    read: Callable[[], np.ndarray]


FLOATS = ("float32", "float16", "bfloat16")
Entries = dict[str, Entry]
Stream = Iterable[tuple[str, np.ndarray]]
