"""Training examples on disk, so that memory does not grow with the data."""

import pickle
import struct
import tempfile
from typing import Generic, TypeVar

from ms_finkw.errors import InputError

Record = TypeVar("Record")
PLACE = struct.Struct("qq")  # a record's offset and size


class Records(Generic[Record]):
    """A list that is first filled and then read, in nameless files that go with the process."""

    def __init__(self) -> None:
        self._data, self._places = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def append(self, record: Record) -> None:
        content = pickle.dumps(record)
        try:
            self._places.write(PLACE.pack(self._data.tell(), len(content)))
            self._data.write(content)
        except OSError as error:
            raise InputError(
                f"cannot keep the examples in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from error
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Record:
        if not 0 <= index < self._count:
            raise IndexError(index)
        self._places.seek(index * PLACE.size)
        offset, size = PLACE.unpack(self._places.read(PLACE.size))
        self._data.seek(offset)
        record: Record = pickle.loads(self._data.read(size))
        return record
