"""Finding the tensors in a file that ``torch.save`` wrote, without PyTorch.

Such a file is a pickle, which describes each tensor as a view of a storage, and the storages' raw
bytes. Since PyTorch 1.6 they are the members of a zip archive, and before that they follow each
other. A pickle can call any function that it names. Here each name that tensors need stands for a
function that only takes notes, and any other name is refused, so nothing in the file is run.
"""

import io
import math
import operator
import pickle
import struct
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import short_list

# Each storage's element: NumPy's name for it, and its size in bytes.
STORAGES = {
    "FloatStorage": ("float32", 4),
    "HalfStorage": ("float16", 2),
    "BFloat16Storage": ("bfloat16", 2),
    "DoubleStorage": ("float64", 8),
    "LongStorage": ("int64", 8),
    "IntStorage": ("int32", 4),
    "ShortStorage": ("int16", 2),
    "CharStorage": ("int8", 1),
    "ByteStorage": ("uint8", 1),
    "BoolStorage": ("bool", 1),
}
OLD_MAGIC = 0x1950A86A20F9469CFC6C
MAX_PICKLE = 2**23  # bytes; a tensor takes about 150
LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member: the lengths of its name and extra field
COUNT = struct.Struct("<q")  # before each storage in the old layout
ONLY_A_STATE_DICT = "save the model's state_dict() alone"


class Storage(NamedTuple):
    key: str
    dtype: str
    itemsize: int
    length: int


class View(NamedTuple):
    """A tensor, as PyTorch describes it. The offset and the strides count elements."""

    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def span(self) -> int:
        """The number of the storage's elements from the view's first to its last."""
        steps = zip(self.shape, self.strides, strict=True)
        return sum((size - 1) * stride for size, stride in steps) + 1 if all(self.shape) else 0


class StoredTensor(NamedTuple):
    """A view, and the place in the file where its storage begins."""

    path: Path
    start: int
    view: View

    def read(self) -> np.ndarray:
        (_, dtype, itemsize, _), offset, shape, strides = self.view
        with self.path.open("rb") as file:
            file.seek(self.start + offset * itemsize)
            values = np.frombuffer(file.read(self.view.span * itemsize), dtype)
        return np.ndarray(
            shape, dtype, values.view("u1"), 0, [x * itemsize for x in strides]
        ).copy()


class TensorUnpickler(pickle._Unpickler):
    """An unpickler of tensors and plain containers.

    It builds on the Python one, as a damaged file can make the one in C take all the memory.
    """

    # A bytearray is allocated before it is read, and an extension code may bypass find_class.
    dispatch = {  # noqa: RUF012
        code: load
        for code, load in pickle._Unpickler.dispatch.items()
        if code not in pickle.BYTEARRAY8 + pickle.EXT1 + pickle.EXT2 + pickle.EXT4
    }

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="utf-8")
        self.file = file
        self.storages: dict[str, Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        """Return what stands for a name. Functions are new each time, as a pickle can edit them."""
        if module == "torch" and name in STORAGES:
            return name
        if (module, name) == ("collections", "OrderedDict"):
            return lambda items=(): OrderedDict(items)
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *arguments: _checked_view(*arguments)
        if module == "torch._utils" and name.removesuffix("_with_state") == "_rebuild_parameter":
            return lambda tensor, *_: tensor
        if self.proto < 4 and not self.file.read(1):  # type: ignore[attr-defined]
            raise EOFError  # the name itself may be cut short; later protocols give its length
        raise InputError(
            f"holds more than tensors ({f'{module}.{name}'[:80]}), and loading that could run its "
            f"code; {ONLY_A_STATE_DICT}"
        )

    def persistent_load(self, identity: Any) -> Storage:
        """Note a storage: its class, its key, its device, and its number of elements."""
        kind, storage, key, _, length, *part_of_another = identity
        if kind != "storage" or not isinstance(key, str) or any(part_of_another) or length < 0:
            raise ValueError("this is no storage")
        return self.storages.setdefault(
            key, Storage(key, *STORAGES[storage], operator.index(length))
        )


def stored_tensors(path: Path) -> dict[str, StoredTensor]:
    """Return the file's tensors by name, without reading their values."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(4) == b"PK\x03\x04"
            content, starts = (_read_zip if is_zip else _read_old)(file)
        if any(start + x.length * x.itemsize > path.stat().st_size for x, start in starts.items()):
            raise ValueError("a storage is cut short")
        named: Any = content if isinstance(content, dict) else {type(content).__name__: None}
        items = named.items()
        if others := [key for key, x in items if not (isinstance(key, str) and type(x) is View)]:
            names = (key if isinstance(key, str) else type(key).__name__ for key in others)
            raise InputError(
                f"holds more than tensors by name ({short_list(names, 4)}); {ONLY_A_STATE_DICT}"
            )
        return {name: StoredTensor(path, starts[view.storage], view) for name, view in items}
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except Exception as error:  # a pickle that is cut short can raise nearly anything
        raise InputError(f"{path}: truncated, or not a PyTorch file of tensors") from error


def _read_zip(file: BinaryIO) -> tuple[Any, dict[Storage, int]]:
    """Return what an archive's pickle holds, and where each storage begins."""
    with zipfile.ZipFile(file) as archive:
        members = {x.filename.partition("/")[2]: x for x in archive.infolist()}
        pickled, order = members["data.pkl"], members.get("byteorder")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
            raise InputError("has been compressed; load it and save it again with PyTorch")
        if order and archive.read(order) != b"little":
            raise InputError("is from a big-endian machine; save it again with PyTorch")
        with archive.open(pickled) as member:
            unpickler = TensorUnpickler(io.BytesIO(member.read(MAX_PICKLE)))
    content, starts = unpickler.load(), {}
    for storage in unpickler.storages.values():
        entry = members[f"data/{storage.key}"]
        if entry.file_size < storage.length * storage.itemsize:
            raise ValueError("a storage is cut short")
        file.seek(entry.header_offset)
        starts[storage] = sum(LOCAL_HEADER.unpack(file.read(LOCAL_HEADER.size))) + file.tell()
    return content, starts


def _read_old(file: BinaryIO) -> tuple[Any, dict[Storage, int]]:
    """Read five pickles: a mark, a version, the machine, the content, and the storages' order."""
    file.seek(0)
    unpickler = TensorUnpickler(head := io.BytesIO(file.read(MAX_PICKLE)))
    if unpickler.load() != OLD_MAGIC:
        raise ValueError("this is another pickle")
    _, _, content, keys = (unpickler.load() for _ in range(4))
    starts, place = {}, head.tell()
    for storage in map(unpickler.storages.__getitem__, keys):
        file.seek(place)
        if COUNT.unpack(file.read(COUNT.size))[0] != storage.length:
            raise ValueError("a storage has another length")
        starts[storage] = file.tell()
        place = file.tell() + storage.length * storage.itemsize
    return content, starts


def _checked_view(
    storage: Any,
    offset: Any,
    shape: Any,
    strides: Any,
    requires_grad: Any = False,
    hooks: Any = None,
    flags: Any = None,
) -> View:
    """Take the arguments of PyTorch's ``_rebuild_tensor_v2``, and check that the view fits."""
    shape, strides = (tuple(map(operator.index, x)) for x in (shape, strides))
    view = View(storage, operator.index(offset), shape, strides)
    in_range = len(shape) <= 32 and all(0 <= x < 2**48 for x in (offset, *shape, *strides))
    if type(storage) is not Storage or flags or not in_range or math.prod(shape) >= 2**40:
        raise ValueError("this is no plain tensor")
    if view.span and offset + view.span > storage.length:
        raise ValueError("a tensor lies outside its storage")
    return view
