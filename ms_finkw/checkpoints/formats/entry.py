"""What every reader gives, and every writer takes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np


class Entry(NamedTuple):
    """A tensor that is not read until it is needed."""

    shape: tuple[int, ...]
    dtype: str  # NumPy's name for one of ``FLOATS``, else the format's own
    reader: Callable[[], np.ndarray]

    def read(self) -> np.ndarray:
        if self.dtype == "bfloat16":  # this teaches NumPy the name, and takes up to a second
            import ml_dtypes  # noqa: F401
        return self.reader()


FLOATS = ("float32", "float16", "bfloat16")
Entries = dict[str, Entry]
Stream = Iterable[tuple[str, np.ndarray]]
