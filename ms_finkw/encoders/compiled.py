"""A checkpoint, its tokenizer and a compiled graph: text in, vectors out."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.defaults import LAYER, MODEL
from ms_finkw.progress import track
from ms_finkw.runtime.batching import TOKEN_INPUTS, batches_by_length, pad
from ms_finkw.runtime.device import use_device

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph

# A CPU gains nothing from larger batches, and needs more memory for them.
TOKENS_PER_BATCH = {"cpu": 768, "gpu": 16384, "ascend": 16384}


class TextEncoder:
    """The states of one layer. The layers above it are neither loaded nor computed."""

    def __init__(self, checkpoint: Checkpoint, layer: int, device: str = "auto") -> None:
        self.checkpoint = checkpoint
        self.tokenizer = checkpoint.tokenizer
        self.config = checkpoint.config_to(checkpoint.depth(layer))
        self.device = use_device(device)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[N, D]: the mean over all of each text's tokens, [CLS] and [SEP] included.

        Those two belong in the mean: the paper's Table 3 comes out only with them. A text too long
        for one pass is read in several, and texts with the same tokens are read once.
        """
        rows: dict[tuple[int, ...], int] = {}
        order = [rows.setdefault(tuple(self.tokenizer(text).ids), len(rows)) for text in texts]
        size = self.config.max_tokens - 2
        windows = [
            (row, self.tokenizer.framed(ids[start : start + size]))
            for ids, row in rows.items()
            for start in range(0, max(len(ids), 1), size)
        ]
        sums = np.zeros((len(rows), self.config.hidden_size), np.float32)
        counts = np.zeros((len(rows), 1), np.float32)
        for index, states in self.states([ids for _, ids in windows], "embedding"):
            sums[windows[index][0]] += states.sum(0)
            counts[windows[index][0]] += len(states)
        sums /= counts
        return sums[order]

    def states(
        self, sequences: Sequence[Sequence[int]], label: str = "encoding"
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each sequence's index and its states [L, D], in the order of computing."""
        lengths = [len(sequence) for sequence in sequences]
        for batch in track(batches_by_length(lengths, TOKENS_PER_BATCH[self.device]), label):
            ids, mask = pad([sequences[index] for index in batch])
            for index, states in zip(batch, self.graph(ids, np.zeros_like(ids), mask), strict=True):
                yield index, states[: lengths[index]]

    @functools.cached_property
    def graph(self) -> "Graph":
        """One graph for every batch size and length."""
        from ms_finkw.models.encoder import Encoder
        from ms_finkw.runtime.graph import Graph, set_weights

        cell = Encoder(self.config)
        set_weights(cell, self.checkpoint.weights(self.config.num_hidden_layers))
        return Graph(cell, *TOKEN_INPUTS)


def load_encoder(
    model: str | Path = MODEL, *, layer: int = LAYER, device: str = "auto"
) -> TextEncoder:
    """BERT or NEZHA from a hub name or a folder. Layer -1 is the last, and 0 the embeddings."""
    return TextEncoder(Checkpoint(model), layer, device)
