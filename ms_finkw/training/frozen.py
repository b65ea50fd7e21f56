"""Frozen layers give the same states in every epoch, so they run only once."""

from collections.abc import Iterable, Sequence

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.encoders.compiled import TextEncoder
from ms_finkw.runtime.batching import TOKEN_INPUTS, Signature, pad
from ms_finkw.training.records import Records


class FrozenLayers:
    """An encoder's inputs for any of ``sequences``, which are ids in one segment.

    The states after the first ``layers`` take the place of the ids. They wait on disk in fp16.
    """

    def __init__(
        self, checkpoint: Checkpoint, layers: int, sequences: Iterable[np.ndarray], device: str
    ) -> None:
        self._layers, self._width = layers, checkpoint.config.hidden_size
        self._states, self._places = Records[np.ndarray](), dict[bytes, int]()
        if layers:
            encoder = TextEncoder(checkpoint, layers, device)
            distinct = list({ids.tobytes(): ids for ids in sequences}.values())
            for index, states in encoder.states(distinct, "running the frozen layers"):
                self._places[distinct[index].tobytes()] = len(self._states)
                self._states.append(states.astype(np.float16))
            encoder.graph.release()

    @property
    def signatures(self) -> list[Signature]:
        states = ((None, None, self._width), "float32")
        return [states if self._layers else TOKEN_INPUTS[0], *TOKEN_INPUTS[1:]]

    def inputs(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Tokens, segments and mask."""
        ids, mask = pad(sequences)
        if not self._layers:
            return [ids, np.zeros_like(ids), mask]
        states = np.zeros((*ids.shape, self._width), np.float32)
        for row, sequence in enumerate(sequences):
            states[row, : len(sequence)] = self._states[self._places[sequence.tobytes()]]
        return [states, np.zeros_like(ids), mask]
