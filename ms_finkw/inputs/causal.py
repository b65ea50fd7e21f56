"""Sentences with their causes and effects marked."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ms_finkw.errors import InputError, naming
from ms_finkw.inputs.files import lines_of, read_text
from ms_finkw.inputs.placement import ROLES, Span, place
from ms_finkw.inputs.records import json_values
from ms_finkw.progress import listed
from ms_finkw.text.sentences import sentences_of

LABELS = (
    "原因中的核心名词",
    "原因中的谓语或状态",
    "中心词",
    "结果中的核心名词",
    "结果中的谓语或状态",
)
# In the paper's set, a colon is now and then missing, or comes after the words.
FIELD = re.compile(rf"({'|'.join(('文本', *LABELS))})\s*[:：]?\s*(.*)")
MAX_TEXT, MAX_SPANS = 2000, 50  # of a record without offsets


class Marked(NamedTuple):
    text: str
    spans: list[Span]  # in order, and apart


def read_marked(paths: Sequence[Path]) -> tuple[list[Marked], Counter[str]]:
    """Each distinct text with the spans of all its records, and counts of what was left out."""
    texts: dict[str, list[Span]] = {}
    counts = Counter[str]()
    for path in paths:
        content = read_text(path)
        is_json = content.lstrip().startswith(("{", "["))
        with naming(path):
            records = list(_from_json(content) if is_json else _from_fields(content, counts))
            if not records:
                raise InputError("expected JSON Lines, or records that begin with 文本:")
        counts["records"] += len(records)
        counts["records without a text"] += sum(not text.strip() for text, _ in records)
        if is_json:  # whose texts may be documents, which share sentences
            records = [sentence for record in records for sentence in _sentences(record, counts)]
        for text, spans in (record for record in records if record.text):
            kept = texts.setdefault(text, [])
            for span in sorted(set(spans) - set(kept)):
                if all(span.gap(other) >= 0 for other in kept):
                    kept.append(span)
                else:
                    counts["spans that overlap another"] += 1
    if not any(texts.values()):
        raise InputError(f"{listed(paths)}: no span is marked, so there is nothing to learn")
    return [Marked(text, sorted(spans)) for text, spans in texts.items()], +counts


def _sentences(record: Marked, counts: Counter[str]) -> Iterator[Marked]:
    spans = sorted(record.spans)
    counts["spans that are in no one sentence"] += len(spans)
    for start, end in sentences_of(record.text):
        first, stop = (bisect.bisect_left(spans, n, key=lambda x: x.start) for n in (start, end))
        inside = [span.moved(-start) for span in spans[first:stop] if span.end <= end]
        counts["spans that are in no one sentence"] -= len(inside)
        yield Marked(record.text[start:end], inside)


def _from_fields(content: str, counts: Counter[str]) -> Iterator[Marked]:
    records: list[tuple[int, str, list[tuple[str, str]]]] = []
    for number, line in enumerate(map(str.strip, lines_of(content)), 1):
        field = FIELD.fullmatch(line)
        if field and field[1] == "文本":
            records.append((number, field[2], []))
        elif field and records:
            records[-1][2].append((ROLES[LABELS.index(field[1])], field[2].rstrip(":：")))
        elif field or (records and line and not line.startswith("#")):
            raise InputError(
                f"line {number}: a record is 文本:, then {listed(LABELS)}, each on one line"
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
        spans = place(text, present)
        counts["spans that are not in their text"] += len(named) - len(present)
        counts["spans that overlap another"] += len(present) - len(spans)
        yield Marked(text, spans)


def _from_json(content: str) -> Iterator[Marked]:
    for number, record in enumerate(json_values(content), 1):
        with naming(f"record {number}"):
            match record:
                case {"text": str(text), "spans": list(spans)}:
                    yield Marked(text, [_span(text, span) for span in spans])
                case _:
                    raise InputError('expected {"text": "…", "spans": […]}')


def _span(text: str, given: Any) -> Span:
    match given:
        case {"start": int() | float() as a, "end": int() | float() as b, "role": str(role)} if (
            a % 1 == b % 1 == 0
        ):
            start, end = int(a), int(b)
            if role.lower() not in ROLES:
                raise InputError(f"the role {role!r} is not one of {listed(ROLES)}")
            if not 0 <= start < end <= len(text):
                raise InputError(f"{start} to {end} is no span of {len(text)} characters")
            if given.get("text", text[start:end]) != text[start:end]:
                raise InputError(
                    f"{start} to {end} is {text[start:end]!r}, not {given['text']!r}; offsets "
                    "count characters from 0, and the end is left out"
                )
            return Span(start, end, role.lower())
    raise InputError('a span is {"role": "…", "start": 0, "end": 4}')
