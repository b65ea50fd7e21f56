"""TensorFlow's checkpoints: NAME.index, with the tensors in NAME.data-00000-of-00001."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ms_finkw.checkpoints.formats.entry import Entries, Entry
from ms_finkw.errors import InputError, need


def read(path: Path) -> Entries:
    need("tf", f"reading {path}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # which it would announce, and not use
    import tensorflow as tf

    @contextlib.contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (tf.errors.OpError, RuntimeError, IndexError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{path.with_suffix('')}: truncated, or not a TensorFlow checkpoint ({cause})"
            ) from error

    def tensor(name: str) -> np.ndarray:
        with reading():
            return np.asarray(reader.get_tensor(name))

    with reading():
        # Not load_checkpoint, which takes the path for a pattern.
        reader = tf.compat.v1.train.NewCheckpointReader(str(path.absolute().with_suffix("")))
        shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    return {
        name: Entry(tuple(shapes[name]), dtypes[name].name, functools.partial(tensor, name))
        for name in sorted(shapes)
    }
