"""PyTorch's pickles, zipped or in the format from before 1.6."""

import functools
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ms_finkw.checkpoints.formats.entry import Entries, Entry, Stream
from ms_finkw.errors import InputError, need
from ms_finkw.progress import listed


def read(path: Path) -> Entries:
    need("bin", f"reading {path}")  # its PyTorch is the first whose weights_only is safe
    import torch

    try:  # mapped, so that the 805 MB of position buffers in a NEZHA-base are never read
        content = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # a pickle that is cut short can raise nearly anything
        if refused := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise InputError(
                f"{path} holds more than tensors ({refused[1]}), and loading that could run its "
                "code; save the model's state_dict() alone"
            ) from error
        raise InputError(f"{path}: truncated, or not a PyTorch file of tensors") from error
    items = (content if isinstance(content, dict) else {type(content): content}).items()
    if others := [key for key, x in items if not (isinstance(key, str) and torch.is_tensor(x))]:
        raise InputError(
            f"{path} holds more than tensors by name ({listed(others, 4)}); save the model's "
            "state_dict() alone"
        )
    return {
        str(name): Entry(
            tuple(tensor.shape),
            str(tensor.dtype).removeprefix("torch."),
            functools.partial(_array, tensor),
        )
        for name, tensor in items
    }


def write(path: Path, tensors: Stream) -> None:
    need("bin", "writing a PyTorch file")
    import torch

    with path.open("wb") as file:
        try:
            torch.save({name: torch.from_numpy(value) for name, value in tensors}, file)
        except RuntimeError as error:  # what the disk's own error becomes as the archive is closed
            raise error.__context__ or error from None


def _array(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.detach().float().numpy())
