"""Reading sentences whose causes and effects are marked, with offsets or without."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import short_list
from ms_finkw.inputs.files import lines_of, read_text
from ms_finkw.inputs.records import json_rows
from ms_finkw.text.sentences import sentence_spans

ROLES = ("cause_noun", "cause_predicate", "trigger", "effect_noun", "effect_predicate")
BEAM_WIDTH = 20

LABELS = (
    "原因中的核心名词",
    "原因中的谓语或状态",
    "中心词",
    "结果中的核心名词",
    "结果中的谓语或状态",
)
# In the cause-effect paper's data, a colon is sometimes missing, or comes after the words.
FIELD = re.compile(rf"({'|'.join(('文本', *LABELS))})\s*[:：]?\s*(.*)")
MAX_TEXT, MAX_SPANS = 2000, 50  # of a record without offsets


class Span(NamedTuple):
    start: int
    end: int
    role: str

    @property
    def side(self) -> str:
        """The role's first part: cause, trigger or effect."""
        return self.role.partition("_")[0]

    def moved(self, characters: int) -> "Span":
        """Return the span shifted to the right by this many characters."""
        return Span(self.start + characters, self.end + characters, self.role)

    def gap(self, other: "Span") -> int:
        """Return the number of characters between two spans, which is negative if they overlap."""
        return max(self.start, other.start) - min(self.end, other.end)


def place_spans(text: str, named: Sequence[tuple[str, str]]) -> list[Span]:
    """Find offsets for (role, words) pairs, so that the spans lie closest together in ``text``.

    This is a beam search that places the rarest words first. A span that can only overlap another
    is left out.
    """
    choices = [
        [Span(n, n + len(words), role) for n in range(len(text)) if text.startswith(words, n)]
        for role, words in named
    ]
    beam: list[tuple[int, list[Span]]] = [(0, [])]
    for spans in sorted(choices, key=len):
        longer = [
            (
                cost + sum(_gap_weight(span, other) * span.gap(other) for other in placed),
                [*placed, span],
            )
            for cost, placed in beam
            for span in spans
            if all(span.gap(other) >= 0 for other in placed)
        ]
        beam = sorted(longer)[:BEAM_WIDTH] or beam
    return sorted(beam[0][1])


def _gap_weight(a: Span, b: Span) -> int:
    """Return the weight of the gap between two spans in the cost of a placement.

    A noun keeps closest to its predicate, and a cause meets its effect only at the trigger.
    """
    return 3 if a.side == b.side else 2 if "trigger" in (a.side, b.side) else 1


class MarkedSentence(NamedTuple):
    text: str
    spans: list[Span]  # sorted, and without overlaps


def read_marked(paths: Sequence[Path]) -> tuple[list[MarkedSentence], Counter[str]]:
    """Return each distinct text with all its records' spans, and counts of what is left out."""
    texts: dict[str, list[Span]] = {}
    counts = Counter[str]()
    for path in paths:
        content = read_text(path)
        is_json = content.lstrip().startswith(("{", "["))
        with error_context(path):
            records = list(_from_json(content) if is_json else _from_fields(content, counts))
            if not records:
                raise InputError("expected JSON Lines, or records that begin with 文本:")
        counts["records"] += len(records)
        counts["records without a text"] += sum(not text.strip() for text, _ in records)
        if is_json:  # its texts may be documents, which share sentences
            records = [
                sentence for record in records for sentence in _marked_sentences(record, counts)
            ]
        for text, spans in (record for record in records if record.text):
            kept = texts.setdefault(text, [])
            for span in sorted(set(spans) - set(kept)):
                if all(span.gap(other) >= 0 for other in kept):
                    kept.append(span)
                else:
                    counts["spans that overlap another"] += 1
    if not any(texts.values()):
        raise InputError(f"{short_list(paths)}: no span is marked, so there is nothing to learn")
    return [MarkedSentence(text, sorted(spans)) for text, spans in texts.items()], +counts


def _marked_sentences(record: MarkedSentence, counts: Counter[str]) -> Iterator[MarkedSentence]:
    """Split a record into sentences, and count the spans that cross a sentence boundary."""
    spans = sorted(record.spans)
    counts["spans that are in no one sentence"] += len(spans)
    for start, end in sentence_spans(record.text):
        first, stop = (bisect.bisect_left(spans, n, key=lambda x: x.start) for n in (start, end))
        inside = [span.moved(-start) for span in spans[first:stop] if span.end <= end]
        counts["spans that are in no one sentence"] -= len(inside)
        yield MarkedSentence(record.text[start:end], inside)


def _from_fields(content: str, counts: Counter[str]) -> Iterator[MarkedSentence]:
    """Parse the cause-effect paper's format, whose fields give words but no offsets."""
    records: list[tuple[int, str, list[tuple[str, str]]]] = []
    for number, line in enumerate(map(str.strip, lines_of(content)), 1):
        field = FIELD.fullmatch(line)
        if field and field[1] == "文本":
            records.append((number, field[2], []))
        elif field and records:
            records[-1][2].append((ROLES[LABELS.index(field[1])], field[2].rstrip(":：")))
        elif field or (records and line and not line.startswith("#")):
            raise InputError(
                f"line {number}: a record is 文本:, then {short_list(LABELS)}, each on one line"
            )
    for number, text, fields in records:
        named = [
            (role, words)
            for role, field in fields
            for words in ([field] if field and field in text else field.split())
        ]
        if len(text) > MAX_TEXT or len(named) > MAX_SPANS:
            raise InputError(
                f"line {number}: a record without offsets may have {MAX_TEXT:,} characters and "
                f"{MAX_SPANS} spans"
            )
        present = [(role, words) for role, words in named if words in text]
        spans = place_spans(text, present)
        counts["spans that are not in their text"] += len(named) - len(present)
        counts["spans that overlap another"] += len(present) - len(spans)
        yield MarkedSentence(text, spans)


def _from_json(content: str) -> Iterator[MarkedSentence]:
    """Yield a marked sentence for each JSON record, which must have "text" and "spans"."""
    for number, record in enumerate(json_rows(content), 1):
        with error_context(f"record {number}"):
            match record:
                case {"text": str(text), "spans": list(spans)}:
                    yield MarkedSentence(text, [_span(text, span) for span in spans])
                case _:
                    raise InputError('expected {"text": "…", "spans": […]}')


def _span(text: str, given: Any) -> Span:
    """Check one JSON span against its text, and return it as a ``Span``."""
    match given:
        case {"start": int() | float() as a, "end": int() | float() as b, "role": str(role)} if (
            a % 1 == b % 1 == 0
        ):
            start, end = int(a), int(b)
            if role.lower() not in ROLES:
                raise InputError(f"the role {role!r} is not one of {short_list(ROLES)}")
            if not 0 <= start < end <= len(text):
                raise InputError(f"{start} to {end} is no span of {len(text)} characters")
            if given.get("text", text[start:end]) != text[start:end]:
                raise InputError(
                    f"{start} to {end} is {text[start:end]!r}, not {given['text']!r}; offsets "
                    "count characters from 0, and the end is left out"
                )
            return Span(start, end, role.lower())
    raise InputError('a span is {"role": "…", "start": 0, "end": 4}')
