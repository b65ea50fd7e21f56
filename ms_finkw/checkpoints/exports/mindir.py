"""MindIR, by MindSpore's own exporter."""

import os
from collections.abc import Callable
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn

from ms_finkw.runtime.batching import TOKEN_INPUTS
from ms_finkw.runtime.graph import placeholders


def export(cell: nn.Cell, path: Path) -> Callable[..., np.ndarray]:
    """Returns the file, loaded again."""
    before = Path.cwd()
    os.chdir(path.parent)  # the exporter refuses a path with a space or a Chinese character in it
    try:
        ms.export(cell, *placeholders(TOKEN_INPUTS), file_name=path.name, file_format="MINDIR")
    finally:
        os.chdir(before)
    loaded = nn.GraphCell(ms.load(str(path)))
    return lambda *arrays: np.array(loaded(*map(ms.Tensor, arrays)).asnumpy())
