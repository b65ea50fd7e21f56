"""``finkw classify train``: five-fold cross-validation on a fixed test set."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ms_finkw.checkpoints.checkpoint import Checkpoint, model_files
from ms_finkw.checkpoints.family import Files, Shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.outputs import as_json, write_files
from ms_finkw.common.progress import log
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import Signature
from ms_finkw.tasks.classify.dataset import (
    TEST,
    ClassifierExample,
    Dataset,
    LabelSet,
    batch_inputs,
    check_vocabulary,
    make_examples,
    predict_logits,
)
from ms_finkw.tasks.classify.settings import FOLDS, ClassifierSettings
from ms_finkw.training.batches import FrozenLayers, dropout_draws
from ms_finkw.training.learner import Batch, Learner, Tensors, init_missing_weights
from ms_finkw.training.metrics import Scores, macro_scores
from ms_finkw.training.runner import Runner, Task, TrainingContext, encoder_cost
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


SCORES = "scores.json"
KIND = "classifier"


def cross_validate(
    model: str | Path,
    data: Dataset,
    out: Path,
    settings: ClassifierSettings,
    arguments: TrainingArguments,
    runner: Runner,
) -> dict[str, Any]:
    """Train or resume each fold, score it on the one fixed test set, and write ``SCORES``.

    The first fold's model is saved in ``out``. The other folds keep only scores, in subfolders.
    """
    encoded, folds = EncodedDataset(load_checkpoint(model), data, settings, arguments, runner), []
    for number in range(settings.folds):
        folder = out / f"fold-{number + 1}" if number else out
        folds.append(runner.run(FoldTask(encoded, number), folder))
        if number and runner.context.workers.leads:
            (folder / "model.safetensors").unlink(missing_ok=True)
    majority = data.scores(data.majority())
    parts = {
        name: {
            "rows": len(rows),
            "model": over_folds([fold[name] for fold in folds]),
            "majority": majority[name],
        }
        for name, rows in data.parts().items()
    }
    result = {"format_version": 1, "labels": data.problem.labels, "folds": folds, "parts": parts}
    if runner.context.workers.leads:
        write_files(out, {SCORES: as_json(result)})
    return result


class EncodedDataset:
    """A dataset as one encoder reads it. All the folds share its tokens and frozen states."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        data: Dataset,
        settings: ClassifierSettings,
        arguments: TrainingArguments,
        runner: Runner,
    ) -> None:
        self.checkpoint, self.data = checkpoint, data
        self.arguments, self._runner = arguments, runner
        check_vocabulary(data.rows, checkpoint.tokenizer, checkpoint.name)
        arguments.check_freeze(layers := checkpoint.depth(settings.layers or -1))
        self.config, self.identity = checkpoint.config_to(layers), checkpoint.identity(layers)
        self.max_length = min(settings.max_length, self.config.max_tokens)

    @functools.cached_property
    def examples(self) -> dict[int, list[ClassifierExample]]:
        """The examples of each fold, made separately since a test may repeat a training text."""
        data, tokenizer, by_fold = self.data, self.checkpoint.tokenizer, {}
        for fold in range(TEST, FOLDS):
            rows = np.flatnonzero(data.folds == fold)
            examples = make_examples([data.rows[n] for n in rows], tokenizer, self.max_length)
            by_fold[fold] = [x._replace(rows=rows[x.rows].tolist()) for x in examples]
        return by_fold

    @functools.cached_property
    def frozen(self) -> FrozenLayers:
        """The encoder's frozen lower layers, set up for the examples of all folds."""
        sequences = [example.ids for examples in self.examples.values() for example in examples]
        hardware = self._runner.context.hardware
        return FrozenLayers(self.checkpoint, self.arguments.freeze, sequences, hardware)

    def inputs(self, examples: Sequence[ClassifierExample]) -> list[np.ndarray]:
        """Return the classifier's inputs for one batch."""
        return batch_inputs(examples, self.frozen, self.data.problem.aspect)

    def logits(self, fold: int, learner: Learner) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of a fold's rows, and their logits."""
        return predict_logits(
            self.examples[fold], lambda batch: learner.predict(*self.inputs(batch)), learner.device
        )


class FoldTask(Task[ClassifierExample]):
    """Training on four folds, and choosing the epoch on the fifth."""

    best_by, grouped, scores_file = "f1", True, "fold.json"

    def __init__(self, encoded: EncodedDataset, number: int) -> None:
        self.encoded, self.data, self.arguments = encoded, encoded.data, encoded.arguments
        # A fold without rows could choose no epoch, so those come last.
        self.held_out = sorted(range(FOLDS), key=lambda fold: fold not in self.data.folds)[number]
        self.settings = {
            "layers": encoded.config.num_hidden_layers,
            "max_length": encoded.max_length,
            "weights_sha256": encoded.identity,
            "fold": number + 1,
        }
        self.provenance = {
            "from": encoded.checkpoint.name,
            "data": [x.name for x in self.data.files],
        }
        self.network_key = encoded.config, self.data.problem

    def data_digest(self) -> str:
        return self.data.digest

    def examples(self, context: TrainingContext) -> list[ClassifierExample]:
        log.info("fold %d of %d", self.settings["fold"], FOLDS)
        others = (fold for fold in range(FOLDS) if fold != self.held_out)
        self._examples = [example for fold in others for example in self.encoded.examples[fold]]
        return self._examples

    def length(self, example: ClassifierExample) -> int:
        return example.length()

    def collate(
        self, examples: Sequence[ClassifierExample], randoms: Sequence[np.random.Generator]
    ) -> Batch:
        labels = self.data.answers[[row for example in examples for row in example.rows]]
        draws = dropout_draws(map(self.length, examples), randoms)
        return [labels, draws, *self.encoded.inputs(examples)]

    def network(self) -> "Network":
        config, tokens = self.encoded.config, self.encoded.frozen.signatures
        return build_classifier(config, self.data.problem, self.arguments, tokens)

    def initial_weights(self, shapes: Shapes) -> Tensors:
        return self._weights_from(self.encoded.checkpoint, ("pooler",), shapes)

    def cost(self) -> float:
        return encoder_cost(self.encoded.config, self.arguments.freeze)

    def evaluate(self, learner: Learner) -> Scores:
        if not self.encoded.examples[self.held_out]:
            return {}
        rows, logits = self.encoded.logits(self.held_out, learner)
        answers, problem = self.data.answers[rows], self.data.problem
        loss = mean_loss(answers, logits, problem.many)
        return {"loss": loss, **macro_scores(answers, problem.choices(logits))}

    def export(self, weights: Tensors, provenance: Mapping[str, Any]) -> Files:
        encoded, problem = self.encoded, self.data.problem
        settings = {
            "id2label": dict(enumerate(problem.labels)),
            "problem_type": f"{'multi' if problem.many else 'single'}_label_classification",
        }
        about = {"kind": KIND, "max_length": encoded.max_length, "problem": asdict(problem)}
        tokenizer = encoded.checkpoint.tokenizer
        return model_files(encoded.config, tokenizer, weights, provenance, settings, **about)

    def test(self, runner: Runner, model: Path) -> dict[str, Scores]:
        predicted = np.zeros(self.data.answers.shape, bool)
        if self.encoded.examples[TEST]:
            heads = "pooler", "classifier", "aspect_head"
            best = functools.partial(self._weights_from, load_checkpoint(model), heads)
            rows, logits = self.encoded.logits(TEST, runner.learner(self, best))
            predicted[rows] = self.data.problem.choices(logits)
        return self.data.scores(predicted)

    def _weights_from(
        self, checkpoint: Checkpoint, heads: tuple[str, ...], shapes: Shapes
    ) -> Tensors:
        """Return the checkpoint's encoder, those of ``heads`` that it has, and random weights."""
        wanted = {
            k: x for k, x in shapes.items() if k.startswith(heads) and checkpoint.head_shape(k)
        }
        weights = dict(checkpoint.weights(self.encoded.config.num_hidden_layers, "encoder."))
        return init_missing_weights(
            shapes, weights | checkpoint.head_weights(wanted), self.arguments.seed
        )


def build_classifier(
    config: EncoderConfig,
    problem: LabelSet,
    arguments: TrainingArguments,
    tokens: Sequence[Signature],
) -> "Network":
    """Build a text or an aspect classifier and its loss, without weights."""
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import AspectClassifier, Classifier, LabelLoss, WithoutDropout
    from ms_finkw.training.graph_learner import Network

    kind, labels = AspectClassifier if problem.aspect else Classifier, len(problem.labels)
    model = kind(Encoder(config, arguments.dropout, arguments.freeze), labels)
    inputs: list[Signature] = [*tokens, ((None, None), "float32")] if problem.aspect else [*tokens]
    batch: list[Signature] = [((None, labels), "float32"), ((None, None), "int32"), *inputs]
    fresh = "classifier.weight", "aspect_head.weight"
    return Network(
        model, LabelLoss(model, problem.many), batch, WithoutDropout(model), inputs, fresh
    )


def mean_loss(true: np.ndarray, logits: np.ndarray, many: bool) -> float:
    """Return the mean cross-entropy of a row: binary for each label if ``many``, else softmax."""
    losses = (
        np.logaddexp(0, logits) - true * logits if many else -true * special.log_softmax(logits, 1)
    )
    return float(losses.sum(axis=1).mean())


def over_folds(folds: Sequence[Mapping[str, float]]) -> dict[str, dict[str, float | None]]:
    """Return each score's mean over the folds, and its standard deviation if there are several."""
    columns = {name: [fold[name] for fold in folds] for name in folds[0]}
    return {
        name: {"mean": float(np.mean(x)), "spread": float(np.std(x, ddof=1)) if x[1:] else None}
        for name, x in columns.items()
    }
