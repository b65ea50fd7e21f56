"""The examples of a stage's corpora, under one numbering."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np

from ms_finkw.pretraining.origin import Origin, Stored
from ms_finkw.training.learner import Batch


class Mixture:
    """An epoch has each corpus as many times as its weight says."""

    def __init__(self, corpora: Sequence[Stored], weights: Sequence[float], origin: Origin) -> None:
        self._corpora, self._weights, self._origin = corpora, weights, origin
        sizes = (max(round(len(x) * weight), 1) for x, weight in zip(corpora, weights, strict=True))
        self._starts = list(itertools.accumulate(sizes, initial=0))
        self.numbers = range(self._starts[-1])

    def collate(self, numbers: Sequence[int], randoms: Sequence[np.random.Generator]) -> Batch:
        """``randoms`` differ from epoch to epoch, and so does what is hidden."""
        drawn = zip(numbers, randoms, strict=True)
        examples = [self._origin.example(*self.place(n, random), random) for n, random in drawn]
        return self._origin.collate(examples, randoms)

    def place(self, number: int, random: np.random.Generator) -> tuple[Stored, int]:
        """What is left of a weight after its whole copies is drawn anew each time."""
        which = bisect.bisect(self._starts, number) - 1
        corpus = self._corpora[which]
        copy, index = divmod(number - self._starts[which], len(corpus))
        return corpus, index if copy + 1 <= self._weights[which] else int(
            random.integers(len(corpus))
        )
