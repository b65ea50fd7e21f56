"""``finkw causes train``: an encoder and marked sentences in, a tagger and its test scores out."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ms_finkw.checkpoints.checkpoint import model_files
from ms_finkw.checkpoints.family import Files, Shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common import defaults
from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list, track_stream
from ms_finkw.runtime.batching import pad
from ms_finkw.tasks.causes.extractor import KIND, CauseExtractor
from ms_finkw.tasks.causes.marked import ROLES, MarkedSentence, Span, read_marked
from ms_finkw.tasks.causes.settings import TaggerSettings
from ms_finkw.tasks.causes.tagging import (
    TRANSITIONS,
    TaggerInput,
    batch_parts_of_speech,
    build_tagger,
    crf_graphs,
    spans_to_tags,
    tagger_inputs,
    tags_to_spans,
)
from ms_finkw.text.folding import fold
from ms_finkw.text.whole_words import WordFinder
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import FrozenLayers, dropout_draws, inference_batches
from ms_finkw.training.learner import Batch, Learner, Tensors, init_missing_weights
from ms_finkw.training.metrics import Matches, Scores, in_percent
from ms_finkw.training.runner import Runner, Task, TrainingContext, encoder_cost
from ms_finkw.training.settings import TrainingArguments
from ms_finkw.training.splits import split_by_hash

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

DEV_SHARE = 1 / 16  # of the sentences outside the test set
MIN_NEGATIVE_LENGTH = 12  # characters
CLAUSE = re.compile("[^，；。,;]+")


class SentenceSplit(NamedTuple):
    train: list[MarkedSentence]
    dev: list[MarkedSentence]  # to stop early on
    test: list[MarkedSentence]


def split_sentences(sentences: Sequence[MarkedSentence], test_share: float) -> SentenceSplit:
    """Divide the sentences by a hash of their text."""
    shares = test_share, (1 - test_share) * DEV_SHARE
    return SentenceSplit(*split_by_hash(sentences, lambda sentence: sentence.text, shares)[::-1])


def count_triggers(sentences: Sequence[MarkedSentence]) -> Counter[str]:
    """Count how often each folded word is marked as a trigger."""
    return Counter(
        fold(text[start:end])
        for text, spans in sentences
        for start, end, role in spans
        if role == "trigger"
    )


def synthetic_negatives(sentences: Sequence[MarkedSentence]) -> Iterator[MarkedSentence]:
    """Yield synthetic sentences without a cause: the clauses before a relation, and those after.

    A record often marks only one relation of several, so clauses with a trigger are left out.
    """
    outside = []
    for text, spans in sentences:
        clauses = [clause.span() for clause in CLAUSE.finditer(text)] if spans else []
        before = [end for _, end in clauses if end < spans[0].start]
        after = [start for start, _ in clauses if start > spans[-1].end]
        outside += [text[:end] + "。" for end in before[-1:]] + [text[n:] for n in after[:1]]
    triggers = WordFinder(word for word, count in count_triggers(sentences).items() if count > 1)
    for text in dict.fromkeys(outside):
        if len(text) >= MIN_NEGATIVE_LENGTH and not triggers.is_in(text):
            yield MarkedSentence(text, [])


class TaggerExample(NamedTuple):
    passage: TaggerInput
    tags: np.ndarray  # with O for [CLS] and [SEP]


def make_examples(
    sentences: Iterable[MarkedSentence], tokenizer: WordPiece, length: int, counts: Counter[str]
) -> Iterator[TaggerExample]:
    """Yield each passage with its tags. Add the spans that no passage holds whole to ``counts``."""
    for text, spans in sentences:
        lost = len(spans)
        for passage in tagger_inputs(text, tokenizer, length):
            tags = spans_to_tags(spans, passage.offsets)
            lost -= len(tags_to_spans(tags))
            yield TaggerExample(passage, np.pad(tags, 1))
        counts["spans that are in no one passage"] += lost


class TaggerTask(Task[TaggerExample]):
    """Learning to tag causes and effects, with all but the top ``tune`` layers frozen."""

    best_by, grouped, scores_file = "f1", True, "scores.json"

    def __init__(
        self,
        model: str | Path,
        files: Sequence[Path],
        tagger: TaggerSettings,
        arguments: TrainingArguments,
    ) -> None:
        self.sentences, self.counts = read_marked(files)
        self.split = split_sentences(self.sentences, tagger.test_share)
        if not any(spans for _, spans in self.split.train):
            raise InputError(
                f"{short_list(files)}: no marked sentence is left to train on; add more"
            )
        self.checkpoint = load_checkpoint(model)
        layers = self.checkpoint.depth(tagger.layers or defaults.BLEND_LAYER)
        if tagger.tune > layers:
            raise InputError(f"--tune {tagger.tune} is more than the {layers} layers that are used")
        self.config, self.part_of_speech = self.checkpoint.config_to(layers), tagger.part_of_speech
        self.max_length = min(tagger.max_length, self.config.max_tokens)
        self.arguments = replace(arguments, freeze=layers - tagger.tune)
        self.settings = {
            "layers": layers,
            "max_length": self.max_length,
            "part_of_speech": tagger.part_of_speech,
            "test_share": tagger.test_share,
            "weights_sha256": self.checkpoint.identity(layers),
        }
        self.provenance = {"from": str(model), "data": [path.name for path in files]}
        self.network_key = self.config, tagger.part_of_speech

    def data_digest(self) -> str:
        return hash_text(json.dumps(self.sentences))

    def examples(self, context: TrainingContext) -> list[TaggerExample]:
        def tokenized(part: list[MarkedSentence]) -> list[TaggerExample]:
            """Turn the sentences, and negatives made from them, into tagged examples."""
            sentences = track_stream([*part, *synthetic_negatives(part)], "reading")
            return list(
                make_examples(sentences, self.checkpoint.tokenizer, self.max_length, self.counts)
            )

        examples, self._dev = tokenized(self.split.train), tokenized(self.split.dev)
        log.info("%s", "; ".join(f"{what}: {count}" for what, count in self.counts.items()))
        log.info(
            "distinct sentences: %d to train, %d to stop on, %d to test", *map(len, self.split)
        )
        sequences = (example.passage.ids for example in examples + self._dev)
        self._frozen = FrozenLayers(
            self.checkpoint, self.arguments.freeze, sequences, context.hardware
        )
        return examples

    def length(self, example: TaggerExample) -> int:
        return len(example.tags)

    def collate(
        self, examples: Sequence[TaggerExample], randoms: Sequence[np.random.Generator]
    ) -> Batch:
        draws = dropout_draws(map(self.length, examples), randoms)
        return [pad([example.tags for example in examples])[0], draws, *self._inputs(examples)]

    def network(self) -> "Network":
        return build_tagger(
            self.config, self.part_of_speech, self.arguments, self._frozen.signatures
        )

    def initial_weights(self, shapes: Shapes) -> Tensors:
        encoder = dict(self.checkpoint.weights(self.config.num_hidden_layers, "encoder."))
        return init_missing_weights(shapes, encoder, self.arguments.seed, deviation=None)

    def cost(self) -> float:
        return encoder_cost(self.config, self.arguments.freeze)

    def evaluate(self, learner: Learner) -> Scores:
        """Return the mean loss, and the scores of exact spans."""
        if not self._dev:
            return {}
        (viterbi, crf_loss), transitions = crf_graphs(), learner.weights()[TRANSITIONS]
        loss, pairs = 0.0, []
        for batch in inference_batches(self._dev, self.length, learner.device):
            labels, mask = pad([example.tags for example in batch])
            emissions = learner.predict(*self._inputs(batch))
            loss += float(crf_loss(emissions, transitions, mask, labels).sum())
            if np.isfinite(loss):
                paths = viterbi(emissions, transitions, mask)
                found, true = (set(tags_to_spans(np.pad(x, 1).ravel())) for x in (paths, labels))
                pairs.append((found, true))
        return {"loss": loss / len(self._dev), **in_percent(Matches.of_sets(pairs).scores())}

    def export(self, weights: Tensors, provenance: Mapping[str, Any]) -> Files:
        about: dict[str, Any] = {"kind": KIND, "max_length": self.max_length}
        about["triggers"] = count_triggers(self.split.train)
        return model_files(self.config, self.checkpoint.tokenizer, weights, provenance, **about)

    def test(self, runner: Runner, model: Path) -> dict[str, Any]:
        sizes = {name: len(part) for name, part in self.split._asdict().items()}
        scores: dict[str, Any] = {
            "format_version": 1,
            "read": dict(self.counts),
            "sentences": sizes,
        }
        if (test := self.split.test) and runner.context.workers.leads:
            found = CauseExtractor(model, runner.context.hardware).spans([text for text, _ in test])
            scores["test"] = span_scores(test, [[x.span for x in row] for row in found])
        return scores

    def _inputs(self, examples: Sequence[TaggerExample]) -> list[np.ndarray]:
        """Return the network's inputs for a batch: the encoder's, then the parts of speech."""
        passages = [example.passage for example in examples]
        return [*self._frozen.inputs([x.ids for x in passages]), *batch_parts_of_speech(passages)]


def span_scores(truth: Sequence[MarkedSentence], found: Sequence[Sequence[Span]]) -> dict[str, Any]:
    """Return the accuracy of the characters' tags, and the scores of exact spans by role.

    A span is right if its role, start and end are all right.
    """
    wanted = {(n, span) for n, marked in enumerate(truth) for span in marked.spans}
    predicted = {(n, span) for n, spans in enumerate(found) for span in spans}

    def exact(*roles: str) -> dict[str, float]:
        """Return the scores in percent for exactly matching spans of these roles."""
        found, true = ({x for x in spans if x[1].role in roles} for spans in (predicted, wanted))
        return in_percent(Matches.of_sets([(found, true)]).scores())

    right = outside = characters = 0
    for (text, spans), guesses in zip(truth, found, strict=True):
        offsets = [(n, n + 1) for n in range(len(text))]
        tags = spans_to_tags(spans, offsets)
        right += int((tags == spans_to_tags(guesses, offsets)).sum())
        outside += int((tags == 0).sum())
        characters += len(text)
    return {
        "accuracy": 100 * right / characters,
        "accuracy_of_tagging_nothing": 100 * outside / characters,
        "spans": {**{role: exact(role) for role in ROLES}, "all": exact(*ROLES)},
    }
