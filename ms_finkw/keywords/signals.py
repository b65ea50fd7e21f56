"""The arithmetic of ranking keywords, as pure functions on arrays."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ms_finkw.text.segmenter import cut

SAME_THEME = 0.12  # the least mean similarity between the seeds of two groups that are joined
MAX_THEMES = 40
AS_VARIANT = 0.45  # the least whitened cosine of two forms of one term
EMPTY_ENDINGS = "们s券格"  # plurals, and what turns 债 and 价 into words
NEGATIONS = "非不无反负逆未"


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def cosine_similarity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the cosine of each row vector with each column vector: [N, D], [M, D] -> [N, M]."""
    return np.clip(normalize(rows) @ normalize(columns).T, -1, 1)


def whitening(vectors: np.ndarray) -> np.ndarray:
    """Return the affine map [D + 1, D] that centres the vectors and damps their main directions.

    Raw BERT vectors all point much the same way. Each direction is divided by the root of its
    variance plus the mean variance, which keeps a small sample from blowing up noise.
    """
    mean = vectors.mean(axis=0, dtype=float)
    variances, directions = np.linalg.eigh((vectors - mean).T @ (vectors - mean) / len(vectors))
    matrix = directions / np.sqrt(np.maximum(variances, 0) + variances.mean() + 1e-12)
    return np.vstack([matrix, -mean @ matrix]).astype(np.float32)


def whiten(vectors: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Apply a map from ``whitening``, and return unit vectors."""
    return normalize(vectors @ affine[:-1] + affine[-1])


def standard_scores(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return z-scores by the columns of ``reference``, damped beyond 2 so that none rules a sum."""
    scores = (values - reference.mean(axis=0)) / (reference.std(axis=0) + 1e-6)
    return np.asarray(2 * np.arcsinh(scores / 2))


def group_by_theme(vectors: np.ndarray) -> np.ndarray:
    """Cluster the seeds by the mean product of their vectors, and return each one's group."""
    if len(vectors) < 2:
        return np.zeros(len(vectors), int)
    from scipy.cluster import hierarchy

    distances = (1 - vectors @ vectors.T)[np.triu(np.ones((len(vectors),) * 2, bool), 1)]
    tree = hierarchy.linkage(np.maximum(distances, 0), "average")
    count = min((tree[:, 2] > 1 - SAME_THEME).sum() + 1, MAX_THEMES)
    return np.asarray(hierarchy.fcluster(tree, count, "maxclust") - 1)


def better_in_family(families: pd.Series, scores: pd.Series) -> pd.Series:
    """Count the better terms in each term's family. A term without a family has none."""
    return scores.groupby(families).rank(method="first", ascending=False).fillna(1) - 1


def near_duplicates(words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """For words that come best first, return the index of the one that each is a variant of.

    A word that is no variant gets its own index. Vectors alone would merge 加息 and 降息, so one
    word must also be a short form of the other.
    """
    heads = np.arange(len(words))
    for index, word in enumerate(words):
        for other in np.flatnonzero(vectors[:index] @ vectors[index] > AS_VARIANT).tolist():
            if heads[other] == other and is_short_form(*sorted((word, words[other]), key=len)):
                heads[index] = other
                break
    return heads


def is_short_form(short: str, long: str) -> bool:
    """Return whether ``short`` is only a shorter way to write ``long``.

    An abbreviation drops two characters or more, and keeps one of each word, as 股价 does of
    股票价格. A word inside another is a different term (总经理, 副总经理), unless the rest is an
    ending that adds no meaning (公司债, 公司债券).
    """
    if short in long:
        return short == long[:-1] and long[-1] in EMPTY_ENDINGS
    if len(long) - len(short) < 2 or any(long.count(x) != short.count(x) for x in NEGATIONS):
        return False

    rest, parts = iter(long), (part for word in cut(long) for part in re.findall("..?", word))
    return all(x in rest for x in short) and all(set(part) & set(short) for part in parts)
