"""Fine-tuning a T5 on prompts and their targets."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.cache import digest_of
from ms_finkw.checkpoints.t5_checkpoint import T5Checkpoint, t5_files
from ms_finkw.errors import InputError
from ms_finkw.generating.network import Example, build_network, collate, cost_of, scored
from ms_finkw.progress import log
from ms_finkw.text.lots import lot_of
from ms_finkw.training.learner import Learner, Tensors
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.rig import Rig
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.trainer import Task

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import GraphLearner

KIND = "text-to-text"
HELD_OUT_SHARE = 0.05


@dataclass
class Tutor:
    """Each run starts from ``checkpoint`` again, on the same compiled graph."""

    checkpoint: T5Checkpoint
    max_length: int
    recipe: Recipe
    rig: Rig

    def train(self, pairs: Sequence[tuple[str, str]], max_tokens: int, out: Path) -> None:
        config, tokenizer = self.checkpoint.config, self.checkpoint.tokenizer
        settings = {
            **dataclasses.asdict(self.recipe),
            "max_length": self.max_length,
            "weights_sha256": self.checkpoint.identity,
            "data_sha256": digest_of(json.dumps(pairs)),
        }
        examples, held_out = list[Example](), list[Example]()

        def evaluate(learner: Learner) -> dict[str, float]:
            if not held_out:
                return {}
            _, losses, right = zip(
                *scored(config, held_out, learner.predict, learner.device), strict=True
            )
            exact = 100 * float(np.mean([tokens.all() for tokens in right]))
            return {"loss": float(np.concatenate(losses).mean()), "exact": exact}

        def export(weights: Tensors, training: dict[str, Any]) -> dict[str, str | bytes]:
            provenance = {"from": self.checkpoint.name, **settings, **training}
            return t5_files(
                config, tokenizer, weights, provenance, kind=KIND, max_length=self.max_length
            )

        folder = RunFolder(out, settings, writes=self.rig.workers.leads)
        with folder.claimed():
            if folder.outcome:
                log.info("%s has already finished", out)
                return
            for pair in pairs:
                sizes = zip(pair, (self.max_length, max_tokens), strict=True)
                example = Example(
                    *(np.array(tokenizer.framed(tokenizer.ids(x), n)) for x, n in sizes)
                )
                (held_out if lot_of(pair[0]) > 1 - HELD_OUT_SHARE else examples).append(example)
            if not examples:
                raise InputError(f"{out.name} has too few rows to train on")
            self._learner.restart(dict(self.checkpoint.weights()))
            batches = functools.partial(collate, config)
            task = Task(examples, Example.length, batches, evaluate, export, grouped=True)
            cost = cost_of(config, max(map(Example.length, examples)))
            self.rig.train(task, self._learner, self.recipe, folder, cost)

    @functools.cached_property
    def _learner(self) -> "GraphLearner":
        return self.rig.learner(build_network(self.checkpoint.config, self.recipe), self.recipe)
