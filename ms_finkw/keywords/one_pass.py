"""The one-pass scorer: encode a text once, then score all of its terms with a small head."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from ms_finkw.encoders import TextEncoder
from ms_finkw.keywords.spans import FEATURES, MAX_WINDOW, Window, windows_of
from ms_finkw.keywords.terms import Passage
from ms_finkw.runtime.batching import Signature

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


class OnePassScorer:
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
        """A term's probability comes from the mean logit of its occurrences."""
        owners, windows = [], []
        for index, passage in enumerate(passages):
            for window in windows_of(passage, self.encoder.tokenizer, self.max_length):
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
    spans = ((None,), "int32")
    return [((None, width), "float32"), spans, spans, ((None, FEATURES), "float32")]


def head_shapes(width: int, units: int) -> dict[str, tuple[int, ...]]:
    return {
        "tokens.weight": (5 * units, width),
        "tokens.bias": (5 * units,),
        "features.weight": (units, FEATURES),
        "out.weight": (1, units),
        "out.bias": (1,),
    }
