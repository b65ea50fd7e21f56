"""What the batches of all tasks share: examples on disk, dropout, and frozen layers."""

import pickle
import struct
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import Item, track
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.models.config import DRAWS
from ms_finkw.runtime.batching import (
    TOKEN_INPUTS,
    TOKENS_PER_BATCH,
    Signature,
    batches_by_length,
    pad,
)
from ms_finkw.runtime.device import Hardware

PLACE = struct.Struct("qq")  # a record's offset and size


class DiskList(Generic[Item]):
    """A list in temporary files that vanish with the process. Append all items, then read."""

    def __init__(self) -> None:
        self._data, self._places = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._count, self._reading = 0, threading.Lock()  # batches are collated in another thread

    def append(self, record: Item) -> None:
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

    def __getitem__(self, index: int) -> Item:
        if not 0 <= index < self._count:
            raise IndexError(index)
        with self._reading:
            self._places.seek(index * PLACE.size)
            offset, size = PLACE.unpack(self._places.read(PLACE.size))
            self._data.seek(offset)
            record: Item = pickle.loads(self._data.read(size))
        return record


def dropout_draws(lengths: Iterable[int], randoms: Sequence[np.random.Generator]) -> np.ndarray:
    """Return a random number for each token, which selects its dropout masks: [B, L]."""
    return pad([r.integers(DRAWS, size=n) for r, n in zip(randoms, lengths, strict=True)])[0]


def inference_batches(
    examples: Sequence[Item], length: Callable[[Item], int], device: str
) -> Iterator[list[Item]]:
    """Yield the examples in batches of similar length, with a progress bar."""
    batches = batches_by_length(list(map(length, examples)), TOKENS_PER_BATCH[device])
    return ([examples[index] for index in batch] for batch in track(batches, "evaluating"))


class FrozenLayers:
    """The output of an encoder's first ``layers``, computed once and kept on disk in fp16.

    ``sequences`` are token ids in one segment. Their states replace the ids as the input.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        layers: int,
        sequences: Iterable[np.ndarray],
        hardware: Hardware,
    ) -> None:
        self._layers, self._width = layers, checkpoint.config.hidden_size
        self._states, self._places = DiskList[np.ndarray](), dict[bytes, int]()
        if layers:
            encoder = TextEncoder(checkpoint, layers, hardware)
            distinct = list({ids.tobytes(): ids for ids in sequences}.values())
            for index, states in encoder.states(distinct, "running the frozen layers"):
                self._places[distinct[index].tobytes()] = len(self._states)
                self._states.append(states.astype(np.float16))
            encoder.release()

    @property
    def signatures(self) -> list[Signature]:
        """The shapes and dtypes of the inputs: hidden states replace ids if layers are frozen."""
        states = ((None, None, self._width), "float32")
        return [states if self._layers else TOKEN_INPUTS[0], *TOKEN_INPUTS[1:]]

    def inputs(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the encoder's inputs: the states (or ids, if none are frozen), segments, mask."""
        ids, mask = pad(sequences)
        if not self._layers:
            return [ids, np.zeros_like(ids), mask]
        states = np.zeros((*ids.shape, self._width), np.float32)
        for row, sequence in enumerate(sequences):
            states[row, : len(sequence)] = self._states[self._places[sequence.tobytes()]]
        return [states, np.zeros_like(ids), mask]
