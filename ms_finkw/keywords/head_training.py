"""Training the one-pass scorer's head on a frozen encoder."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.encoders import TextEncoder
from ms_finkw.inputs.keyworded import Keyworded
from ms_finkw.keywords.one_pass import head_inputs, head_shapes
from ms_finkw.keywords.spans import FEATURES, Window, windows_of
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.progress import track
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment
from ms_finkw.text.wordpiece import WordPiece

UNITS = 96
EPOCHS = 5
RATE = 1e-3
DECAY = 0.1
WINDOWS_PER_STEP = 8


class LabelledWindow(NamedTuple):
    window: Window
    labels: np.ndarray
    weights: np.ndarray  # a term's occurrences share a weight of 1


def labelled_windows(
    document: Keyworded, tokenizer: WordPiece, max_tokens: int
) -> Iterator[LabelledWindow]:
    terms = find_terms(segment(document.text))
    true = set(map(fold, document.keywords))
    labels = np.array([term.key in true for term in terms], np.float32)
    weights = np.array([1 / len(term.spans) for term in terms], np.float32)
    for window in windows_of(Passage(document.text, terms), tokenizer, max_tokens):
        yield LabelledWindow(window, labels[window.terms], weights[window.terms])


def train_head(
    documents: Sequence[Keyworded], encoder: TextEncoder, seed: int = 0
) -> dict[str, np.ndarray]:
    """The head's weights. The encoder reads each document once, and its states are kept in fp16."""
    from ms_finkw.models.heads import BinaryLoss, SpanHead
    from ms_finkw.runtime.graph import Graph, get_weights, set_weights
    from ms_finkw.training.optimizers import AdamW
    from ms_finkw.training.step import SmallStep

    tokenizer, length = encoder.tokenizer, encoder.config.max_tokens
    examples = [e for document in documents for e in labelled_windows(document, tokenizer, length)]
    sequences = [example.window.ids for example in examples]
    states = {index: x.astype(np.float16) for index, x in encoder.states(sequences)}

    random = np.random.default_rng(seed)
    width = encoder.config.hidden_size
    head = SpanHead(width, FEATURES, UNITS)
    set_weights(head, initial_head(width, random).items())
    per_span = ((None,), "float32")
    step = Graph(
        SmallStep(BinaryLoss(head), AdamW(head.trainable_params(), DECAY)),
        *[((), "float32"), per_span, per_span, *head_inputs(width)],
    )
    batches = [
        order[start : start + WINDOWS_PER_STEP]
        for order in (random.permutation(len(examples)) for _ in range(EPOCHS))
        for start in range(0, len(examples), WINDOWS_PER_STEP)
    ]
    for done, batch in enumerate(track(batches, "training the head")):
        rate = np.array(RATE * (1 - done / len(batches)), np.float32)
        step(rate, *_joined([examples[i] for i in batch], [states[i] for i in batch]))
    return get_weights(head)


def initial_head(width: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    head = {
        name: random.uniform(-1, 1, shape) / np.sqrt(shape[-1])
        for name, shape in head_shapes(width, UNITS).items()
    }
    head["out.bias"][:] = -3  # about one term in 25 is a keyword
    return head


def _joined(examples: list[LabelledWindow], states: list[np.ndarray]) -> list[np.ndarray]:
    """Several windows end to end, as if they were one."""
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
