"""Boilerplate: disclaimers, bylines and reprints, which would make their words look common."""

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.text.stopwords import stop_words
from ms_finkw.text.stream import Stream

RUN = 12  # words, punctuation included
BASE = np.uint64(0x9E3779B97F4A7C15)


def boundness(stream: Stream, counted: np.ndarray) -> np.ndarray:
    """For each word, the share of its uses that have its commonest neighbour, on the worse side.

    It is high for a fragment, and for part of a byline or a menu. Spaces and punctuation are
    passed over, a paragraph's edge is a neighbour, and a stop word is none.
    """
    kept = stream.is_word | np.array([word == "\n" for word in stream.words])
    ids = stream.ids[counted & kept[stream.ids]]
    telling = np.array([word not in stop_words() for word in stream.words])
    most, size = np.zeros(len(kept)), (len(kept), len(kept))
    for words, others in (ids[:-1], ids[1:]), (ids[1:], ids[:-1]):
        pairs = sparse.csr_array((telling[others].astype(np.int32), (words, others)), size).tocoo()
        np.maximum.at(most, pairs.row, pairs.data)
    return (most - 1) / (np.bincount(ids, minlength=len(kept)) + 2)  # so that few uses prove little


def is_first_telling(ids: np.ndarray) -> np.ndarray:
    """False at each place within a run of ``RUN`` words that has come before."""
    runs = max(len(ids) - RUN + 1, 0)
    hashes = np.zeros(runs, np.uint64)
    for offset in range(RUN):
        hashes = hashes * BASE + ids[offset : offset + runs].astype(np.uint64)
    again = pd.Series(hashes).duplicated().to_numpy()
    first = np.ones(len(ids), bool)
    for offset in range(RUN):
        first[offset : offset + runs] &= ~again
    return first
