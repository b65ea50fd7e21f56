"""What the text says causes what, ranked by how often it says so."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ms_finkw.causes.extractor import Extractor, Found
from ms_finkw.causes.relations import events_of
from ms_finkw.inputs.placement import Span
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import sentences_of
from ms_finkw.text.whole_words import Finder

COLUMNS = ["cause", "effect", "count", "confidence", "triggers", "examples"]
EXAMPLES = 3
REACH = 100  # characters


class Statement(NamedTuple):
    """One sentence's word that one event causes another."""

    sentence: str
    cause: list[Span]
    trigger: list[Span]  # one or none
    effect: list[Span]
    confidence: float  # of its least certain span

    def words(self, spans: Iterable[Span]) -> str:
        return "".join(self.sentence[start:end] for start, end, _ in spans)

    @property
    def spans(self) -> list[Span]:
        return sorted(self.cause + self.trigger + self.effect)

    def shortened(self) -> "Statement":
        """With no more of the sentence than lies within ``REACH`` of the spans."""
        start, end = max(self.spans[0].start - REACH, 0), self.spans[-1].end + REACH
        opening, closing = "…" * (start > 0), "…" * (end < len(self.sentence))
        cause, trigger, effect = (
            [span.moved(len(opening) - start) for span in spans]
            for spans in (self.cause, self.trigger, self.effect)
        )
        text = opening + self.sentence[start:end] + closing
        return Statement(text, cause, trigger, effect, self.confidence)


class Pair(NamedTuple):
    cause: str
    effect: str
    statements: list[Statement]  # one for each distinct sentence, the surest first


def distinct_sentences(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text[a:b] for text in texts for a, b in sentences_of(text)))


def statements_in(
    sentences: Iterable[str], extractor: Extractor, effects: Sequence[str] = ()
) -> Iterator[Statement]:
    """With ``effects``, only those whose effect has one of these words."""
    wanted = Finder(effects).is_in if effects else bool
    sentences = list(filter(wanted, sentences))
    for sentence, found in zip(sentences, extractor.spans(sentences), strict=True):
        yield from (x for x in statements_of(sentence, found) if wanted(x.words(x.effect)))


def statements_of(sentence: str, found: Sequence[Found]) -> Iterator[Statement]:
    """A relation without a cause has that of the one just before it: 加息导致……，进而拖累股市."""
    relations, sure = defaultdict[int, list[Span]](list), {x.span: x.confidence for x in found}
    for span, number, _ in found:
        relations[number].append(span)
    earlier: list[list[Span]] = []
    for spans in relations.values():
        trigger, causes = [x for x in spans if x.side == "trigger"], list(events_of(spans, "cause"))
        near = [cause for cause in earlier if cause[-1].gap(spans[0]) < REACH]
        for cause, effect in itertools.product(causes or near, events_of(spans, "effect")):
            confidence = min(sure[span] for span in cause + trigger + effect)
            yield Statement(sentence, cause, trigger, effect, confidence).shortened()
        earlier = causes or earlier


def ranked_pairs(statements: Iterable[Statement]) -> list[Pair]:
    """By the number of sentences, and then by the surest of them."""
    groups = defaultdict[tuple[str, str], dict[str, Statement]](dict)
    for x in sorted(statements, key=lambda statement: -statement.confidence):
        groups[fold(x.words(x.cause)), fold(x.words(x.effect))].setdefault(x.sentence, x)
    ranked = sorted((list(group.values()) for group in groups.values()), key=len, reverse=True)
    return [Pair(x[0].words(x[0].cause), x[0].words(x[0].effect), x) for x in ranked]


def as_table(pairs: Iterable[Pair]) -> pd.DataFrame:
    rows = (
        (
            *(cause, effect, len(said), said[0].confidence),
            "、".join(dict.fromkeys(x.words(x.trigger) for x in said if x.trigger)),
            "\n".join(x.sentence for x in said[:EXAMPLES]),
        )
        for cause, effect, said in pairs
    )
    return pd.DataFrame(rows, columns=COLUMNS)
