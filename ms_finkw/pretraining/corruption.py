"""T5's span corruption, and FinT5's masked triples."""

from typing import NamedTuple

import numpy as np

from ms_finkw.generating.network import Example
from ms_finkw.inputs.triples import Triple
from ms_finkw.text.t5_tokenizer import T5Tokenizer

RATE, MEAN_SPAN = 0.15, 3


class Fact(NamedTuple):
    ids: np.ndarray  # head, relation, tail: sentence
    elements: list[tuple[int, int]]  # the start and end of the first three
    sentence: int  # its start


def fact_of(triple: Triple, tokenizer: T5Tokenizer, length: int) -> Fact | None:
    """None where the triple leaves no room for its sentence."""
    ids, elements = list[int](), []
    for element, mark in zip(triple[:3], ",,:", strict=True):
        elements.append((len(ids), len(ids) + len(pieces := tokenizer.ids(element))))
        ids += pieces + tokenizer.ids(mark)[-1:]
    sentence = tokenizer.ids(triple.sentence)[: max(length - 1 - len(ids), 0)]
    if len(sentence) < 2 or any(start == end for start, end in elements):
        return None
    return Fact(np.array(ids + sentence, np.int32), elements, len(ids))


def corrupted(ids: np.ndarray, tokenizer: T5Tokenizer, random: np.random.Generator) -> Example:
    return _hiding(ids, hidden_spans(len(ids), random), tokenizer)


def with_triple_masked(fact: Fact, tokenizer: T5Tokenizer, random: np.random.Generator) -> Example:
    """One element of the triple is hidden whole, and the sentence is corrupted like any text."""
    spans = hidden_spans(len(fact.ids) - fact.sentence, random) + fact.sentence
    return _hiding(fact.ids, np.vstack([fact.elements[random.integers(3)], spans]), tokenizer)


def spans_in(length: int) -> int:
    return max(round(length * RATE / MEAN_SPAN), 1)


def hidden_spans(length: int, random: np.random.Generator) -> np.ndarray:
    """[spans, 2]: starts and ends. No two touch, and every such layout is as likely as any other.

    In T5's own code the last span always ends the text, which a short sentence would feel.
    """
    hidden, count = max(round(length * RATE), 1), spans_in(length)
    ends = np.sort(random.choice(hidden - 1, count - 1, replace=False)) + 1
    before = np.sort(random.choice(length - hidden + 1, count, replace=False))  # tokens kept
    return np.column_stack([before + np.append(0, ends), before + np.append(ends, hidden)])


def _hiding(ids: np.ndarray, spans: np.ndarray, tokenizer: T5Tokenizer) -> Example:
    """A sentinel stands for each span in the source, and opens it in the target."""
    pieces, source, target = np.split(ids, spans.ravel()), [], []
    for kept, span, sentinel in zip(pieces[::2], pieces[1::2], tokenizer.sentinels, strict=False):
        source += [*kept, sentinel]
        target += [sentinel, *span]
    return Example(
        np.array([*source, *pieces[-1], tokenizer.end]), np.array([*target, tokenizer.end])
    )
