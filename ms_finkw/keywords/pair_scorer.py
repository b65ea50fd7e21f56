"""The paper's scorer: one pass of ``[CLS] text [SEP] keyword [SEP]`` for each keyword."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.common.progress import track
from ms_finkw.keywords.terms import Passage
from ms_finkw.runtime.batching import TOKEN_INPUTS, TOKENS_PER_BATCH, batches_by_length, pad
from ms_finkw.runtime.device import Hardware
from ms_finkw.text.wordpiece import WordPiece

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph

PAIRS_AT_ONCE = 256


class TextKeywordPair(NamedTuple):
    ids: np.ndarray
    segments: np.ndarray  # 0 for the text and 1 for the keyword


class PairMaker:
    """A builder of one text's pairs. It shortens the text around the keyword, never the keyword."""

    def __init__(self, text: str, tokenizer: WordPiece, max_length: int) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length
        self.ids, offsets = tokenizer(text)
        self.ends = np.array([end for _, end in offsets])

    def __call__(self, keyword: str, starts: Sequence[int]) -> TextKeywordPair | None:
        """Return the pair for a keyword found at ``starts``, or None if no text fits beside it."""
        ids = self.tokenizer(keyword).ids
        room = self.max_length - len(ids) - 3
        if room < 1:
            return None
        text = self.tokenizer.framed(self._shortened(starts, len(ids), room))
        return TextKeywordPair(
            np.array([*text, *ids, self.tokenizer.sep], np.int32),
            np.repeat(np.array([0, 1], np.int8), [len(text), len(ids) + 1]),
        )

    def _shortened(self, starts: Sequence[int], width: int, room: int) -> list[int]:
        """Return the tokens nearest to the keyword's uses, with an [UNK] for each omitted part.

        Each use brings a fixed amount of context, so the pair's very length shows how often the
        text uses the keyword. From pairs that always fill the room, BERT is slow to learn that.
        """
        if len(self.ids) <= room or not starts:
            return self.ids[:room]
        firsts = np.searchsorted(self.ends, starts, "right")
        uses = min(len(firsts), max(room // (width + 4), 1))  # each with a little context
        firsts = firsts[np.linspace(0, len(firsts) - 1, uses).astype(int), None]
        places = np.unique(np.clip(firsts + np.arange(-room, room), 0, len(self.ids) - 1))
        distances = np.abs(places - firsts - (width - 1) / 2).min(axis=0)
        count = min(room - uses - 1, uses * (width + self.max_length // 6))
        kept = np.sort(places[np.argsort(distances, kind="stable")[: max(count, 0)]])
        gaps = np.flatnonzero(np.diff(kept, prepend=-1, append=len(self.ids)) > 1)
        return list(
            np.insert(np.array([self.ids[n] for n in kept], int), gaps, self.tokenizer.unknown)
        )


class PairScorer:
    """A BERT classifier that scores each (text, keyword) pair in a pass of its own."""

    def __init__(
        self, checkpoint: Checkpoint, about: dict[str, str], max_length: int, hardware: Hardware
    ) -> None:
        self.checkpoint, self.about, self.max_length = checkpoint, about, max_length
        self.head = checkpoint.head_weights(pair_head_shapes(checkpoint.config.hidden_size))
        self.hardware = hardware.for_width(checkpoint.config.hidden_size)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.checkpoint.digest, self.max_length, self.hardware.precision

    def describe(self) -> dict[str, Any]:
        return self.about

    def score(self, passages: Sequence[Passage]) -> list[np.ndarray]:
        def make(passage: Passage) -> Iterator[TextKeywordPair | None]:
            maker = PairMaker(passage.text, self.checkpoint.tokenizer, self.max_length)
            starts = ([start for start, _ in term.spans] for term in passage.terms)
            return map(maker, (passage.spelling(term) for term in passage.terms), starts)

        ends = np.cumsum([len(passage.terms) for passage in passages], dtype=int)
        pairs = itertools.chain.from_iterable(map(make, passages))
        return np.split(self.probabilities(pairs, ends[-1] if passages else 0), ends)[:-1]

    def probabilities(self, pairs: Iterable[TextKeywordPair | None], count: int) -> np.ndarray:
        """Return the probability of each of ``count`` pairs, read lazily. A None pair gets 0."""
        pairs, scores = iter(pairs), np.zeros(count)
        budget = TOKENS_PER_BATCH[self.hardware.device]
        for start in track(range(0, count, PAIRS_AT_ONCE), "scoring pairs"):
            chunk = enumerate(itertools.islice(pairs, PAIRS_AT_ONCE), start)
            made = [(place, pair) for place, pair in chunk if pair]
            lengths = [len(pair.ids) for _, pair in made]
            for batch in batches_by_length(lengths, budget):
                places, its_pairs = zip(*(made[index] for index in batch), strict=True)
                ids, mask = pad([pair.ids for pair in its_pairs])
                segments, _ = pad([pair.segments for pair in its_pairs])
                scores[list(places)] = expit(self._graph(ids, segments, mask))
        return scores

    @functools.cached_property
    def _graph(self) -> "Graph":
        from ms_finkw.models.encoder import Encoder, set_hardware
        from ms_finkw.models.heads import PairClassifier, WithoutDropout
        from ms_finkw.runtime.graph import Graph, set_weights

        config = self.checkpoint.config
        cell = PairClassifier(Encoder(config))
        encoder = self.checkpoint.weights(config.num_hidden_layers, "encoder.")
        set_weights(cell, itertools.chain(encoder, self.head.items()))
        set_hardware(cell, self.hardware)
        return Graph(WithoutDropout(cell), *TOKEN_INPUTS)


def pair_head_shapes(width: int) -> dict[str, tuple[int, ...]]:
    return {
        "pooler.weight": (width, width),
        "pooler.bias": (width,),
        "classifier.weight": (2, width),
        "classifier.bias": (2,),
    }
