"""Which of a sentence's spans belong together, and the events that they name."""

import bisect
from collections.abc import Iterator, Sequence

from ms_finkw.inputs.placement import Span


def relations_of(spans: Sequence[Span]) -> list[list[Span]]:
    """Each trigger with its spans, for ``spans`` in order. Without a trigger they are one relation.

    A cause goes to the next trigger and an effect to the last one before it, or else to the one on
    its other side, as in 受……影响 and 是由于. A relation needs two of its three sides.
    """
    triggers = [span.start for span in spans if span.side == "trigger"]
    relations: list[list[Span]] = [[] for _ in range(len(triggers) or 1)]
    for span in spans:
        following = bisect.bisect_left(triggers, span.start)
        number = max(following - 1, 0) if span.side == "effect" else following
        relations[min(number, len(relations) - 1)].append(span)
    return [found for found in relations if len({span.side for span in found}) > 1]


def events_of(relation: Sequence[Span], side: str) -> Iterator[list[Span]]:
    """A noun with the predicates that follow it, or either alone. A list of nouns shares them."""
    nouns, predicates = list[Span](), list[Span]()
    for span in (span for span in relation if span.side == side):
        if span.role.endswith("noun") and nouns and predicates:
            yield from _joined(nouns, predicates)
            nouns, predicates = [], []
        (nouns if span.role.endswith("noun") else predicates).append(span)
    yield from _joined(nouns, predicates)


def _joined(nouns: Sequence[Span], predicates: Sequence[Span]) -> Iterator[list[Span]]:
    if nouns and predicates:
        yield from (sorted([noun, predicate]) for noun in nouns for predicate in predicates)
    else:
        yield from ([span] for span in (*nouns, *predicates))
