"""Documents as examples for either kind of scorer, and examples as batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ms_finkw.errors import InputError
from ms_finkw.finetuning.pairs import draw_pairs
from ms_finkw.inputs.keyworded import Keyworded
from ms_finkw.keywords.head_training import labelled_windows
from ms_finkw.keywords.pair_scorer import PairMaker
from ms_finkw.runtime.batching import pad
from ms_finkw.text.folding import fold
from ms_finkw.text.whole_words import occurrences
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import draws_for
from ms_finkw.training.recipe import check_length

MAX_LENGTHS = {"pair": 128, "one-pass": 512}


@dataclass(frozen=True)
class Design:
    """What scorer is to be made."""

    kind: str = "pair"
    pairs: str = "hard"
    max_length: int | None = None
    layers: int | None = None  # keep only so many of the encoder's

    def __post_init__(self) -> None:
        if self.kind not in MAX_LENGTHS or self.pairs not in ("hard", "paper"):
            raise InputError("the kind must be pair or one-pass, and the pairs hard or paper")
        check_length(self.length)

    @property
    def length(self) -> int:
        return self.max_length or MAX_LENGTHS[self.kind]


class Example(NamedTuple):
    """One pass of the encoder, with a label and a weight for each logit that it gives."""

    ids: np.ndarray
    segments: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    spans: tuple[np.ndarray, ...] = ()  # for the one-pass scorer: first, last, features


def examples_of(
    document: Keyworded, design: Design, tokenizer: WordPiece, seed: int
) -> Iterator[Example]:
    if design.kind == "one-pass":
        for window, labels, weights in labelled_windows(document, tokenizer, design.length):
            ids, spans = (
                np.array(window.ids, np.int32),
                (window.first, window.last, window.features),
            )
            yield Example(ids, np.zeros(len(ids), np.int8), labels, weights, spans)
        return
    maker, text = PairMaker(document.text, tokenizer, design.length), fold(document.text)
    for word, is_keyword in draw_pairs(document, design.pairs, seed):
        if pair := maker(word, occurrences(word, text)):
            yield Example(*pair, np.array([is_keyword], np.float32), np.ones(1, np.float32))


def inputs_of(examples: Sequence[Example]) -> list[np.ndarray]:
    """Ids, segments and mask; then the spans, counted through the rows of the padded batch."""
    ids, mask = pad([example.ids for example in examples])
    inputs = [ids, pad([example.segments for example in examples])[0], mask]
    if examples[0].spans:
        first, last, features = map(np.concatenate, zip(*(e.spans for e in examples), strict=True))
        rows = np.repeat(np.arange(len(examples)), [len(example.labels) for example in examples])
        shift = (rows * ids.shape[1]).astype(np.int32)
        inputs += [first + shift, last + shift, features]
    return inputs


def targets_of(examples: Sequence[Example]) -> list[np.ndarray]:
    labels, weights = zip(*((e.labels, e.weights) for e in examples), strict=True)
    return [np.concatenate(labels), np.concatenate(weights)]


def collate(
    examples: Sequence[Example], randoms: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    """Labels, weights, each token's draw for dropout, and the inputs."""
    draws = draws_for((len(example.ids) for example in examples), randoms)
    return [*targets_of(examples), draws, *inputs_of(examples)]
