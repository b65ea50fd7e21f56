"""What the text says causes what, ranked by how often it says so."""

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
    relations = defaultdict[int, dict[Span, float]](dict)
    for span, number, confidence in found:
        relations[number][span] = confidence
    for sure in relations.values():
        trigger = [span for span in sure if span.side == "trigger"]
        for cause in events_of(list(sure), "cause"):
            for effect in events_of(list(sure), "effect"):
                confidence = min(sure[span] for span in cause + trigger + effect)
                yield Statement(sentence, cause, trigger, effect, confidence)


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
