"""The one-pass scorer, which scores all terms of a passage as spans of one encoder pass."""

import functools
import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit

from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.keywords.terms import Passage, Term
from ms_finkw.runtime.batching import Signature
from ms_finkw.text.dictionary import dictionary
from ms_finkw.text.wordpiece import WordPiece

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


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


def split_into_windows(passage: Passage, tokenizer: WordPiece, max_tokens: int) -> list[Window]:
    """Split a passage into overlapping windows that fit the encoder. Skip those with no term."""
    ids, offsets = tokenizer(passage.text)
    if not ids or not passage.terms:
        return []
    starts, ends = np.array(offsets).T
    terms, left, right = np.array(
        [(index, *span) for index, term in enumerate(passage.terms) for span in term.spans]
    ).T
    first = np.minimum(np.searchsorted(ends, left, "right"), len(ids) - 1)
    last = np.maximum(np.searchsorted(starts, right) - 1, first)
    features = np.array(
        [_term_features(term, len(passage.text)) for term in passage.terms], np.float32
    )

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


def _term_features(term: Term, text_length: int) -> list[float]:
    """Return the term's count, position, length and rarity features, at about unit scale.

    Saved heads depend on these exact features.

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


class OnePassScorer:
    """An encoder and a span head, which score all terms of a passage in one pass."""

    def __init__(
        self,
        encoder: TextEncoder,
        head: Mapping[str, np.ndarray],
        about: dict[str, str],
        max_length: int = MAX_WINDOW,
    ) -> None:
        self.encoder, self.head, self.about = encoder, head, about
        self.max_length = min(max_length, encoder.config.max_tokens)

    @property
    def identity(self) -> tuple[object, ...]:
        head = hashlib.sha256(b"".join(self.head[name].tobytes() for name in sorted(self.head)))
        return *self.encoder.identity, head.hexdigest(), self.max_length

    def describe(self) -> dict[str, Any]:
        return self.about

    def score(self, passages: Sequence[Passage]) -> list[np.ndarray]:
        """Return each term's probability, from the mean logit of its occurrences."""
        owners, windows = [], []
        for index, passage in enumerate(passages):
            for window in split_into_windows(passage, self.encoder.tokenizer, self.max_length):
                owners.append(index)
                windows.append(window)
        sums = [np.zeros(len(passage.terms)) for passage in passages]
        for index, states in self.encoder.states([w.ids for w in windows], "scoring importance"):
            np.add.at(
                sums[owners[index]], windows[index].terms, self.logits(states, windows[index])
            )
        return [
            expit(total / [len(term.spans) for term in passage.terms])
            for total, passage in zip(sums, passages, strict=True)
        ]

    def logits(self, states: np.ndarray, window: Window) -> np.ndarray:
        return self._graph(states, window.first, window.last, window.features)

    @functools.cached_property
    def _graph(self) -> "Graph":
        from ms_finkw.models.heads import SpanHead
        from ms_finkw.runtime.graph import Graph, set_weights

        width = self.encoder.config.hidden_size
        cell = SpanHead(width, FEATURES, units=self.head["out.weight"].shape[1])
        set_weights(cell, self.head.items())
        return Graph(cell, *head_inputs(width))


def head_inputs(width: int) -> list[Signature]:
    """Return the shapes and types of the span head's inputs."""
    spans = ((None,), "int32")
    return [((None, width), "float32"), spans, spans, ((None, FEATURES), "float32")]


def head_shapes(width: int, units: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each weight of the span head, by name."""
    return {
        "tokens.weight": (5 * units, width),
        "tokens.bias": (5 * units,),
        "features.weight": (units, FEATURES),
        "out.weight": (1, units),
        "out.bias": (1,),
    }
