"""Embedding a text by pooling its token states, with any encoder."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.pooling import Pooling
from ms_finkw.common.cache import cached_map
from ms_finkw.common.progress import log, track
from ms_finkw.common.settings import as_texts
from ms_finkw.runtime.batching import TOKEN_INPUTS, TOKENS_PER_BATCH, batches_by_length, pad
from ms_finkw.runtime.device import Hardware, choose_hardware, has_kernels
from ms_finkw.text.wordpiece import Tokenizer, WordPiece

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


# The code that computes the vectors. A change to it invalidates those in the cache.
ENCODER_CODE = (
    "checkpoints",
    "encoders/embedder.py",
    "models",
    "runtime",
    "text/folding.py",
    "text/wordpiece.py",
)

POOLS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "max": lambda states: states.max(0),
}


class Embedder(abc.ABC):
    """The base class of encoders. A subclass computes the token states of a padded batch."""

    name: str
    tokenizer: Tokenizer
    width: int
    max_tokens: int
    hardware = Hardware("cpu", "fp32")
    pooling = Pooling()

    @property
    def identity(self) -> tuple[object, ...] | None:
        """All that the states depend on besides the text, for cache keys, or None if unknown."""
        return None

    def embed_once(self, texts: Sequence[str]) -> np.ndarray:
        """Return ``embed(texts)``, and compute only the vectors that are not in the cache."""
        if self.identity is None:
            return self.embed(texts)

        def compute(new: list[int]) -> Iterator[bytes]:
            """Embed the texts at the indices ``new``, and yield each vector as bytes."""
            log.info("embedding %d words with %s", len(new), self.name)
            return map(np.ndarray.tobytes, self.embed([texts[n] for n in new]).astype("<f4"))

        vectors = b"".join(
            cached_map(["vector", *self.identity, self.pooling], texts, compute, ENCODER_CODE)
        )
        return np.frombuffer(vectors, "<f4").reshape(-1, self.width)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Pool each text's token states, by default as their mean: [N, D].

        [CLS] and [SEP] are in the mean, as only then is the paper's Table 3 reproduced. A text too
        long for one pass is read in several, and texts with the same tokens are read once.
        """
        texts = as_texts("texts", texts)
        rows: dict[tuple[int, ...], int] = {}
        order = [rows.setdefault(tuple(self.tokenizer.ids(text)), len(rows)) for text in texts]
        size = self.max_tokens - 2
        windows = [
            (row, self.tokenizer.framed(ids[start : start + size]))
            for ids, row in rows.items()
            for start in range(0, max(len(ids), 1), size)
        ]
        sums = np.zeros((len(rows), self.width), np.float32)
        counts = np.zeros((len(rows), 1), np.float32)
        for index, states in self.states([ids for _, ids in windows], "embedding"):
            sums[windows[index][0]] += POOLS[self.pooling.mode](states) * len(states)
            counts[windows[index][0]] += len(states)
        sums /= np.linalg.norm(sums, axis=1, keepdims=True) if self.pooling.normalizes else counts
        return sums[order]

    def states(
        self, sequences: Sequence[Sequence[int] | np.ndarray], label: str = "encoding"
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each sequence's index and its states [L, D], the longest sequences first."""
        lengths = [len(sequence) for sequence in sequences]
        for batch in track(
            batches_by_length(lengths, TOKENS_PER_BATCH[self.hardware.device]), label
        ):
            ids, mask = pad([sequences[index] for index in batch])
            for index, states in zip(batch, self._run(ids, mask), strict=True):
                yield index, states[: lengths[index]]

    @abc.abstractmethod
    def _run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return the states [B, L, D] for ids and a mask [B, L]."""


class TextEncoder(Embedder):
    """A BERT or NEZHA that gives one layer's states. The layers above it are never loaded."""

    tokenizer: WordPiece

    def __init__(
        self, checkpoint: Checkpoint, layer: float, hardware: Hardware | None = None
    ) -> None:
        self.checkpoint, self.name = checkpoint, checkpoint.name
        self.tokenizer = checkpoint.tokenizer
        self.config = checkpoint.config_to(checkpoint.depth(layer))
        self.width, self.max_tokens = self.config.hidden_size, self.config.max_tokens
        self.hardware = (hardware or choose_hardware(exact=True)).for_width(self.width)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.checkpoint.digest, self.config, self.hardware.precision

    @functools.cached_property
    def graph(self) -> "Graph":
        """The compiled encoder, which takes any batch size and length."""
        from ms_finkw.models.encoder import Encoder, set_hardware
        from ms_finkw.runtime.graph import Graph, set_weights

        plain_cpu = self.hardware.device == "cpu" and not has_kernels(self.hardware)
        quicker = plain_cpu and self.config.gelu == "erf"
        cell = Encoder(dataclasses.replace(self.config, gelu="fit") if quicker else self.config)
        set_weights(cell, self.checkpoint.weights(self.config.num_hidden_layers))
        set_hardware(cell, self.hardware)
        return Graph(cell, *TOKEN_INPUTS)

    def release(self) -> None:
        """Free the weights. The encoder cannot be used afterwards."""
        from ms_finkw.models.encoder import reload_kernels

        self.graph.release()
        reload_kernels(self.graph.cell)

    def _run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return self.graph(ids, np.zeros_like(ids), mask)
