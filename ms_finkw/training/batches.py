"""What the batches of every task have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ms_finkw.encoders.embedder import TOKENS_PER_BATCH
from ms_finkw.models.config import DRAWS
from ms_finkw.progress import track
from ms_finkw.runtime.batching import batches_by_length, pad
from ms_finkw.training.records import Record


def draws_for(lengths: Iterable[int], randoms: Sequence[np.random.Generator]) -> np.ndarray:
    """[B, L]: each token's draw for dropout."""
    return pad([r.integers(DRAWS, size=n) for r, n in zip(randoms, lengths, strict=True)])[0]


def inference_batches(
    examples: Sequence[Record], length: Callable[[Record], int], device: str
) -> Iterator[list[Record]]:
    batches = batches_by_length(list(map(length, examples)), TOKENS_PER_BATCH[device])
    return ([examples[index] for index in batch] for batch in track(batches, "evaluating"))
