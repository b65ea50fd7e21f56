"""Finding causes and effects in texts of any length, with a trained tagger."""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ms_finkw.checkpoints.config import read_model_info
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.cache import cached_map
from ms_finkw.common.progress import track
from ms_finkw.encoders.embedder import ENCODER_CODE, TextEncoder
from ms_finkw.runtime.batching import TOKENS_PER_BATCH, batches_by_length, pad
from ms_finkw.runtime.device import Hardware, choose_hardware
from ms_finkw.tasks.causes.marked import Span
from ms_finkw.tasks.causes.tagging import (
    MASK,
    PER_TOKEN,
    TRANSITIONS,
    TaggerInput,
    batch_parts_of_speech,
    build_head,
    crf_graphs,
    in_characters,
    tagger_inputs,
    tags_to_spans,
)
from ms_finkw.text.sentences import sentence_spans

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


KIND = "causes"
CODE = *ENCODER_CODE, "text", "tasks/causes/extractor.py", "tasks/causes/tagging.py"
SENTENCES_AT_ONCE = 1024  # cached after each such group, so that a stopped run loses little

BETWEEN_CLAUSES = re.compile("[，；,;]")


class PredictedSpan(NamedTuple):
    span: Span
    relation: int  # the number of the span's relation, from 0 in each text
    confidence: float  # the CRF's probability of exactly this span in this role

    def moved(self, characters: int, relations: int) -> "PredictedSpan":
        """Return a copy with its offsets and its relation number increased by these amounts."""
        return self._replace(span=self.span.moved(characters), relation=self.relation + relations)

    def as_record(self, text: str) -> dict[str, Any]:
        """Return the span as a dict for JSON, with its words taken from ``text``."""
        start, end, role = self.span
        place = {"text": text[start:end], "start": start, "end": end}
        return {"relation": self.relation, "role": role, **place, "confidence": self.confidence}


class CauseExtractor:
    """A tagger that ``finkw causes train`` saved in ``folder``."""

    def __init__(self, folder: str | Path, hardware: Hardware | None = None) -> None:
        about = read_model_info(folder, KIND, "finkw causes train", "max_length", "triggers")
        self.checkpoint = load_checkpoint(folder)
        self.length, self.triggers = int(about["max_length"]), dict(about["triggers"])
        self._encoder = TextEncoder(self.checkpoint, -1, hardware or choose_hardware())

    def spans(self, texts: Sequence[str]) -> list[list[PredictedSpan]]:
        """Return the spans of each text, in order. A relation never crosses passages."""
        places = [(n, *place) for n, text in enumerate(texts) for place in sentence_spans(text)]
        found: list[list[PredictedSpan]] = [[] for _ in texts]
        relations = [0] * len(texts)
        for first in track(range(0, len(places), SENTENCES_AT_ONCE), "extracting"):
            some = places[first : first + SENTENCES_AT_ONCE]
            tagged = self._tag_cached([texts[n][start:end] for n, start, end in some])
            for (n, start, _), spans in zip(some, tagged, strict=True):
                found[n] += (span.moved(start, relations[n]) for span in spans)
                relations[n] += len({span.relation for span in spans})
        return found

    def _tag_cached(self, sentences: Sequence[str]) -> Iterator[list[PredictedSpan]]:
        """Yield each sentence's spans, and tag only the sentences that are not in the cache."""

        def compute(new: list[int]) -> Iterator[bytes]:
            """Tag the sentences at the indices ``new``, and yield each result as JSON bytes."""
            return (json.dumps(x).encode() for x in self._tag([sentences[n] for n in new]))

        for entry in cached_map([KIND, *self._encoder.identity], sentences, compute, CODE):
            yield [PredictedSpan(Span(*span), *rest) for span, *rest in json.loads(entry)]

    def _tag(self, sentences: Sequence[str]) -> Iterator[list[PredictedSpan]]:
        """Return each sentence's spans, numbered by their relations."""
        passages = [
            (n, passage)
            for n, sentence in enumerate(sentences)
            for passage in tagger_inputs(sentence, self.checkpoint.tokenizer, self.length)
        ]
        confidences: list[dict[Span, float]] = [{} for _ in passages]
        budget = TOKENS_PER_BATCH[self._encoder.hardware.device]
        for batch in batches_by_length([len(passage.ids) for _, passage in passages], budget):
            for row, span, confidence in self._decode([passages[index][1] for index in batch]):
                confidences[batch[row]][span] = round(confidence, 4)
        found: list[list[PredictedSpan]] = [[] for _ in sentences]
        relations = [itertools.count() for _ in sentences]
        for (n, _), confidence_of in zip(passages, confidences, strict=True):
            for spans in group_into_relations(list(confidence_of), sentences[n]):
                number = next(relations[n])
                found[n] += (PredictedSpan(span, number, confidence_of[span]) for span in spans)
        return map(sorted, found)

    def _decode(self, passages: Sequence[TaggerInput]) -> Iterator[tuple[int, Span, float]]:
        """Yield each span of a batch: its passage's index, the span and its probability."""
        from ms_finkw.models.crf import ANY

        (viterbi, crf_loss), (head, transitions) = crf_graphs(), self._head
        ids, mask = pad([passage.ids for passage in passages])
        states = self._encoder.graph(ids, np.zeros_like(ids), mask)
        emissions = head(states.reshape(ids.size, -1), mask, *batch_parts_of_speech(passages))
        # Drop [CLS] and [SEP], since the CRF itself assumes an O tag before and after a sequence.
        emissions, mask = emissions[:, 1:-1], mask[:, 2:]
        paths = viterbi(emissions, transitions, mask)
        runs = [(row, run) for row, path in enumerate(paths) for run in tags_to_spans(path)]
        if not runs:
            return
        rows = [row for row, _ in runs]
        labels = np.full_like(paths[rows], ANY)
        for alone, (row, (start, end, _)) in zip(labels, runs, strict=True):
            alone[start:end] = paths[row, start:end]
        probabilities = np.exp(-crf_loss(emissions[rows], transitions, mask[rows], labels))
        for (row, run), probability in zip(runs, probabilities.tolist(), strict=True):
            yield row, in_characters(run, passages[row].offsets), probability

    @functools.cached_property
    def _head(self) -> tuple["Graph", np.ndarray]:
        """The compiled head, and the CRF's transition scores."""
        from ms_finkw.models.heads import WithoutDropout
        from ms_finkw.runtime.graph import Graph, set_weights, shapes_of

        width = self._encoder.width
        has_grammar = self.checkpoint.head_shape("cause_head.grammar.embeddings.words") is not None
        head = build_head(width, has_grammar)
        shapes = {f"cause_head.{name}": x for name, x in shapes_of(head).items()}
        weights = self.checkpoint.head_weights(shapes)
        set_weights(head, ((name.partition(".")[2], x) for name, x in weights.items()))
        inputs = ((None, width), "float32"), MASK, PER_TOKEN, PER_TOKEN
        return Graph(WithoutDropout(head), *inputs), weights[TRANSITIONS]


def group_into_relations(spans: Sequence[Span], text: str) -> list[list[Span]]:
    """Group sorted spans by their trigger. Without a trigger, they all form one relation.

    A span prefers a trigger in its own clause. After that, a cause prefers the next trigger and an
    effect the previous one. A relation is kept if it has two of cause, trigger and effect.
    """
    triggers = [span for span in spans if span.side == "trigger"]
    relations: dict[Span | None, list[Span]] = {}
    for span in spans:
        nearest = min(triggers, key=lambda x: _trigger_distance(span, x, text), default=None)
        relations.setdefault(nearest, []).append(span)
    return [found for found in relations.values() if len({span.side for span in found}) > 1]


def _trigger_distance(span: Span, trigger: Span, text: str) -> tuple[bool, bool, int]:
    """Return a key to sort triggers by: in another clause, on the wrong side, and the distance."""
    first, second = sorted([span, trigger])
    apart = BETWEEN_CLAUSES.search(text, first.end, second.start) is not None
    backwards = span != trigger and (span == first) != (span.side == "cause")
    return apart, backwards, span.gap(trigger)


def relation_events(relation: Sequence[Span], side: str) -> Iterator[list[Span]]:
    """Yield the events on one side of a relation: a noun with a predicate, or either alone.

    Each noun is paired with the predicates that follow it. Nouns in a list share them.
    """
    nouns, predicates = list[Span](), list[Span]()
    for span in (span for span in relation if span.side == side):
        if span.role.endswith("noun") and nouns and predicates:
            yield from _pair_up(nouns, predicates)
            nouns, predicates = [], []
        (nouns if span.role.endswith("noun") else predicates).append(span)
    yield from _pair_up(nouns, predicates)


def _pair_up(nouns: Sequence[Span], predicates: Sequence[Span]) -> Iterator[list[Span]]:
    """Yield every noun with every predicate, or each span alone if one kind is missing."""
    if nouns and predicates:
        yield from (sorted([noun, predicate]) for noun in nouns for predicate in predicates)
    else:
        yield from ([span] for span in (*nouns, *predicates))
