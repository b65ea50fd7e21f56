"""safetensors."""

import functools
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ms_finkw.checkpoints.formats.entry import Entries, Entry, Stream
from ms_finkw.errors import InputError

DTYPES = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
METADATA = {"format": "pt"}  # transformers 4 refuses a file without it


def read(path: Path) -> Entries:
    try:
        with safe_open(path, "numpy") as file:
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            return {
                name: Entry(
                    tuple(part.get_shape()),
                    DTYPES.get(part.get_dtype(), part.get_dtype()),
                    functools.partial(_tensor, path, name),
                )
                for name, part in slices.items()
            }
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: truncated, or not a safetensors file ({error})") from error


def write(path: Path, tensors: Stream) -> None:
    try:
        safetensors.numpy.save_file(dict(tensors), path, METADATA)
    except SafetensorError as error:
        raise OSError(0, str(error)) from error


def _tensor(path: Path, name: str) -> np.ndarray:
    # Opened for each tensor, so that the file's pages do not pile up in this process.
    with safe_open(path, "numpy") as file:
        return np.asarray(file.get_tensor(name))
