"""How well spans were found, in percent."""

from collections.abc import Sequence
from typing import Any

from ms_finkw.causes.tags import tags_of
from ms_finkw.finetuning.scores import percentages
from ms_finkw.inputs.causal import Marked
from ms_finkw.inputs.placement import ROLES, Span


def span_scores(truth: Sequence[Marked], found: Sequence[Sequence[Span]]) -> dict[str, Any]:
    """A span is right if its role, start and end are. A character is right if its tag is."""
    wanted = {(n, span) for n, marked in enumerate(truth) for span in marked.spans}
    called = {(n, span) for n, spans in enumerate(found) for span in spans}

    def exact(*roles: str) -> dict[str, float]:
        groups = wanted & called, called, wanted
        return percentages(*(sum(span.role in roles for _, span in group) for group in groups))

    right = outside = characters = 0
    for (text, spans), guesses in zip(truth, found, strict=True):
        offsets = [(n, n + 1) for n in range(len(text))]
        tags = tags_of(spans, offsets)
        right += int((tags == tags_of(guesses, offsets)).sum())
        outside += int((tags == 0).sum())
        characters += len(text)
    return {
        "accuracy": 100 * right / characters,
        "accuracy_of_tagging_nothing": 100 * outside / characters,
        "spans": {**{role: exact(role) for role in ROLES}, "all": exact(*ROLES)},
    }
