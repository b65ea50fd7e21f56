"""Cause-effect pairs, ranked by the number of sentences that state them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ms_finkw.common.outputs import CAUSE_FILES, as_csv, write_files
from ms_finkw.common.progress import log
from ms_finkw.report.templates import environment_for
from ms_finkw.tasks.causes.extractor import CauseExtractor, PredictedSpan, relation_events
from ms_finkw.tasks.causes.marked import ROLES, Span
from ms_finkw.text.dictionary import is_term
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import sentence_spans
from ms_finkw.text.whole_words import WordFinder

COLUMNS = ["cause", "effect", "count", "confidence", "triggers", "examples"]
EXAMPLES = 3
CONTEXT = 100  # characters shown around a statement, and the farthest that a cause is carried over

MAX_CAUSE_LENGTH = 8  # characters: nobody searches for more

TABLE, PAGE = CAUSE_FILES

MOST_PAIRS = 2000  # a browser is slow with many more


class Statement(NamedTuple):
    """A sentence's claim that one event causes another."""

    sentence: str
    cause: list[Span]
    trigger: list[Span]  # one or none
    effect: list[Span]
    confidence: float  # of its least certain span

    def words(self, spans: Iterable[Span]) -> str:
        """Return the text of these spans, joined."""
        return "".join(self.sentence[start:end] for start, end, _ in spans)

    @property
    def spans(self) -> list[Span]:
        """The cause, trigger and effect spans, in the order of the sentence."""
        return sorted(self.cause + self.trigger + self.effect)

    def shortened(self) -> "Statement":
        """Return a copy whose sentence is cut to ``CONTEXT`` characters around the spans."""
        start, end = max(self.spans[0].start - CONTEXT, 0), self.spans[-1].end + CONTEXT
        opening = "…" if start > 0 else ""
        closing = "…" if end < len(self.sentence) else ""
        cause, trigger, effect = (
            [span.moved(len(opening) - start) for span in spans]
            for spans in (self.cause, self.trigger, self.effect)
        )
        text = opening + self.sentence[start:end] + closing
        return Statement(text, cause, trigger, effect, self.confidence)


class CauseEffectPair(NamedTuple):
    cause: str
    effect: str
    statements: list[Statement]  # one for each distinct sentence, the most confident first


def distinct_sentences(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text[a:b] for text in texts for a, b in sentence_spans(text)))


def statements_in(
    sentences: Iterable[str], extractor: CauseExtractor, effects: Sequence[str] = ()
) -> Iterator[Statement]:
    """Yield the sentences' statements. Given ``effects``, an effect must hold one such word."""
    wanted = WordFinder(effects).is_in if effects else bool
    sentences = list(filter(wanted, sentences))
    for sentence, found in zip(sentences, extractor.spans(sentences), strict=True):
        yield from (x for x in statements_of(sentence, found) if wanted(x.words(x.effect)))


def statements_of(sentence: str, found: Sequence[PredictedSpan]) -> Iterator[Statement]:
    """Yield a statement for each cause and effect of each relation in one sentence.

    A relation without a cause takes that of the one just before it: 加息导致……，进而拖累股市.
    """
    relations, sure = defaultdict[int, list[Span]](list), {x.span: x.confidence for x in found}
    for span, number, _ in found:
        relations[number].append(span)
    earlier: list[list[Span]] = []
    for spans in relations.values():
        trigger = [x for x in spans if x.side == "trigger"]
        causes = list(relation_events(spans, "cause"))
        near = [cause for cause in earlier if cause[-1].gap(spans[0]) < CONTEXT]
        for cause, effect in itertools.product(causes or near, relation_events(spans, "effect")):
            confidence = min(sure[span] for span in cause + trigger + effect)
            yield Statement(sentence, cause, trigger, effect, confidence).shortened()
        earlier = causes or earlier


def ranked_pairs(statements: Iterable[Statement]) -> list[CauseEffectPair]:
    """Group statements into pairs, ranked by their number of sentences and then by confidence."""
    groups = defaultdict[tuple[str, str], dict[str, Statement]](dict)
    for x in sorted(statements, key=lambda statement: -statement.confidence):
        groups[fold(x.words(x.cause)), fold(x.words(x.effect))].setdefault(x.sentence, x)
    ranked = sorted((list(group.values()) for group in groups.values()), key=len, reverse=True)
    return [CauseEffectPair(x[0].words(x[0].cause), x[0].words(x[0].effect), x) for x in ranked]


def as_table(pairs: Iterable[CauseEffectPair]) -> pd.DataFrame:
    """Return a row for each pair, with its count, confidence, triggers and example sentences."""
    rows = (
        (
            *(cause, effect, len(said), said[0].confidence),
            "、".join(dict.fromkeys(x.words(x.trigger) for x in said if x.trigger)),
            "\n".join(x.sentence for x in said[:EXAMPLES]),
        )
        for cause, effect, said in pairs
    )
    return pd.DataFrame(rows, columns=COLUMNS)


def causes_of_seeds(
    seeds: Sequence[str], texts: Iterable[str], extractor: CauseExtractor
) -> Counter[str]:
    """Count, for each folded noun, the sentences that name it as a cause of a seed keyword.

    To save time, only sentences with a word that the tagger often saw as a trigger are read.
    """
    triggers = WordFinder(
        word for word, count in extractor.triggers.items() if count > 1 < len(word)
    )
    sentences = filter(triggers.is_in, distinct_sentences(texts))
    said = {
        (fold(statement.words([span])), statement.sentence)
        for statement in statements_in(sentences, extractor, seeds)
        for span in statement.cause
        if span.role == "cause_noun"
    }
    causes = Counter(
        noun for noun, _ in sorted(said) if is_term(noun) and len(noun) <= MAX_CAUSE_LENGTH
    )
    log.info("the text names %d causes of the seeds", len(causes))
    return causes


def write_pairs(
    texts: Iterable[str],
    extractor: CauseExtractor,
    effects: Sequence[str],
    out: Path,
    language: str,
) -> pd.DataFrame:
    """Find the texts' cause-effect pairs, write them as CSV and HTML, and return the table."""
    sentences = distinct_sentences(texts)
    pairs = ranked_pairs(statements_in(sentences, extractor, effects))
    table = as_table(pairs)
    page = render_pairs(pairs, len(sentences), effects, language)
    write_files(out, {TABLE: as_csv(table), PAGE: page})
    log.info("wrote %d pairs to %s and %s", len(pairs), out / TABLE, out / PAGE)
    return table


def render_pairs(
    pairs: Sequence[CauseEffectPair], sentences: int, effects: Sequence[str], language: str
) -> str:
    """Return the HTML page that lists the top pairs."""
    return (
        environment_for(language, __package__)
        .get_template("causes.html.jinja")
        .render(
            pairs=pairs[:MOST_PAIRS],
            total=len(pairs),
            sentences=sentences,
            effects=effects,
            roles=ROLES,
            examples=EXAMPLES,
            pieces=_pieces,
        )
    )


def _pieces(statement: Statement) -> Iterator[tuple[str, str]]:
    """Yield the whole sentence in pieces, each with its role or with an empty string."""
    done = 0
    for start, end, role in statement.spans:
        yield statement.sentence[done:start], ""
        yield statement.sentence[start:end], role
        done = end
    yield statement.sentence[done:], ""
