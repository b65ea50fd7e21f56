"""The files that hold tensors. What the tensors are called is the business of ``namings``."""

import glob
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ms_finkw.checkpoints.config import read_json
from ms_finkw.checkpoints.formats import (
    mindspore_file,
    pytorch_file,
    safetensors_file,
    tensorflow_file,
)
from ms_finkw.checkpoints.formats.entry import Entries, Stream
from ms_finkw.errors import InputError

SHARDED = ".index.json"


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    read: Callable[[Path], Entries]


class Writer(NamedTuple):
    file: str
    write: Callable[[Path, Stream], None]


SAFETENSORS = Format("safetensors", (".safetensors",), safetensors_file.read)
TENSORFLOW = Format("TensorFlow", (".index",), tensorflow_file.read)
# Where a folder holds several, the first is read.
FORMATS = (
    SAFETENSORS,
    Format("PyTorch", (".bin", ".pt", ".pth"), pytorch_file.read),
    Format("MindSpore", (".ckpt",), mindspore_file.read),
    TENSORFLOW,
)
WRITERS = {
    "safetensors": Writer("model.safetensors", safetensors_file.write),
    "mindspore": Writer("mindspore.ckpt", mindspore_file.write),
    "pytorch": Writer("pytorch_model.bin", pytorch_file.write),
}


def format_of(path: Path) -> Format | None:
    name = path.name.lower().removesuffix(SHARDED)
    return next((kind for kind in FORMATS if name.endswith(kind.suffixes)), None)


def files_of(path: Path) -> list[Path]:
    """``path``, and the files that it stands for if it is an index."""
    if format_of(path) is TENSORFLOW:
        if data := sorted(path.parent.glob(f"{glob.escape(path.stem)}.data-*-of-*")):
            return [path, *data]
        raise InputError(f"{path} is only an index, and {path.stem}.data-* is not beside it")
    return [path, *_shards(path)] if path.name.endswith(SHARDED) else [path]


def read_entries(path: Path) -> Entries:
    kind, entries = format_of(path), Entries()
    assert kind
    for shard in _shards(path) if path.name.endswith(SHARDED) else [path]:
        found = kind.read(shard)
        if twice := found.keys() & entries.keys():
            raise InputError(f"{shard}: {min(twice)} is in another shard too")
        entries |= found
    return entries


def _shards(index: Path) -> list[Path]:
    places = read_json(index).get("weight_map")
    if not isinstance(places, dict):
        raise InputError(f"{index} has no weight_map")
    shards = sorted({index.parent / Path(str(name)).name for name in places.values()})
    for shard in shards:
        if not shard.is_file():
            raise InputError(f"{index} lists the shard {shard.name}, which is not beside it")
    return shards
