"""Spans as one tag for each token: O outside, and for each role Begin, Inside, End or Single."""

import bisect
from collections.abc import Iterable, Sequence

import numpy as np

from ms_finkw.inputs.placement import ROLES, Span

TAGS = ["O", *(f"{place}-{role}" for role in ROLES for place in "BIES")]
# LEGAL[i, j]: whether tag j may follow tag i.
LEGAL = np.array(
    [
        [b[0] in "IE" and a[2:] == b[2:] if a[0] in "BI" else b[0] in "OBS" for b in TAGS]
        for a in TAGS
    ]
)

Offsets = Sequence[tuple[int, int]]


def tags_of(spans: Iterable[Span], offsets: Offsets) -> np.ndarray:
    """A span takes the tokens that begin within it, unless it reaches beyond all of them."""
    tags, starts = np.zeros(len(offsets), np.int32), [start for start, _ in offsets]
    for start, end, role in spans:
        if start < starts[0] or end > offsets[-1][1]:
            continue
        first, stop = bisect.bisect_left(starts, start), bisect.bisect_left(starts, end)
        places = "S" * (stop - first) if stop - first < 2 else "B" + "I" * (stop - first - 2) + "E"
        tags[first:stop] = [TAGS.index(f"{place}-{role}") for place in places]
    return tags


def runs_of(tags: np.ndarray) -> list[Span]:
    """The spans of a legal path, counted in tokens."""
    names = [TAGS[tag] for tag in tags]
    firsts = (n for n, name in enumerate(names) if name[0] in "BS")
    lasts = (n for n, name in enumerate(names) if name[0] in "ES")
    return [Span(a, b + 1, names[a][2:]) for a, b in zip(firsts, lasts, strict=True)]


def in_characters(run: Span, offsets: Offsets) -> Span:
    return Span(offsets[run.start][0], offsets[run.end - 1][1], run.role)
