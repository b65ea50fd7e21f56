"""``finkw pretrain``: stage after stage, each a run in a folder of its own."""

import bisect
import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.checkpoint import model_files
from ms_finkw.checkpoints.config import read_vocabulary
from ms_finkw.checkpoints.family import Files, Shapes
from ms_finkw.checkpoints.loading import is_t5
from ms_finkw.checkpoints.locate import locate
from ms_finkw.checkpoints.t5_family import read_sentencepiece
from ms_finkw.common import defaults
from ms_finkw.common.cache import cached_map, sha256_of
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import as_json, check_writable, write_files
from ms_finkw.common.progress import log, short_list
from ms_finkw.encoders.embedder import ENCODER_CODE
from ms_finkw.inputs.files import files_under
from ms_finkw.tasks.pretrain.bert import BertObjective, build_vocabulary
from ms_finkw.tasks.pretrain.objective import PretrainingObjective, StoredBlocks
from ms_finkw.tasks.pretrain.packing import PackedCorpus
from ms_finkw.tasks.pretrain.plan import Curriculum, Plan
from ms_finkw.tasks.pretrain.settings import (
    FURTHER_RATE,
    SCRATCH_RATE,
    ModelSettings,
    PretrainingData,
)
from ms_finkw.tasks.pretrain.t5 import T5Objective
from ms_finkw.text.t5_tokenizer import ByWordPiece
from ms_finkw.training.learner import Batch, Learner, Tensors
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.runner import Runner, Task, TrainingContext, stored_arguments
from ms_finkw.training.settings import Resources, TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

LOSSES = "losses.json"


class Pretraining:
    """All the stages of some plans. They share the packed text and one compiled graph."""

    def __init__(
        self,
        settings: ModelSettings,
        data: PretrainingData,
        out: Path,
        arguments: TrainingArguments,
        resources: Resources,
    ) -> None:
        """Load the starting model, and check all that can be checked before text is packed."""
        self.curriculum, self.out, self.runner = Curriculum(data), out, Runner(resources)
        rate = arguments.rate or (SCRATCH_RATE if settings.from_scratch else FURTHER_RATE)
        self.arguments, plans = replace(arguments, rate=rate), self.curriculum.plans()
        self.stages = list(dict.fromkeys(stage for plan in plans for stage in plan.beginnings()))
        self._check_paths()
        self.runner.check_arguments(arguments)
        self.start = starting_model(settings, self.curriculum.all_text())
        self.length = min(settings.max_length, self.start.max_tokens)
        self.start.check(arguments, self.length)
        if data.triples and not isinstance(self.start, T5Objective):
            raise InputError("--triples is for a T5")
        for stage in self.stages:
            known = stored_arguments(self.arguments_of(stage)) | {"max_length": self.length}
            known |= {"weights_sha256": self.start.identity} if len(stage) == 1 else {}
            RunFolder(self.folder_of(stage), known).check()

    def run(self) -> dict[str, Any]:
        """Train every stage that is not finished, and write each one's losses to ``LOSSES``."""
        rows: list[dict[str, Any]] = []
        for stage in self.stages:
            before = self.start.load(self.folder_of(Plan(stage[:-1]))) if stage[:-1] else self.start
            task = StageTask(self, stage, before)
            if not rows and self.start.predicts_words:
                rows.append(self._losses("before", self.start, task))
            self.runner.run(task, self.folder_of(stage))
            rows.append(self._losses(str(stage), self.start.load(self.folder_of(stage)), task))
        result = {"format_version": 1, "from": self.start.name, "stages": rows}
        if self.runner.context.workers.leads:
            write_files(self.out, {LOSSES: as_json(result)})
        return result

    def folder_of(self, stage: Plan) -> Path:
        """Return the folder of the model at the end of ``stage``."""
        return self.out / stage.folder if self.curriculum.data.plan else self.out

    def arguments_of(self, stage: Plan) -> TrainingArguments:
        """Return the arguments with the stage's own rate and steps."""
        rate = self.curriculum.data.further_rate if len(stage) > 1 else self.arguments.rate
        return replace(self.arguments, rate=rate, steps=stage[-1].steps or self.arguments.steps)

    @functools.cached_property
    def corpora(self) -> dict[str, PackedCorpus]:
        """Each corpus as sequences of tokens, by its name."""
        return {name: self._pack(name) for name in self.curriculum.sources}

    def _check_paths(self) -> None:
        """Refuse an output folder that cannot be written, or that lies in a corpus."""
        paths = [path for paths in self.curriculum.sources.values() for path in paths]
        check_writable(self.out, [LOSSES], files_under(paths))
        for path in paths:
            if self.out.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{self.out} lies in the corpus {path}; choose another --out")

    def _pack(self, name: str) -> PackedCorpus:
        """Tokenize and pack one corpus, or the triples. Refuse it if nothing can be trained on."""
        if name not in self.curriculum.corpora and isinstance(self.start, T5Objective):
            packed = self.start.pack_triples(self.curriculum.stated_triples(), self.length)
            lack = "no triple that a sentence states"
        else:
            packed, lack = self.start.pack(self.curriculum.text(name), self.length), "no text"
        if not len(packed.train):
            raise InputError(
                f"{short_list(self.curriculum.sources[name])} holds {lack} to train on"
            )
        log.info("%s: %d sequences, and %d held out", name, len(packed.train), len(packed.held_out))
        if not packed.held_out:
            log.warning("%s is too small for any of it to be held out, so it gets no loss", name)
        return packed

    def _losses(self, stage: str, model: PretrainingObjective, task: "StageTask") -> dict[str, Any]:
        """Return a model's held-out losses on every corpus, also those it was not trained on."""
        names = [name for name, corpus in self.corpora.items() if corpus.held_out]
        seed, precision = self.arguments.seed, self.runner.context.hardware.precision

        def compute(new: list[int]) -> Iterator[bytes]:
            """Yield the held-out scores of the corpora at the indices ``new``, as JSON bytes."""
            learner = self.runner.learner(task, lambda shapes: model.weights(shapes, seed))
            for corpus in (self.corpora[names[n]] for n in new):
                yield json.dumps(model.held_out_scores(corpus.held_out, learner)).encode()

        files = list(map(sha256_of, locate(model.name).all()))
        kind = ["losses", files, self.length, precision, seed]
        code = [*ENCODER_CODE, "tasks/pretrain"]
        found = cached_map(kind, [self.corpora[name].digest for name in names], compute, code)
        losses = dict(zip(names, map(json.loads, found), strict=True))
        return {"stage": stage, "model": model.name, "losses": losses}


class StageTask(Task[int]):
    """The last stage of a plan. Its examples are numbers in a ``Mixture`` of its corpora."""

    def __init__(self, job: Pretraining, stage: Plan, before: PretrainingObjective) -> None:
        self.stage, self.model, self.max_length = stage, before, job.length
        self.corpora = [job.corpora[name] for name in stage[-1].corpora]
        self.mixture = Mixture([corpus.train for corpus in self.corpora], stage[-1].weights, before)
        self.arguments = job.arguments_of(stage)
        self.settings = {"max_length": job.length, "weights_sha256": before.identity}
        self.provenance = {"from": job.start.name, "plan": str(stage)}

    def data_digest(self) -> list[str]:
        return [corpus.digest for corpus in self.corpora]

    def examples(self, context: TrainingContext) -> range:
        log.info("%s", self.stage)
        if not (self.model.is_new or self.model.predicts_words):
            log.warning("%s has no head to predict words, so a new one learns", self.model.name)
        return self.mixture.numbers

    def length(self, example: int) -> int:
        return self.max_length

    def collate(self, examples: Sequence[int], randoms: Sequence[np.random.Generator]) -> Batch:
        return self.mixture.collate(examples, randoms)

    def network(self) -> "Network":
        return self.model.network(self.arguments)

    def initial_weights(self, shapes: Shapes) -> Tensors:
        return self.model.weights(shapes, self.arguments.seed)

    def cost(self) -> float:
        return self.model.cost()

    def eval_every(self, epoch: int, steps: int) -> int:
        """Evaluate at most 20 times, since each may save the model and an epoch may be one step."""
        return max(epoch, steps // 20)

    def evaluate(self, learner: Learner) -> dict[str, float]:
        held_out = (corpus.held_out for corpus in self.corpora if corpus.held_out)
        if not (found := [self.model.held_out_scores(blocks, learner) for blocks in held_out]):
            return {}
        losses, counts = ([scores[key] for scores in found] for key in ("words", "masked"))
        return {"loss": float(np.average(losses, weights=counts))}

    def export(self, weights: Tensors, provenance: Mapping[str, Any]) -> Files:
        return model_files(self.model.config, self.model.tokenizer, weights, provenance)


class Mixture:
    """Corpora mixed by weight. An epoch has each corpus as many times as its weight says."""

    def __init__(
        self,
        corpora: Sequence[StoredBlocks],
        weights: Sequence[float],
        objective: PretrainingObjective,
    ) -> None:
        self._corpora, self._weights, self._objective = corpora, weights, objective
        sizes = (max(round(len(x) * weight), 1) for x, weight in zip(corpora, weights, strict=True))
        self._starts = list(itertools.accumulate(sizes, initial=0))
        self.numbers = range(self._starts[-1])

    def collate(self, numbers: Sequence[int], randoms: Sequence[np.random.Generator]) -> Batch:
        """Mask and batch these examples. ``randoms`` differ in each epoch, and so do the masks."""
        drawn = zip(numbers, randoms, strict=True)
        examples = [self._objective.example(*self.place(n, random), random) for n, random in drawn]
        return self._objective.collate(examples, randoms)

    def place(self, number: int, random: np.random.Generator) -> tuple[StoredBlocks, int]:
        """Return the corpus and the index in it for an example's number.

        The examples for the fractional part of a weight are drawn at random each time.
        """
        which = bisect.bisect(self._starts, number) - 1
        corpus = self._corpora[which]
        copy, index = divmod(number - self._starts[which], len(corpus))
        if copy + 1 > self._weights[which]:
            index = int(random.integers(len(corpus)))
        return corpus, index


def starting_model(settings: ModelSettings, text: Iterable[str]) -> PretrainingObjective:
    """Load the model to start from, or set up a new one. ``text`` is read only for a vocabulary."""
    if not settings.from_scratch:
        model = settings.model or defaults.MODEL
        return T5Objective.load(model) if is_t5(model) else BertObjective.load(model)
    size, path = settings.size or "base", settings.vocab
    if settings.from_scratch == "t5" and path and path.suffix == ".model":
        return T5Objective.new(size, read_sentencepiece(path))
    vocabulary = read_vocabulary(path) if path else build_vocabulary(text)
    if settings.from_scratch == "t5":
        return T5Objective.new(size, ByWordPiece.for_new_model(vocabulary))
    return BertObjective.new(settings.from_scratch, size, vocabulary)
