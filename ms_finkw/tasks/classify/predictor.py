"""Predicting labels with a trained classifier."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ms_finkw.checkpoints.config import read_model_info
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.runtime.device import Hardware, choose_hardware
from ms_finkw.tasks.classify.dataset import (
    ClassifierExample,
    LabelSet,
    batch_inputs,
    check_vocabulary,
    make_examples,
    predict_logits,
)
from ms_finkw.tasks.classify.labelled import LabelledText
from ms_finkw.tasks.classify.task import KIND, build_classifier
from ms_finkw.training.batches import FrozenLayers
from ms_finkw.training.metrics import Scores, macro_scores
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


class TextClassifier:
    """A classifier that ``finkw classify train`` saved in ``folder``."""

    def __init__(self, folder: str | Path, hardware: Hardware | None = None) -> None:
        command = "finkw classify train"
        about = read_model_info(folder, KIND, command, "max_length", "problem")
        self.checkpoint = load_checkpoint(folder)
        self.problem, self.length = LabelSet(**about["problem"]), int(about["max_length"])
        self.hardware = hardware or choose_hardware()
        self._ids = FrozenLayers(self.checkpoint, 0, (), self.hardware)

    def predict(self, rows: Sequence[LabelledText]) -> Iterator[dict[str, Any]]:
        """Yield a record for each row, with its ``label`` or ``labels``. Empty texts get none."""
        names, logits = np.array(self.problem.labels), self._logits(rows)
        shares = special.expit(logits) if self.problem.many else special.softmax(logits, 1)
        for row, chosen, share in zip(rows, self.problem.choices(logits), shares, strict=True):
            labels = names[chosen].tolist() if row.text.strip() else []
            found = {"labels": labels} if self.problem.many else {"label": next(iter(labels), None)}
            rounded = {x: round(p, 6) for x, p in zip(names.tolist(), share.tolist(), strict=True)}
            about = {"text": row.text}
            if row.target:
                about["target"] = row.text[slice(*row.target)]
            yield {**found, "probabilities": rounded if row.text.strip() else {}, **about}

    def evaluate(self, rows: Sequence[LabelledText]) -> Scores:
        """Return the number of rows, and the macro scores of the predictions for them."""
        answers = self.problem.answers(rows)
        predicted = self.problem.choices(self._logits(rows))
        return {"rows": len(rows), **macro_scores(answers, predicted)}

    def _logits(self, rows: Sequence[LabelledText]) -> np.ndarray:
        """Check and tokenize the rows, and return the classifier's logits for them."""

        def forward(chosen: Sequence[ClassifierExample]) -> np.ndarray:
            return self._graph(*batch_inputs(chosen, self._ids, self.problem.aspect))

        self.problem.check(rows)
        check_vocabulary(rows, self.checkpoint.tokenizer, self.checkpoint.name)
        examples = make_examples(rows, self.checkpoint.tokenizer, self.length)
        return predict_logits(examples, forward, self.hardware.device)[1]

    @functools.cached_property
    def _graph(self) -> "Graph":
        """The classifier's inference graph, with the checkpoint's weights loaded."""
        from ms_finkw.models.encoder import set_hardware
        from ms_finkw.runtime.graph import Graph, set_weights, shapes_of

        config = self.checkpoint.config
        network = build_classifier(
            config, self.problem, TrainingArguments(dropout=0), self._ids.signatures
        )
        shapes = shapes_of(network.model)
        heads = {name: x for name, x in shapes.items() if not name.startswith("encoder.")}
        encoder = self.checkpoint.weights(config.num_hidden_layers, "encoder.")
        set_weights(network.model, [*encoder, *self.checkpoint.head_weights(heads).items()])
        set_hardware(network.model, self.hardware)
        return Graph(network.inference, *network.inputs)
