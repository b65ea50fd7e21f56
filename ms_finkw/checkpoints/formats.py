"""Reading and writing tensors in safetensors, PyTorch, MindSpore and TensorFlow files.

Tensors are read one at a time, and a .ckpt is parsed with MindSpore's own protobuf schema.
``mindspore.load_checkpoint`` keeps two copies of the file in memory, and in 2.10 it refuses a file
that is larger than the memory left beside the page cache.
"""

import contextlib
import functools
import glob
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import safetensors.numpy
from google.protobuf import message, proto
from safetensors import SafetensorError, safe_open

from ms_finkw.checkpoints.config import read_json
from ms_finkw.checkpoints.pytorch_file import stored_tensors
from ms_finkw.common.errors import InputError, require_extra
from ms_finkw.runtime.cards import prepare_cuda

FLOATS = ("float32", "float16", "bfloat16")
TensorStream = Iterable[tuple[str, np.ndarray]]

SAFETENSORS_DTYPES = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
SAFETENSORS_METADATA = {"format": "pt"}  # transformers 4 refuses a file without it

RECORD = b"\n"  # protobuf's tag for the field Checkpoint.value
CHECKSUM = b"crc_num"  # what follows the records of a file saved with crc_check

SHARDED = ".index.json"


class LazyTensor(NamedTuple):
    """A tensor that is not read until it is needed."""

    shape: tuple[int, ...]
    dtype: str  # NumPy's name for one of ``FLOATS``, else the format's own
    reader: Callable[[], np.ndarray]

    def read(self) -> np.ndarray:
        if self.dtype == "bfloat16":  # the import adds this dtype to NumPy, but can take a second
            import ml_dtypes  # noqa: F401
        return self.reader()


LazyTensors = dict[str, LazyTensor]


def _read_safetensors(path: Path) -> LazyTensors:
    try:
        with safe_open(path, "numpy") as file:
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            return {
                name: LazyTensor(
                    tuple(part.get_shape()),
                    SAFETENSORS_DTYPES.get(part.get_dtype(), part.get_dtype()),
                    functools.partial(_safetensors_tensor, path, name),
                )
                for name, part in slices.items()
            }
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: truncated, or not a safetensors file ({error})") from error


def write_safetensors(
    path: Path, tensors: TensorStream, metadata: dict[str, str] = SAFETENSORS_METADATA
) -> None:
    """Write the tensors straight to the file, with no copy of them in memory."""
    try:
        safetensors.numpy.save_file(dict(tensors), path, metadata)
    except SafetensorError as error:  # as on a full disk
        raise OSError(0, str(error)) from error


def _safetensors_tensor(path: Path, name: str) -> np.ndarray:
    """Read one tensor from a safetensors file."""
    # Opened for each tensor, so that the file's pages do not pile up in this process.
    with safe_open(path, "numpy") as file:
        return np.asarray(file.get_tensor(name))


def _read_pytorch(path: Path) -> LazyTensors:
    return {
        name: LazyTensor(tensor.view.shape, tensor.view.storage.dtype, tensor.read)
        for name, tensor in stored_tensors(path).items()
    }


def _write_pytorch(path: Path, tensors: TensorStream) -> None:
    require_extra("bin", "writing a PyTorch file")
    import torch

    with path.open("wb") as file:
        try:
            torch.save({name: torch.from_numpy(value) for name, value in tensors}, file)
        except RuntimeError as error:  # what the disk's own error becomes as the archive is closed
            raise error.__context__ or error from None


def _read_mindspore(path: Path) -> LazyTensors:
    entries, places = LazyTensors(), defaultdict[str, list[int]](list)
    try:
        with path.open("rb") as file:
            while (tag := file.read(1)) == RECORD:
                place, record = file.tell(), _mindspore_record(file)
                places[record.tag].append(place)
                shape, dtype = tuple(record.tensor.dims), record.tensor.tensor_type.lower()
                read = functools.partial(_mindspore_tensor, path, places[record.tag], shape, dtype)
                entries[record.tag] = LazyTensor(shape, dtype, read)
            if not entries or tag + file.read(len(CHECKSUM) - 1) not in (b"", CHECKSUM):
                raise ValueError("no record begins here")
    except (ValueError, MemoryError, OverflowError) as error:
        raise _damaged_ckpt(path) from error
    return entries


def _write_mindspore(path: Path, tensors: TensorStream) -> None:
    schema = _mindspore_schema()
    with path.open("wb") as file:
        for name, value in tensors:
            content = value.tobytes()
            tensor = {"dims": value.shape, "tensor_type": "Float32", "tensor_content": content}
            file.write(schema(value=[{"tag": name, "tensor": tensor}]).SerializeToString())


def _mindspore_schema() -> Any:
    """Return the protobuf class of a .ckpt file. It may be what first imports MindSpore."""
    prepare_cuda()
    from mindspore.train.checkpoint_pb2 import Checkpoint

    return Checkpoint


def _mindspore_record(file: BinaryIO) -> Any:
    """Parse the next record of a .ckpt file, which holds a tensor or a part of one."""
    with contextlib.suppress(message.DecodeError):
        if (record := proto.parse_length_prefixed(_mindspore_schema().Value, file)) is not None:
            return record
    raise ValueError("no whole record")


def _mindspore_tensor(
    path: Path, places: list[int], shape: tuple[int, ...], dtype: str
) -> np.ndarray:
    """Read one tensor of a .ckpt file by joining the records at the offsets ``places``."""
    content = bytearray()
    with path.open("rb") as file:
        for place in places:
            file.seek(place)
            content += _mindspore_record(file).tensor.tensor_content
    try:
        return np.frombuffer(content, dtype).reshape(shape)
    except ValueError as error:
        raise _damaged_ckpt(path) from error


def _damaged_ckpt(path: Path) -> InputError:
    """Return the error for a .ckpt file that cannot be parsed."""
    return InputError(f"{path}: truncated, encrypted, or not a MindSpore checkpoint")


def _read_tensorflow(path: Path) -> LazyTensors:
    require_extra("tf", f"reading {path}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # else it prints a notice; oneDNN is unused
    import tensorflow as tf

    @contextlib.contextmanager
    def reading() -> Iterator[None]:
        """Turn TensorFlow's errors into an InputError that names the checkpoint."""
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
        name: LazyTensor(tuple(shapes[name]), dtypes[name].name, functools.partial(tensor, name))
        for name in sorted(shapes)
    }


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    read: Callable[[Path], LazyTensors]


class Writer(NamedTuple):
    file: str
    write: Callable[[Path, TensorStream], None]


SAFETENSORS = Format("safetensors", (".safetensors",), _read_safetensors)
TENSORFLOW = Format("TensorFlow", (".index",), _read_tensorflow)
# Where a folder holds several, the first is read.
FORMATS = (
    SAFETENSORS,
    Format("PyTorch", (".bin", ".pt", ".pth"), _read_pytorch),
    Format("MindSpore", (".ckpt",), _read_mindspore),
    TENSORFLOW,
)
WRITERS = {
    "safetensors": Writer("model.safetensors", write_safetensors),
    "mindspore": Writer("mindspore.ckpt", _write_mindspore),
    "pytorch": Writer("pytorch_model.bin", _write_pytorch),
}


def format_of(path: Path) -> Format | None:
    """Return the weights format that the file's suffix stands for, or None."""
    name = path.name.lower().removesuffix(SHARDED)
    return next((kind for kind in FORMATS if name.endswith(kind.suffixes)), None)


def files_of(path: Path) -> list[Path]:
    """Return ``path`` and, if it is an index, the data files or shards that it refers to."""
    if format_of(path) is TENSORFLOW:
        if data := sorted(path.parent.glob(f"{glob.escape(path.stem)}.data-*-of-*")):
            return [path, *data]
        raise InputError(f"{path} is only an index, and {path.stem}.data-* is not beside it")
    return [path, *_shards(path)] if path.name.endswith(SHARDED) else [path]


def open_tensors(path: Path) -> LazyTensors:
    """Return the tensors in a file, or in all the shards of an index, without reading them yet."""
    kind, entries = format_of(path), LazyTensors()
    assert kind
    for shard in _shards(path) if path.name.endswith(SHARDED) else [path]:
        found = kind.read(shard)
        if twice := found.keys() & entries.keys():
            raise InputError(f"{shard}: {min(twice)} is in another shard too")
        entries |= found
    return entries


def _shards(index: Path) -> list[Path]:
    """Return the weight files that an index lists, and refuse it if one is missing."""
    places = read_json(index).get("weight_map")
    if not isinstance(places, dict):
        raise InputError(f"{index} has no weight_map")
    shards = sorted({index.parent / Path(str(name)).name for name in places.values()})
    for shard in shards:
        if not shard.is_file():
            raise InputError(f"{index} lists the shard {shard.name}, which is not beside it")
    return shards
