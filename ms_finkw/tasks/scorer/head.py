"""Training the one-pass scorer's head on a frozen encoder."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.common.progress import track
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.keywords.one_pass import (
    FEATURES,
    Window,
    head_inputs,
    head_shapes,
    split_into_windows,
)
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.models.config import DRAWS
from ms_finkw.tasks.scorer.documents import KeywordedDocument
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment
from ms_finkw.text.wordpiece import WordPiece

UNITS = 96
EPOCHS = 7
DROPOUT = 0.3  # of the encoder's states
# An ensemble of small heads is merged into one. It beats a single head of the same total size.
MEMBERS, MEMBER_UNITS = 3, 80
RATE = 1e-3
DECAY = 0.1
WINDOWS_PER_STEP = 8

Head = dict[str, np.ndarray]


class LabelledWindow(NamedTuple):
    window: Window
    labels: np.ndarray
    weights: np.ndarray  # a term's occurrences share a weight of 1


def labelled_windows(
    document: KeywordedDocument, tokenizer: WordPiece, max_tokens: int
) -> Iterator[LabelledWindow]:
    """Split a document into windows, with a label and a weight for each term's occurrence."""
    terms = find_terms(segment(document.text))
    true = set(map(fold, document.keywords))
    labels = np.array([term.key in true for term in terms], np.float32)
    weights = np.array([1 / len(term.spans) for term in terms], np.float32)
    for window in split_into_windows(Passage(document.text, terms), tokenizer, max_tokens):
        yield LabelledWindow(window, labels[window.terms], weights[window.terms])


def train_head(documents: Sequence[KeywordedDocument], encoder: TextEncoder, seed: int = 0) -> Head:
    """Train the head and return its fp16 weights. Each document is encoded only once."""
    from ms_finkw.models.heads import BinaryLoss, SpanHead
    from ms_finkw.training.small_models import SmallTrainer

    tokenizer, length = encoder.tokenizer, encoder.config.max_tokens
    examples = [e for document in documents for e in labelled_windows(document, tokenizer, length)]
    sequences = [example.window.ids for example in examples]
    states = {index: x.astype(np.float16) for index, x in encoder.states(sequences)}

    random = np.random.default_rng(seed)
    width = encoder.config.hidden_size
    masks = (random.random((DRAWS, width), np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)
    head, per_span = SpanHead(width, FEATURES, MEMBER_UNITS), ((None,), "float32")
    trainer = SmallTrainer(head, BinaryLoss(head), DECAY, [per_span, per_span, *head_inputs(width)])

    def collate(batch: np.ndarray) -> list[np.ndarray]:
        """Join the windows at these indices into a batch, with dropout on their states."""
        seen = [states[n] * masks[random.integers(DRAWS, size=len(states[n]))] for n in batch]
        return _join_windows([examples[n] for n in batch], seen)

    def train_member() -> Head:
        """Train one head of the ensemble from new random weights."""
        weights = initial_head(width, random, MEMBER_UNITS)
        batches = [
            order[start : start + WINDOWS_PER_STEP]
            for order in (random.permutation(len(examples)) for _ in range(EPOCHS))
            for start in range(0, len(examples), WINDOWS_PER_STEP)
        ]
        rates = (RATE * (1 - step / len(batches)) for step in itertools.count())
        return trainer.fit(weights, [map(collate, track(batches, "training a head"))], rates)

    merged = average_heads([train_member() for _ in range(MEMBERS)])
    return {name: x.astype(np.float16) for name, x in merged.items()}


def average_heads(heads: Sequence[Head]) -> Head:
    """Merge heads into one that has all their units, and whose logit is the mean of theirs."""

    def side_by_side(name: str, parts: int) -> np.ndarray:
        """Concatenate this weight of all heads, separately for each of its ``parts``."""
        blocks = zip(*(np.split(head[name], parts) for head in heads), strict=True)
        return np.concatenate([rows for block in blocks for rows in block])

    return {
        **{name: side_by_side(name, 5) for name in ("tokens.weight", "tokens.bias")},
        "features.weight": side_by_side("features.weight", 1),
        "out.weight": np.hstack([head["out.weight"] for head in heads]) / len(heads),
        "out.bias": np.mean([head["out.bias"] for head in heads], axis=0),
    }


def initial_head(width: int, random: np.random.Generator, units: int = UNITS) -> Head:
    """Return random weights for a new head."""
    head = {
        name: random.uniform(-1, 1, shape) / np.sqrt(shape[-1])
        for name, shape in head_shapes(width, units).items()
    }
    head["out.bias"][:] = -3  # about one term in 25 is a keyword
    return head


def _join_windows(examples: list[LabelledWindow], states: list[np.ndarray]) -> list[np.ndarray]:
    """Return the inputs of the loss for several windows, joined end to end as if they were one."""
    windows, labels, weights = zip(*examples, strict=True)
    offsets = np.cumsum([0, *map(len, states[:-1])])
    shift = np.repeat(offsets, [len(window.first) for window in windows]).astype(np.int32)
    return [
        np.concatenate(labels),
        np.concatenate(weights),
        np.concatenate(states, dtype=np.float32),
        np.concatenate([window.first for window in windows]) + shift,
        np.concatenate([window.last for window in windows]) + shift,
        np.concatenate([window.features for window in windows]),
    ]
