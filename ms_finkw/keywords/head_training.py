"""Training the one-pass scorer's head on a frozen encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.encoders import TextEncoder
from ms_finkw.inputs.keyworded import Keyworded
from ms_finkw.keywords.one_pass import head_inputs, head_shapes
from ms_finkw.keywords.spans import FEATURES, Window, windows_of
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.progress import track
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import Segmenter

UNITS = 96
EPOCHS = 5
RATE = 1e-3
DECAY = 0.1
WINDOWS_PER_STEP = 8


class Example(NamedTuple):
    window: Window
    labels: np.ndarray
    weights: np.ndarray  # a term's occurrences share a weight of 1


def examples_of(documents: Sequence[Keyworded], encoder: TextEncoder) -> list[Example]:
    segmenter = Segmenter()
    examples = []
    for text, keywords in documents:
        terms = find_terms(segmenter(text))
        true = {fold(word) for word in keywords}
        labels = np.array([term.key in true for term in terms], np.float32)
        weights = np.array([1 / len(term.spans) for term in terms], np.float32)
        for window in windows_of(
            Passage(text, terms), encoder.tokenizer, encoder.config.max_tokens
        ):
            examples.append(Example(window, labels[window.terms], weights[window.terms]))
    return examples


def train_head(
    documents: Sequence[Keyworded], encoder: TextEncoder, seed: int = 0
) -> dict[str, np.ndarray]:
    """The head's weights. The encoder reads each document once, and its states are kept in fp16."""
    from ms_finkw.models.heads import SpanHead, SpanLoss
    from ms_finkw.runtime.graph import Graph, get_weights, set_weights
    from ms_finkw.training.optimizers import AdamW
    from ms_finkw.training.step import TrainStep

    examples = examples_of(documents, encoder)
    sequences = [example.window.ids for example in examples]
    states = {index: x.astype(np.float16) for index, x in encoder.states(sequences)}

    random = np.random.default_rng(seed)
    width = encoder.config.hidden_size
    head = SpanHead(width, FEATURES, UNITS)
    set_weights(head, initial_head(width, random).items())
    per_span = ((None,), "float32")
    step = Graph(
        TrainStep(SpanLoss(head), AdamW(head.trainable_params(), DECAY)),
        *[((), "float32"), *head_inputs(width), per_span, per_span],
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


def _joined(examples: list[Example], states: list[np.ndarray]) -> list[np.ndarray]:
    """Several windows end to end, as if they were one."""
    windows, labels, weights = zip(*examples, strict=True)
    offsets = np.cumsum([0, *map(len, states[:-1])])
    shift = np.repeat(offsets, [len(window.first) for window in windows]).astype(np.int32)
    return [
        np.concatenate(states, dtype=np.float32),
        np.concatenate([window.first for window in windows]) + shift,
        np.concatenate([window.last for window in windows]) + shift,
        np.concatenate([window.features for window in windows]),
        np.concatenate(labels),
        np.concatenate(weights),
    ]
