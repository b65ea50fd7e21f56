"""Finding the offsets of spans that were recorded only as text."""

from collections.abc import Sequence
from typing import NamedTuple

ROLES = ("cause_noun", "cause_predicate", "trigger", "effect_noun", "effect_predicate")
BEAM = 20


class Span(NamedTuple):
    start: int
    end: int
    role: str

    @property
    def side(self) -> str:
        """cause, trigger or effect."""
        return self.role.partition("_")[0]

    def moved(self, characters: int) -> "Span":
        return Span(self.start + characters, self.end + characters, self.role)

    def gap(self, other: "Span") -> int:
        """The characters between the two, which is negative where they overlap."""
        return max(self.start, other.start) - min(self.end, other.end)


def place(text: str, named: Sequence[tuple[str, str]]) -> list[Span]:
    """Each role and its words, which are in ``text``, where they lie closest together.

    The search is a beam that places the rarest first. A span with no free place is left out.
    """
    choices = [
        [Span(n, n + len(words), role) for n in range(len(text)) if text.startswith(words, n)]
        for role, words in named
    ]
    beam: list[tuple[int, list[Span]]] = [(0, [])]
    for spans in sorted(choices, key=len):
        longer = [
            (cost + sum(_pull(span, other) * span.gap(other) for other in placed), [*placed, span])
            for cost, placed in beam
            for span in spans
            if all(span.gap(other) >= 0 for other in placed)
        ]
        beam = sorted(longer)[:BEAM] or beam
    return sorted(beam[0][1])


def _pull(a: Span, b: Span) -> int:
    """A noun keeps closest to its predicate, and a cause meets its effect only at the trigger."""
    return 3 if a.side == b.side else 2 if "trigger" in (a.side, b.side) else 1
