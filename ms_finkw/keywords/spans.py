"""A passage's terms as spans of tokens, in windows that fit the encoder."""

import math
from typing import NamedTuple

import numpy as np

from ms_finkw.keywords.terms import Passage, Term
from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.wordpiece import WordPiece

FEATURES = 13
MAX_WINDOW = 512
MARGIN = 32  # tokens of context that a span keeps on its left, where a text needs several windows


class Window(NamedTuple):
    """One pass of the encoder. The arrays have a row for each occurrence of a term in it."""

    ids: list[int]  # with [CLS] and [SEP]
    terms: np.ndarray  # the index of the term in its passage
    first: np.ndarray
    last: np.ndarray
    features: np.ndarray


def windows_of(passage: Passage, tokenizer: WordPiece, max_tokens: int) -> list[Window]:
    """A long text is read in overlapping windows, never cut. Windows with no term are left out."""
    ids, offsets = tokenizer(passage.text)
    if not ids or not passage.terms:
        return []
    starts, ends = np.array(offsets).T
    terms, left, right = np.array(
        [(index, *span) for index, term in enumerate(passage.terms) for span in term.spans]
    ).T
    first = np.minimum(np.searchsorted(ends, left, "right"), len(ids) - 1)
    last = np.maximum(np.searchsorted(starts, right) - 1, first)
    features = np.array([_features(term, len(passage.text)) for term in passage.terms], np.float32)

    size = min(max_tokens, MAX_WINDOW) - 2
    margin = min(MARGIN, size // 4)
    stride = size - 2 * margin
    begins = np.clip((first - margin) // stride * stride, 0, max(len(ids) - size, 0))
    order = np.argsort(begins, kind="stable")
    windows = []
    for rows in np.split(order, np.flatnonzero(np.diff(begins[order])) + 1):
        begin = begins[rows[0]]
        windows.append(
            Window(
                tokenizer.framed(ids[begin : begin + size]),
                terms[rows],
                (first[rows] - begin + 1).astype(np.int32),
                np.minimum(last[rows] - begin + 1, size).astype(np.int32),
                features[terms[rows]],
            )
        )
    return windows


def _features(term: Term, text_length: int) -> list[float]:
    """Count, position, length and rarity, at about unit scale. Saved heads depend on these.

    Counts and distances are capped near the largest in an abstract, so that a whole report does not
    push the head outside what it has seen.
    """
    start, end = term.spans[0][0], term.spans[-1][1]
    return [
        3 * math.log(min(len(term.spans), 20)),
        3 * (len(term.spans) == 1),
        3 * start / text_length,
        3 * end / text_length,
        math.log1p(min(start, 500)),
        math.log1p(min(text_length - end, 500)),
        3 * (math.log(min(max(text_length, 50), 600)) - 5),
        3 * math.log(len(term.key)),
        3 * (len(term.words) == 1),
        3 * (len(term.words) == 2),
        3 * term.key.isascii(),
        0.6 * math.log1p(dictionary().count(term.key)),
        0.6 * math.log1p(min(map(dictionary().count, term.words))),
    ]
