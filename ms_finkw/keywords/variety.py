"""Keeping a list from saying one thing many times."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# Whitened cosines. A word within another is mostly a wider term, as 利润 is to 净利润.
AS_ABBREVIATION = 0.4
AS_PART = 0.72
NEGATIONS = "非不无反负逆未"


def near_duplicates(words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """For words that come best first, the index of the one that each folds into, or its own.

    One must be the other shortened, as 股价 and 股票价格 are, and mean much the same.
    Vectors alone would merge 加息 and 降息.
    """
    cosines, heads = vectors @ vectors.T, np.arange(len(words))
    for index, word in enumerate(words):
        for other in np.flatnonzero(cosines[index, :index] > AS_ABBREVIATION).tolist():
            if heads[other] == other and _is_same(word, words[other], cosines[index, other]):
                heads[index] = other
                break
    return heads


def crowding(seeds: pd.Series, scores: pd.Series) -> pd.Series:
    """The root of the number of better words from the same seed."""
    return (scores.groupby(seeds).rank(method="first", ascending=False) - 1) ** 0.5


def _is_same(word: str, other: str, cosine: float) -> bool:
    short, long = sorted((word, other), key=len)
    if any(long.count(sign) != short.count(sign) for sign in NEGATIONS):
        return False
    if short in long:
        return cosine > AS_PART
    rest = iter(long)
    return all(character in rest for character in short)
