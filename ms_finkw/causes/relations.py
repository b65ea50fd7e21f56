"""Which of a sentence's spans belong together, and the events that they name."""

import re
from collections.abc import Iterator, Sequence

from ms_finkw.inputs.placement import Span

BETWEEN_CLAUSES = re.compile("[，；,;]")


def relations_of(spans: Sequence[Span], text: str) -> list[list[Span]]:
    """Each trigger with its spans, for ``spans`` in order. Without a trigger they are one relation.

    A span goes to a trigger in its own clause, if there is one. Else, or among those, a cause
    goes to the next and an effect to the last. A relation needs two of its three sides.
    """
    triggers = [span for span in spans if span.side == "trigger"]
    relations: dict[Span | None, list[Span]] = {}
    for span in spans:
        its = min(triggers, key=lambda trigger: _remoteness(span, trigger, text), default=None)
        relations.setdefault(its, []).append(span)
    return [found for found in relations.values() if len({span.side for span in found}) > 1]


def _remoteness(span: Span, trigger: Span, text: str) -> tuple[bool, bool, int]:
    first, second = sorted([span, trigger])
    apart = BETWEEN_CLAUSES.search(text, first.end, second.start) is not None
    backwards = span != trigger and (span == first) != (span.side == "cause")
    return apart, backwards, span.gap(trigger)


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
