"""The vector of a text, whatever computes its states."""

import abc
from collections.abc import Iterator, Sequence

import numpy as np

from ms_finkw.cache import remembered
from ms_finkw.progress import log, track
from ms_finkw.runtime.batching import batches_by_length, pad
from ms_finkw.text.tokenizer import Tokenizer

# A CPU gains nothing from larger batches, and needs more memory for them.
TOKENS_PER_BATCH = {"cpu": 2048, "gpu": 16384, "ascend": 16384}


class Embedder(abc.ABC):
    name: str
    tokenizer: Tokenizer
    width: int
    max_tokens: int

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def identity(self) -> tuple[object, ...] | None:
        """All that its states depend on besides the text, if that is known."""
        return None

    def embed_once(self, texts: Sequence[str]) -> np.ndarray:
        """``embed``, through the cache."""
        if self.identity is None:
            return self.embed(texts)

        def compute(new: list[int]) -> Iterator[bytes]:
            log.info("embedding %d words with %s", len(new), self.name)
            return map(np.ndarray.tobytes, self.embed([texts[n] for n in new]).astype("<f4"))

        vectors = b"".join(remembered(["vector", *self.identity], texts, compute))
        return np.frombuffer(vectors, "<f4").reshape(-1, self.width)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[N, D]: the mean over all of each text's tokens, [CLS] and [SEP] included.

        Those two belong in the mean: the paper's Table 3 comes out only with them. A text too long
        for one pass is read in several, and texts with the same tokens are read once.
        """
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
            sums[windows[index][0]] += states.sum(0)
            counts[windows[index][0]] += len(states)
        sums /= counts
        return sums[order]

    def states(
        self, sequences: Sequence[Sequence[int] | np.ndarray], label: str = "encoding"
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each sequence's index and its states [L, D], in the order of computing."""
        lengths = [len(sequence) for sequence in sequences]
        for batch in track(batches_by_length(lengths, TOKENS_PER_BATCH[self.device]), label):
            ids, mask = pad([sequences[index] for index in batch])
            for index, states in zip(batch, self._run(ids, mask), strict=True):
                yield index, states[: lengths[index]]

    @abc.abstractmethod
    def _run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """[B, L] -> [B, L, D]."""
