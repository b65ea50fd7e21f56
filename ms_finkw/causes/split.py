"""Which sentences train the tagger, and text without a cause for it to learn from too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ms_finkw.inputs.causal import Marked
from ms_finkw.text.folding import fold
from ms_finkw.text.lots import lot_of
from ms_finkw.text.whole_words import Finder

DEV_SHARE = 1 / 16  # of what is not for the test
SHORTEST = 12  # characters of a negative
CLAUSE = re.compile("[^，；。,;]+")


class Split(NamedTuple):
    train: list[Marked]
    dev: list[Marked]  # to stop early on
    test: list[Marked]


def split(sentences: Sequence[Marked], test_share: float) -> Split:
    parts, held_out = Split([], [], []), test_share + (1 - test_share) * DEV_SHARE
    for sentence in sentences:
        lot = lot_of(sentence.text)
        part = parts.test if lot < test_share else parts.dev if lot < held_out else parts.train
        part.append(sentence)
    return parts


def triggers_of(sentences: Sequence[Marked]) -> Counter[str]:
    return Counter(
        fold(text[start:end])
        for text, spans in sentences
        for start, end, role in spans
        if role == "trigger"
    )


def negatives_of(sentences: Sequence[Marked]) -> Iterator[Marked]:
    """Synthetic sentences that state no cause: the clauses before a relation, and those after it.

    A record often marks only one relation of several, so clauses with a trigger are left out.
    """
    outside = []
    for text, spans in sentences:
        clauses = [clause.span() for clause in CLAUSE.finditer(text)] if spans else []
        before = [end for _, end in clauses if end < spans[0].start]
        after = [start for start, _ in clauses if start > spans[-1].end]
        outside += [text[:end] + "。" for end in before[-1:]] + [text[n:] for n in after[:1]]
    triggers = Finder(word for word, count in triggers_of(sentences).items() if count > 1)
    for text in dict.fromkeys(outside):
        if len(text) >= SHORTEST and not triggers.is_in(text):
            yield Marked(text, [])
