"""``finkw classify train``: the paper's cross-validation, on a fixed test set."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw import defaults
from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.config import read_json
from ms_finkw.checkpoints.save import model_files
from ms_finkw.classifying.dataset import FOLDS, TEST, Dataset
from ms_finkw.classifying.examples import Example, check_suited, examples_of, inputs_of, logits_of
from ms_finkw.classifying.network import KIND, build_network
from ms_finkw.classifying.scores import Scores, label_scores, mean_loss, over_folds
from ms_finkw.errors import InputError
from ms_finkw.outputs import as_json, write_files
from ms_finkw.progress import log
from ms_finkw.training.batches import draws_for
from ms_finkw.training.frozen import FrozenLayers
from ms_finkw.training.learner import Learner, Tensors
from ms_finkw.training.recipe import Recipe, check_length
from ms_finkw.training.rig import Rig, cost_of
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.start import completed
from ms_finkw.training.trainer import Task

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import GraphLearner

SCORES, FOLD_SCORES = "scores.json", "fold.json"


@dataclass(frozen=True)
class Design:
    folds: int = 1  # how many of the five to run
    layers: int | None = None
    max_length: int = defaults.CLASSIFIER_LENGTH

    def __post_init__(self) -> None:
        if not 1 <= self.folds <= FOLDS:
            raise InputError(f"--folds must be from 1 to {FOLDS}")
        check_length(self.max_length)


@dataclass
class Bench:
    """Trains classifiers by one recipe. Those of one shape share a compiled graph."""

    design: Design
    recipe: Recipe
    rig: Rig
    learners: dict[object, "GraphLearner"] = field(default_factory=dict)

    def train(self, model: str | Path, data: Dataset, out: Path) -> dict[str, Any]:
        """Trains or resumes each fold, and returns what ``SCORES`` holds.

        The first fold's model is ``out`` itself. The others leave only their scores, in it.
        """
        trial = Trial(self, Checkpoint(model), data)
        folders = [out, *(out / f"fold-{n + 1}" for n in range(1, self.design.folds))]
        folds = [trial.fold(number, folder) for number, folder in enumerate(folders)]
        majority = data.scores(data.majority())
        result = {
            "format_version": 1,
            "labels": data.problem.labels,
            "folds": folds,
            "parts": {
                name: {
                    "rows": len(rows),
                    "model": over_folds([fold[name] for fold in folds]),
                    "majority": majority[name],
                }
                for name, rows in data.parts().items()
            },
        }
        if self.rig.workers.leads:
            write_files(out, {SCORES: as_json(result)})
        return result


class Trial:
    """One encoder on one task."""

    def __init__(self, bench: Bench, checkpoint: Checkpoint, data: Dataset) -> None:
        self.bench, self.checkpoint, self.data = bench, checkpoint, data
        check_suited(data.rows, checkpoint.tokenizer, checkpoint.name)
        self.layers = bench.recipe.fitting(checkpoint.depth(bench.design.layers or -1))
        self.config = checkpoint.config_to(self.layers)
        self.length = min(bench.design.max_length, self.config.max_tokens)
        self.settings = {
            **dataclasses.asdict(bench.recipe),
            "layers": self.layers,
            "max_length": self.length,
            "weights_sha256": checkpoint.identity(self.layers),
            "data_sha256": data.digest,
        }

    def fold(self, number: int, path: Path) -> dict[str, Scores]:
        rig, settings = self.bench.rig, self.settings | {"fold": number + 1}
        folder = RunFolder(path, settings, writes=rig.workers.leads)
        with folder.claimed():
            if folder.outcome and (path / FOLD_SCORES).exists():
                log.info("%s has already finished", path)
                return read_json(path / FOLD_SCORES)
            if not folder.outcome:
                self._fit(number, folder)
            scores = self._test(Checkpoint(path))
            rig.workers.wait()
            folder.publish({FOLD_SCORES: as_json(scores)})
            if number and folder.writes:
                (path / "model.safetensors").unlink()
            return scores

    @functools.cached_property
    def _examples(self) -> dict[int, list[Example]]:
        """By fold. They are made apart, since a test file may repeat a text to train on."""
        data, tokenizer, by_fold = self.data, self.checkpoint.tokenizer, {}
        for fold in range(TEST, FOLDS):
            rows = np.flatnonzero(data.folds == fold)
            examples = examples_of([data.rows[n] for n in rows], tokenizer, self.length)
            by_fold[fold] = [x._replace(rows=rows[x.rows].tolist()) for x in examples]
        return by_fold

    @functools.cached_property
    def _frozen(self) -> FrozenLayers:
        sequences = [example.ids for its in self._examples.values() for example in its]
        return FrozenLayers(
            self.checkpoint, self.bench.recipe.freeze, sequences, self.bench.rig.device
        )

    def _learner_with(self, checkpoint: Checkpoint, heads: Sequence[str]) -> "GraphLearner":
        """With the encoder of ``checkpoint``, and those of its ``heads`` that it has."""
        bench, key = self.bench, (self.config, self.data.problem)
        if key not in bench.learners:
            network = build_network(*key, bench.recipe, self._frozen.signatures)
            bench.learners[key] = bench.rig.learner(network, bench.recipe)
        shapes = (learner := bench.learners[key]).shapes()
        wanted = {
            k: x for k, x in shapes.items() if k.startswith(tuple(heads)) and checkpoint.shape_of(k)
        }
        weights = dict(checkpoint.weights(self.layers, "encoder.")) | checkpoint.head(wanted)
        learner.restart(completed(shapes, weights, bench.recipe.seed))
        return learner

    def _logits(
        self, examples: Sequence[Example], learner: Learner
    ) -> tuple[np.ndarray, np.ndarray]:
        def forward(chosen: Sequence[Example]) -> np.ndarray:
            return learner.predict(*inputs_of(chosen, self._frozen, self.data.problem.aspect))

        return logits_of(examples, forward, learner.device)

    def _fit(self, number: int, folder: RunFolder) -> None:
        answers, problem, recipe = self.data.answers, self.data.problem, self.bench.recipe
        held_out = self._examples[number]
        examples = [x for fold in range(FOLDS) if fold != number for x in self._examples[fold]]

        def collate(
            chosen: Sequence[Example], randoms: Sequence[np.random.Generator]
        ) -> list[np.ndarray]:
            labels = answers[[row for example in chosen for row in example.rows]]
            draws = draws_for(map(Example.length, chosen), randoms)
            return [labels, draws, *inputs_of(chosen, self._frozen, problem.aspect)]

        def evaluate(learner: Learner) -> Scores:
            if not held_out:
                return {}
            rows, logits = self._logits(held_out, learner)
            loss = mean_loss(answers[rows], logits, problem.many)
            return {"loss": loss, **label_scores(answers[rows], problem.choices(logits))}

        def export(weights: Tensors, training: dict[str, Any]) -> dict[str, str | bytes]:
            data = [path.name for path in self.data.files]
            return model_files(
                *(self.config, self.checkpoint.vocabulary, weights),
                {"from": self.checkpoint.name, "data": data, **folder.settings, **training},
                {
                    "id2label": dict(enumerate(problem.labels)),
                    "problem_type": f"{'multi' if problem.many else 'single'}_label_classification",
                },
                kind=KIND,
                max_length=self.length,
                problem=dataclasses.asdict(problem),
            )

        log.info("fold %d of %d", number + 1, FOLDS)
        task = Task(examples, Example.length, collate, evaluate, export, "f1", grouped=True)
        cost = cost_of(self.config, max(map(Example.length, examples)), recipe.freeze)
        learner = self._learner_with(self.checkpoint, ["pooler"])
        self.bench.rig.train(task, learner, recipe, folder, cost)

    def _test(self, best: Checkpoint) -> dict[str, Scores]:
        called = np.zeros(self.data.answers.shape, bool)
        if examples := self._examples[TEST]:
            learner = self._learner_with(best, ["pooler", "classifier", "aspect_head"])
            rows, logits = self._logits(examples, learner)
            called[rows] = self.data.problem.choices(logits)
        return self.data.scores(called)
