"""MindSpore's .ckpt: a run of protobuf records, each a tensor or the next slice of one.

They are taken one at a time, with MindSpore's own schema. ``load_checkpoint`` holds the file twice
over, and in 2.10 refuses one that is larger than the memory left beside the page cache.
"""

import contextlib
import functools
from collections import defaultdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from google.protobuf import message, proto

from ms_finkw.checkpoints.formats.entry import Entries, Entry, Stream
from ms_finkw.errors import InputError

RECORD = b"\n"  # protobuf's tag for the field Checkpoint.value
CHECKSUM = b"crc_num"  # what follows the records of a file saved with crc_check


def read(path: Path) -> Entries:
    entries, places = Entries(), defaultdict[str, list[int]](list)
    try:
        with path.open("rb") as file:
            while (tag := file.read(1)) == RECORD:
                place, record = file.tell(), _record(file)
                places[record.tag].append(place)
                shape, dtype = tuple(record.tensor.dims), record.tensor.tensor_type.lower()
                tensor = functools.partial(_tensor, path, places[record.tag], shape, dtype)
                entries[record.tag] = Entry(shape, dtype, tensor)
            if not entries or tag + file.read(len(CHECKSUM) - 1) not in (b"", CHECKSUM):
                raise ValueError("no record begins here")
    except (ValueError, MemoryError, OverflowError) as error:
        raise _damaged(path) from error
    return entries


def write(path: Path, tensors: Stream) -> None:
    from mindspore.train.checkpoint_pb2 import Checkpoint

    with path.open("wb") as file:
        for name, value in tensors:
            tensor = {
                "dims": value.shape,
                "tensor_type": "Float32",
                "tensor_content": value.tobytes(),
            }
            file.write(Checkpoint(value=[{"tag": name, "tensor": tensor}]).SerializeToString())


def _record(file: BinaryIO) -> Any:
    from mindspore.train.checkpoint_pb2 import Checkpoint

    with contextlib.suppress(message.DecodeError):
        if (record := proto.parse_length_prefixed(Checkpoint.Value, file)) is not None:
            return record
    raise ValueError("no whole record")


def _tensor(path: Path, places: list[int], shape: tuple[int, ...], dtype: str) -> np.ndarray:
    content = bytearray()
    with path.open("rb") as file:
        for place in places:
            file.seek(place)
            content += _record(file).tensor.tensor_content
    try:
        return np.frombuffer(content, dtype).reshape(shape)
    except ValueError as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: truncated, encrypted, or not a MindSpore checkpoint")
