"""``finkw pretrain``: stage after stage, each a run in a folder of its own."""

import dataclasses
import functools
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.cache import remembered
from ms_finkw.checkpoints.locate import locate
from ms_finkw.errors import InputError
from ms_finkw.inputs.files import files_under, sha256_of
from ms_finkw.outputs import as_json, check_writable, write_files
from ms_finkw.pretraining.curriculum import TRIPLES, Curriculum
from ms_finkw.pretraining.design import Design
from ms_finkw.pretraining.mixture import Mixture
from ms_finkw.pretraining.origin import Origin
from ms_finkw.pretraining.packing import Packed
from ms_finkw.pretraining.plan import Plan
from ms_finkw.pretraining.t5 import T5Origin
from ms_finkw.progress import listed, log
from ms_finkw.training.learner import Learner, Tensors
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.rig import set_up
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.trainer import Task

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import GraphLearner

LOSSES = "losses.json"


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
        self.origin = design.origin(curriculum.all_text())
        self.length = min(design.max_length, self.origin.max_tokens)
        self.origin.check(recipe, self.length)
        if curriculum.triples and not isinstance(self.origin, T5Origin):
            raise InputError("--triples is for a T5")
        for stage in self.stages:
            RunFolder(self.folder_of(stage), self._settings(stage)).check()

    def run(self) -> dict[str, Any]:
        """Trains every stage that is not finished, and returns what ``LOSSES`` holds."""
        rows = [self._row("before", self.origin)] if self.origin.predicts_words else []
        for stage in self.stages:
            self._train(stage)
            rows.append(self._row(str(stage), self.origin.of(self.folder_of(stage))))
        result = {"format_version": 1, "from": self.origin.name, "stages": rows}
        if self.rig.workers.leads:
            write_files(self.out, {LOSSES: as_json(result)})
        return result

    def folder_of(self, stage: Plan) -> Path:
        return self.out / stage.folder if self.curriculum.plans else self.out

    def _check_paths(self) -> None:
        paths = [path for paths in self.curriculum.sources.values() for path in paths]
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
        return {name: self._packed(name) for name in self.curriculum.sources}

    def _packed(self, name: str) -> Packed:
        if name == TRIPLES and self.curriculum.triples and isinstance(self.origin, T5Origin):
            packed = self.origin.pack_triples(self.curriculum.stated_triples(), self.length)
            lack = "no triple that a sentence states"
        else:
            packed, lack = self.origin.pack(self.curriculum.text(name), self.length), "no text"
        if not len(packed.train):
            raise InputError(f"{listed(self.curriculum.sources[name])} holds {lack} to train on")
        log.info("%s: %d sequences, and %d held out", name, len(packed.train), len(packed.held_out))
        if not packed.held_out:
            log.warning("%s is too small for any of it to be held out, so it gets no loss", name)
        return packed

    @functools.cached_property
    def learner(self) -> "GraphLearner":
        return self.rig.learner(self.origin.network(self.recipe), self.recipe)

    def _load(self, origin: Origin) -> None:
        self.learner.restart(origin.weights(self.learner.shapes(), self.recipe.seed))

    def _train(self, stage: Plan) -> None:
        before = self.origin.of(self.folder_of(Plan(stage[:-1]))) if len(stage) > 1 else self.origin
        digests = [self.corpora[name].digest for name in stage[-1].corpora]
        settings = self._settings(stage) | {
            "weights_sha256": before.identity,
            "data_sha256": digests,
        }
        folder = RunFolder(self.folder_of(stage), settings, writes=self.rig.workers.leads)
        with folder.claimed():
            log.info("%s%s", stage, ": already finished" * bool(folder.outcome))
            if not folder.outcome:
                self._fit(stage, before, folder)

    def _fit(self, stage: Plan, before: Origin, folder: RunFolder) -> None:
        recipe, corpora = self._recipe_of(stage), [self.corpora[x] for x in stage[-1].corpora]

        def evaluate(_: Learner) -> dict[str, float]:
            if not (found := [self._scores(corpus) for corpus in corpora if corpus.held_out]):
                return {}
            losses, counts = ([x[key] for x in found] for key in ("words", "masked"))
            return {"loss": float(np.average(losses, weights=counts))}

        def export(weights: Tensors, training: dict[str, Any]) -> Mapping[str, str | bytes]:
            provenance = {
                "from": self.origin.name,
                "plan": str(stage),
                **folder.settings,
                **training,
            }
            return before.files(weights, provenance)

        if not (before.is_new or before.predicts_words):
            log.warning("%s has no head to predict words, so a new one learns", before.name)
        self._load(before)
        mixture = Mixture([corpus.train for corpus in corpora], stage[-1].weights, before)
        task = Task(mixture.numbers, lambda _: self.length, mixture.collate, evaluate, export)
        # Each evaluation may save the model, and a glossary's epoch is a step or two.
        epoch = math.ceil(len(mixture.numbers) / recipe.batch)
        every = recipe.eval_every or max(epoch, recipe.total_steps(len(mixture.numbers)) // 20)
        recipe = dataclasses.replace(recipe, eval_every=every)
        self.rig.train(task, self.learner, recipe, folder, before.cost(self.length))

    def _scores(self, corpus: Packed) -> dict[str, float]:
        return self.origin.held_out_scores(corpus.held_out, self.learner.predict, self.rig.device)

    def _row(self, stage: str, model: Origin) -> dict[str, Any]:
        """A model's losses on every corpus, also on those that it has not met."""
        scored = {name: corpus for name, corpus in self.corpora.items() if corpus.held_out}
        corpora = list(scored.values())

        def compute(new: list[int]) -> Iterator[bytes]:
            self._load(model)
            return (json.dumps(self._scores(corpora[n])).encode() for n in new)

        files = list(map(sha256_of, locate(model.name).all()))
        kind = ["losses", files, self.length, self.rig.precision, self.recipe.seed]
        losses = map(json.loads, remembered(kind, [x.digest for x in corpora], compute))
        return {
            "stage": stage,
            "model": model.name,
            "losses": dict(zip(scored, losses, strict=True)),
        }
