"""A trained classifier, on new rows."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.saved import notes_on
from ms_finkw.classifying.examples import (
    Example,
    Problem,
    check_suited,
    examples_of,
    inputs_of,
    logits_of,
)
from ms_finkw.classifying.network import KIND, build_network
from ms_finkw.classifying.scores import Scores, label_scores
from ms_finkw.inputs.labelled import Labelled
from ms_finkw.runtime.device import use_device
from ms_finkw.training.frozen import FrozenLayers
from ms_finkw.training.recipe import Recipe

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


class Predictor:
    def __init__(self, folder: str | Path, device: str = "auto") -> None:
        command = "finkw classify train"
        about = notes_on(folder, KIND, command, "max_length", "problem")
        self.checkpoint = Checkpoint(folder)
        self.problem, self.length = Problem(**about["problem"]), int(about["max_length"])
        self._device, self._ids = device, FrozenLayers(self.checkpoint, 0, (), device)

    def predict(self, rows: Sequence[Labelled]) -> Iterator[dict[str, Any]]:
        """For each row its ``label``, or its ``labels``. An empty text gets none."""
        names, logits = np.array(self.problem.labels), self._logits(rows)
        shares = special.expit(logits) if self.problem.many else special.softmax(logits, 1)
        for row, called, share in zip(rows, self.problem.choices(logits), shares, strict=True):
            labels = names[called].tolist() if row.text.strip() else []
            found = {"labels": labels} if self.problem.many else {"label": next(iter(labels), None)}
            rounded = {x: round(p, 6) for x, p in zip(names.tolist(), share.tolist(), strict=True)}
            about = {
                "text": row.text,
                **({"target": row.text[slice(*row.target)]} if row.target else {}),
            }
            yield {**found, "probabilities": rounded if row.text.strip() else {}, **about}

    def evaluate(self, rows: Sequence[Labelled]) -> Scores:
        answers = self.problem.answers(rows)
        return {
            "rows": len(rows),
            **label_scores(answers, self.problem.choices(self._logits(rows))),
        }

    def _logits(self, rows: Sequence[Labelled]) -> np.ndarray:
        def forward(chosen: Sequence[Example]) -> np.ndarray:
            return self._graph(*inputs_of(chosen, self._ids, self.problem.aspect))

        self.problem.check(rows)
        check_suited(rows, self.checkpoint.tokenizer, self.checkpoint.name)
        examples = examples_of(rows, self.checkpoint.tokenizer, self.length)
        return logits_of(examples, forward, use_device(self._device))[1]

    @functools.cached_property
    def _graph(self) -> "Graph":
        from ms_finkw.runtime.graph import Graph, set_weights, shapes_of

        config = self.checkpoint.config
        network = build_network(config, self.problem, Recipe(dropout=0), self._ids.signatures)
        shapes = shapes_of(network.model)
        heads = {name: x for name, x in shapes.items() if not name.startswith("encoder.")}
        encoder = self.checkpoint.weights(config.num_hidden_layers, "encoder.")
        set_weights(network.model, [*encoder, *self.checkpoint.head(heads).items()])
        return Graph(network.inference, *network.inputs)
