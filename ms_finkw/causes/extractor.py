"""A trained tagger, on texts of any length."""

import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ms_finkw.cache import remembered
from ms_finkw.causes.network import MASK, PER_TOKEN, TRANSITIONS, build_head, crf, grammar_of
from ms_finkw.causes.passages import Passage, passages_of
from ms_finkw.causes.relations import relations_of
from ms_finkw.causes.tags import in_characters, runs_of
from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.saved import notes_on
from ms_finkw.encoders.compiled import TextEncoder
from ms_finkw.encoders.embedder import TOKENS_PER_BATCH
from ms_finkw.inputs.placement import Span
from ms_finkw.progress import track
from ms_finkw.runtime.batching import batches_by_length, pad
from ms_finkw.text.sentences import sentences_of

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph

KIND = "causes"
SENTENCES_AT_ONCE = 1024  # which are then cached, so that a stopped run loses little


class Found(NamedTuple):
    span: Span
    relation: int  # which the spans of one relation share, from 0 in each text
    confidence: float  # the CRF's probability of exactly this span in this role

    def moved(self, characters: int, relations: int) -> "Found":
        return Found(self.span.moved(characters), self.relation + relations, self.confidence)

    def as_record(self, text: str) -> dict[str, Any]:
        start, end, role = self.span
        place = {"text": text[start:end], "start": start, "end": end}
        return {"relation": self.relation, "role": role, **place, "confidence": self.confidence}


class Extractor:
    def __init__(self, folder: str | Path, device: str = "auto") -> None:
        about = notes_on(folder, KIND, "finkw causes train", "max_length", "triggers")
        self.checkpoint = Checkpoint(folder)
        self.length, self.triggers = int(about["max_length"]), dict(about["triggers"])
        self._encoder = TextEncoder(self.checkpoint, -1, device)

    def spans(self, texts: Sequence[str]) -> list[list[Found]]:
        """Each text's, in order. No relation reaches across passages."""
        places = [(n, *place) for n, text in enumerate(texts) for place in sentences_of(text)]
        found: list[list[Found]] = [[] for _ in texts]
        relations = [0] * len(texts)
        for first in track(range(0, len(places), SENTENCES_AT_ONCE), "extracting"):
            some = places[first : first + SENTENCES_AT_ONCE]
            tagged = self._remembered([texts[n][start:end] for n, start, end in some])
            for (n, start, _), spans in zip(some, tagged, strict=True):
                found[n] += (span.moved(start, relations[n]) for span in spans)
                relations[n] += len({span.relation for span in spans})
        return found

    def _remembered(self, sentences: Sequence[str]) -> Iterator[list[Found]]:
        def compute(new: list[int]) -> Iterator[bytes]:
            return (json.dumps(x).encode() for x in self._tag([sentences[n] for n in new]))

        for entry in remembered([KIND, self.checkpoint.digest], sentences, compute):
            yield [Found(Span(*span), *rest) for span, *rest in json.loads(entry)]

    def _tag(self, sentences: Sequence[str]) -> Iterator[list[Found]]:
        passages = [
            (n, passage)
            for n, sentence in enumerate(sentences)
            for passage in passages_of(sentence, self.checkpoint.tokenizer, self.length)
        ]
        confidences: list[dict[Span, float]] = [{} for _ in passages]
        budget = TOKENS_PER_BATCH[self._encoder.device]
        for batch in batches_by_length([len(passage.ids) for _, passage in passages], budget):
            for row, span, confidence in self._decode([passages[index][1] for index in batch]):
                confidences[batch[row]][span] = round(confidence, 4)
        found: list[list[Found]] = [[] for _ in sentences]
        relations = [itertools.count() for _ in sentences]
        for (n, _), sure in zip(passages, confidences, strict=True):
            for spans in relations_of(list(sure), sentences[n]):
                number = next(relations[n])
                found[n] += (Found(span, number, sure[span]) for span in spans)
        return map(sorted, found)

    def _decode(self, passages: Sequence[Passage]) -> Iterator[tuple[int, Span, float]]:
        from ms_finkw.models.crf import ANY

        (viterbi, surprise), (head, transitions) = crf(), self._head
        ids, mask = pad([passage.ids for passage in passages])
        states = self._encoder.graph(ids, np.zeros_like(ids), mask)
        emissions = head(states.reshape(ids.size, -1), mask, *grammar_of(passages))
        # [CLS] and [SEP] are the O that the CRF has around a sequence.
        emissions, mask = emissions[:, 1:-1], mask[:, 2:]
        paths = viterbi(emissions, transitions, mask)
        runs = [(row, run) for row, path in enumerate(paths) for run in runs_of(path)]
        if not runs:
            return
        rows = [row for row, _ in runs]
        labels = np.full_like(paths[rows], ANY)
        for alone, (row, (start, end, _)) in zip(labels, runs, strict=True):
            alone[start:end] = paths[row, start:end]
        probabilities = np.exp(-surprise(emissions[rows], transitions, mask[rows], labels))
        for (row, run), probability in zip(runs, probabilities.tolist(), strict=True):
            yield row, in_characters(run, passages[row].offsets), probability

    @functools.cached_property
    def _head(self) -> tuple["Graph", np.ndarray]:
        from ms_finkw.models.heads import WithoutDropout
        from ms_finkw.runtime.graph import Graph, set_weights, shapes_of

        width = self._encoder.width
        has_grammar = self.checkpoint.shape_of("cause_head.grammar.embeddings.words") is not None
        head = build_head(width, has_grammar)
        shapes = {f"cause_head.{name}": x for name, x in shapes_of(head).items()}
        weights = self.checkpoint.head(shapes)
        set_weights(head, ((name.partition(".")[2], x) for name, x in weights.items()))
        inputs = ((None, width), "float32"), MASK, PER_TOKEN, PER_TOKEN
        return Graph(WithoutDropout(head), *inputs), weights[TRANSITIONS]
