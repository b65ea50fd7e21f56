"""The signals that rank keywords, as pure functions on arrays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

RESTART = 0.5
STEPS = 12  # what is left after these is 0.5 ** 12 of the walk

# Whitened cosines. A word within another is mostly a wider term, as 利润 is to 净利润.
AS_ABBREVIATION = 0.4
AS_PART = 0.72
NEGATIONS = "非不无反负逆未"


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def cosine_similarity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[N, D] and [M, D] -> [N, M]."""
    return np.clip(normalize(rows) @ normalize(columns).T, -1, 1)


def closeness(edges: sparse.csr_array, seeds: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """log(p * p / (p + n)), for the ``visits`` p from the seeds and n from the negative ones."""
    toward = visits(edges, seeds) + 1e-3 / max(edges.shape[0], 1)
    return np.log(toward * toward / (toward + visits(edges, negative)))


def visits(edges: sparse.csr_array, starts: np.ndarray) -> np.ndarray:
    """The share of its time that a random walk, which keeps returning to ``starts``, is at each.

    It returns to each by the root of its degree, so that neither rare nor common seeds rule.
    """
    degrees, home = np.maximum(edges.sum(axis=1), 1), np.zeros(edges.shape[0])
    home[starts] = np.sqrt(degrees[starts]) / np.sqrt(degrees[starts]).sum()
    shares = home
    for _ in range(STEPS):
        shares = RESTART * home + (1 - RESTART) * (edges @ (shares / degrees))
    return shares


def keyness(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The log of how many times commoner than expected each is, shrunk where both are small."""
    return np.log((counts + 1) / (expected + 3))


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors, after taking out their mean and damping their main directions.

    Raw BERT vectors all point much the same way. Each direction is divided by the root of its
    variance plus the mean variance, which keeps a small sample from blowing up noise.
    """
    centred = vectors - vectors.mean(axis=0, dtype=float)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    scales = np.sqrt(np.maximum(variances, 0) + variances.mean() + 1e-12)
    return normalize(centred @ (directions / scales))


def meaning(cosines: np.ndarray) -> np.ndarray:
    """From [words, seeds]: the mean over all the seeds plus that over the nearest fifth.

    It is a z-score, bent beyond 3: the very highest cosines come from sharing a character.
    """
    nearest = -np.sort(-cosines, axis=1)[:, : (cosines.shape[1] + 4) // 5]
    both = cosines.mean(axis=1) + nearest.mean(axis=1)
    return 3 * np.arcsinh((both - both.mean()) / (both.std() + 1e-9) / 3)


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
