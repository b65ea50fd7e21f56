"""Writing and loading MindIR, with MindSpore's own exporter."""

import os
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import mindspore as ms
import numpy as np
from mindspore import nn
from mindspore.train import serialization

from ms_finkw.runtime.batching import TOKEN_INPUTS
from ms_finkw.runtime.graph import placeholders


def write_cell(cell: nn.Cell, path: Path) -> None:
    """Write the graph to ``path``, and its weights beside it."""
    before = Path.cwd()
    os.chdir(path.parent)  # the exporter refuses a path with a space or a Chinese character in it
    try:
        # Separate the weights, as MindSpore does above 1 GB. One file needs 4 copies in memory.
        with mock.patch.object(serialization, "TOTAL_SAVE", 0):
            ms.export(cell, *placeholders(TOKEN_INPUTS), file_name=path.name, file_format="MINDIR")
    finally:
        os.chdir(before)
    path.with_stem(f"{path.stem}_graph").rename(path)


def load(path: Path) -> Callable[..., np.ndarray]:
    """Load a MindIR file as a function that takes and returns NumPy arrays."""
    loaded = nn.GraphCell(ms.load(str(path)))
    return lambda *arrays: np.array(loaded(*map(ms.Tensor, arrays)).asnumpy())
