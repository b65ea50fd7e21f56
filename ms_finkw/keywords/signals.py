"""The signals that rank keywords, as pure functions on arrays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

RESTART = 0.5
STEPS = 12  # what is left after these is 0.5 ** 12 of the walk

# The whitened cosines above which two words are duplicates. That for a word within another is
# higher, since it is usually a wider term, as 利润 is to 净利润.
AS_ABBREVIATION = 0.4
AS_PART = 0.72
NEGATIONS = "非不无反负逆未"


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def cosine_similarity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the cosine of each pair of vectors: [N, D] and [M, D] -> [N, M]."""
    return np.clip(normalize(rows) @ normalize(columns).T, -1, 1)


def closeness(edges: sparse.csr_array, seeds: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """Return each node's closeness to the seeds in the word graph, as log(p * p / (p + n)).

    p is the node's ``visits`` from the seeds, and n is its ``visits`` from the negative seeds.
    """
    toward = visits(edges, seeds) + 1e-3 / max(edges.shape[0], 1)
    return np.log(toward * toward / (toward + visits(edges, negative)))


def visits(edges: sparse.csr_array, starts: np.ndarray) -> np.ndarray:
    """Return each node's personalised PageRank, for a random walk that restarts at ``starts``.

    Each start is weighted by the square root of its degree, so that neither rare nor common seeds
    dominate.
    """
    degrees, home = np.maximum(edges.sum(axis=1), 1), np.zeros(edges.shape[0])
    home[starts] = np.sqrt(degrees[starts]) / np.sqrt(degrees[starts]).sum()
    shares = home
    for _ in range(STEPS):
        shares = RESTART * home + (1 - RESTART) * (edges @ (shares / degrees))
    return shares


def keyness(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the log ratio of each count to the expected one, smoothed where both are small."""
    return np.log((counts + 1) / (expected + 3))


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Return unit vectors, after subtracting the mean and damping the main directions.

    Raw BERT vectors all point much the same way. Each direction is divided by the root of its
    variance plus the mean variance, which keeps a small sample from blowing up noise.
    """
    centred = vectors - vectors.mean(axis=0, dtype=float)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    scales = np.sqrt(np.maximum(variances, 0) + variances.mean() + 1e-12)
    return normalize(centred @ (directions / scales))


def meaning(cosines: np.ndarray) -> np.ndarray:
    """Return how close each word is in meaning to the seeds, from cosines [words, seeds].

    It is the z-score of the mean cosine with all seeds plus that with the nearest fifth. Scores
    beyond 3 are damped, since the very highest cosines come from sharing a character.
    """
    nearest = -np.sort(-cosines, axis=1)[:, : (cosines.shape[1] + 4) // 5]
    both = cosines.mean(axis=1) + nearest.mean(axis=1)
    return 3 * np.arcsinh((both - both.mean()) / (both.std() + 1e-9) / 3)


def near_duplicates(words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """Return the index of the earlier (better) word that each word duplicates, or its own index.

    One word must be a short form of the other, as 股价 is of 股票价格, and have a similar vector.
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
    """Return, for each word, the square root of the number of better words from the same seed."""
    return (scores.groupby(seeds).rank(method="first", ascending=False) - 1) ** 0.5


def _is_same(word: str, other: str, cosine: float) -> bool:
    """Return whether one word is a short form of the other, with the same negations."""
    short, long = sorted((word, other), key=len)
    if any(long.count(sign) != short.count(sign) for sign in NEGATIONS):
        return False
    if short in long:
        return cosine > AS_PART
    rest = iter(long)
    return all(character in rest for character in short)
