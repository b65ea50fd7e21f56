"""``finkw pretrain``: stage after stage, each a run in a folder of its own."""

import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw import defaults
from ms_finkw.cache import remembered
from ms_finkw.checkpoints.save import model_files
from ms_finkw.errors import InputError
from ms_finkw.inputs.files import files_under
from ms_finkw.inputs.hints import NO_HINTS, Hints
from ms_finkw.inputs.streamed import stream_paragraphs
from ms_finkw.outputs import as_json, check_writable, write_files
from ms_finkw.pretraining.network import Losses, Mixture, build_network, held_out_losses
from ms_finkw.pretraining.origin import Design, Origin, origin_of
from ms_finkw.pretraining.packing import Packed, pack
from ms_finkw.pretraining.plan import Plan, Stage, parse_plan
from ms_finkw.progress import counted, listed, log
from ms_finkw.text.coverage import misfit
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.learner import Learner, Tensors
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.rig import cost_of, set_up
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.start import completed
from ms_finkw.training.trainer import Task

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import GraphLearner

LOSSES = "losses.json"


@dataclass(frozen=True)
class Curriculum:
    corpora: Mapping[str, Sequence[Path]]  # by folded name
    plans: Sequence[str] = ()  # without any, one stage mixes all the corpora
    further_rate: float = defaults.FURTHER_RATE  # after a plan's first stage
    hints: Hints = NO_HINTS

    def parsed(self) -> list[Plan]:
        plans = [parse_plan(text, self.corpora) for text in self.plans]
        return list(dict.fromkeys(plans)) or [Plan([Stage(tuple(sorted(self.corpora)))])]

    def text(self, name: str) -> Iterator[str]:
        return counted(stream_paragraphs(self.corpora[name], self.hints), f"reading {name}")


class Pretraining:
    """All stages share the packed text and one compiled graph."""

    def __init__(
        self,
        design: Design,
        curriculum: Curriculum,
        out: Path,
        recipe: Recipe,
        resources: Resources,
    ) -> None:
        self.curriculum, self.out, self.recipe = curriculum, out, recipe
        self.stages = list(dict.fromkeys(x for p in curriculum.parsed() for x in p.beginnings()))
        self._check_paths()
        self.rig = set_up(resources, recipe)
        names = sorted(curriculum.corpora)
        self.origin = origin_of(design, itertools.chain.from_iterable(map(curriculum.text, names)))
        recipe.fitting(self.origin.config.num_hidden_layers)
        self.tokenizer = WordPiece(self.origin.vocabulary)
        self.length = min(design.max_length, self.origin.config.max_tokens)
        for stage in self.stages:
            RunFolder(self.folder_of(stage), self._settings(stage)).check()

    def run(self) -> dict[str, Any]:
        """Trains every stage that is not finished, and returns what ``LOSSES`` holds."""
        rows = [self._row("before", self.origin)] if self.origin.predicts_words else []
        for stage in self.stages:
            self._train(stage)
            rows.append(self._row(str(stage), Origin.of(self.folder_of(stage))))
        result = {"format_version": 1, "from": self.origin.name, "stages": rows}
        if self.rig.workers.leads:
            write_files(self.out, {LOSSES: as_json(result)})
        return result

    def folder_of(self, stage: Plan) -> Path:
        return self.out / stage.folder if self.curriculum.plans else self.out

    def _check_paths(self) -> None:
        paths = [path for paths in self.curriculum.corpora.values() for path in paths]
        check_writable(self.out, [LOSSES], files_under(paths))
        for path in paths:
            if self.out.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{self.out} lies in the corpus {path}; choose another --out")

    def _settings(self, stage: Plan) -> dict[str, Any]:
        """Those that are known before any text is packed."""
        start = {"weights_sha256": self.origin.identity} if len(stage) == 1 else {}
        return {**dataclasses.asdict(self._recipe_of(stage)), "max_length": self.length, **start}

    def _recipe_of(self, stage: Plan) -> Recipe:
        rate = self.curriculum.further_rate if len(stage) > 1 else self.recipe.rate
        steps = stage[-1].steps or self.recipe.steps
        return dataclasses.replace(self.recipe, rate=rate, steps=steps)

    @functools.cached_property
    def corpora(self) -> dict[str, Packed]:
        return {name: self._packed(name) for name in self.curriculum.corpora}

    def _packed(self, name: str) -> Packed:
        opening = list(itertools.islice(text := self.curriculum.text(name), 1000))
        if fault := misfit(opening, self.tokenizer):
            log.warning("%s: %s %s", name, self.origin.name, fault)
        packed = pack(itertools.chain(opening, text), self.tokenizer, self.length)
        if not len(packed.train):
            raise InputError(f"{listed(self.curriculum.corpora[name])} holds no text to train on")
        sizes = len(packed.train), self.length, len(packed.held_out)
        log.info("%s: %d sequences of %d tokens, and %d held out", name, *sizes)
        if not packed.held_out:
            log.warning("%s has too few paragraphs to hold one out, so it gets no loss", name)
        return packed

    @functools.cached_property
    def learner(self) -> "GraphLearner":
        return self.rig.learner(build_network(self.origin.config, self.recipe), self.recipe)

    def _load(self, origin: Origin) -> None:
        shapes = self.learner.shapes()
        self.learner.restart(completed(shapes, origin.weights(shapes), self.recipe.seed))

    def _train(self, stage: Plan) -> None:
        before = Origin.of(self.folder_of(Plan(stage[:-1]))) if len(stage) > 1 else self.origin
        recipe, corpora = self._recipe_of(stage), [self.corpora[x] for x in stage[-1].corpora]
        settings = {
            **self._settings(stage),
            "weights_sha256": before.identity,
            "data_sha256": [corpus.digest for corpus in corpora],
        }

        def evaluate(_: Learner) -> dict[str, float]:
            found = [self._losses(corpus) for corpus in corpora if corpus.held_out]
            return {
                name: float(
                    np.average([x[key] for x in found], weights=[x["masked"] for x in found])
                )
                for name, key in (("loss", "words"), ("next_sentence", "next_sentence"))
                if found
            }

        def export(weights: Tensors, training: dict[str, Any]) -> dict[str, str | bytes]:
            provenance = {"from": self.origin.name, "plan": str(stage), **settings, **training}
            return model_files(before.config, before.vocabulary, weights, provenance)

        folder = RunFolder(self.folder_of(stage), settings, writes=self.rig.workers.leads)
        with folder.claimed():
            log.info("%s%s", stage, ": already finished" * bool(folder.outcome))
            if not folder.outcome:
                if before.checkpoint and not before.predicts_words:
                    log.warning("%s has no head to predict words, so a new one learns", before.name)
                self._load(before)
                mixture = Mixture(corpora, self.tokenizer)
                task = Task(
                    mixture.numbers, lambda _: self.length, mixture.collate, evaluate, export
                )
                cost = cost_of(before.config, self.length)
                # Each evaluation may save the model, and a glossary's epoch is a step or two.
                epoch = math.ceil(len(mixture.numbers) / recipe.batch)
                every = recipe.eval_every or max(
                    epoch, recipe.total_steps(len(mixture.numbers)) // 20
                )
                recipe = dataclasses.replace(recipe, eval_every=every)
                self.rig.train(task, self.learner, recipe, folder, cost)

    def _losses(self, corpus: Packed) -> Losses:
        predict = self.learner.predict
        return held_out_losses(corpus.held_out, self.tokenizer, predict, self.rig.device)

    def _row(self, stage: str, model: Origin) -> dict[str, Any]:
        """A model's losses on every corpus, also on those that it has not met."""
        scored = {name: corpus for name, corpus in self.corpora.items() if corpus.held_out}
        corpora = list(scored.values())

        def compute(new: list[int]) -> Iterator[bytes]:
            self._load(model)
            return (json.dumps(self._losses(corpora[n])).encode() for n in new)

        assert model.checkpoint
        kind = [
            "losses",
            model.checkpoint.digest,
            self.length,
            self.rig.precision,
            self.recipe.seed,
        ]
        losses = map(json.loads, remembered(kind, [x.digest for x in corpora], compute))
        return {
            "stage": stage,
            "model": model.name,
            "losses": dict(zip(scored, losses, strict=True)),
        }
