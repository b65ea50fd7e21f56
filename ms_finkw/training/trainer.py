"""The training loop, for every model.

A step's examples, their dropout and the learning rate follow from the seed and the step's number
alone. So a checkpoint needs only that number to hold the data position and the random state, and
any number of workers sees the same batches.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Generic

import numpy as np

from ms_finkw.errors import InputError
from ms_finkw.progress import log, track
from ms_finkw.runtime.workers import Workers
from ms_finkw.training.learner import Batch, Learner, Tensors
from ms_finkw.training.loss_scale import LossScale
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.records import Record, Records
from ms_finkw.training.run_folder import RunFolder

SECONDS_BETWEEN_SAVES = 600
POOL = 8  # steps whose examples may be regrouped by length


@dataclass(frozen=True)
class Task(Generic[Record]):
    examples: Records[Record] | Sequence[Record]
    length: Callable[[Record], int]
    collate: Callable[[Sequence[Record], Sequence[np.random.Generator]], Batch]
    evaluate: Callable[[Learner], dict[str, float]]  # with a "loss"; empty if nothing is held out
    export: Callable[[Tensors, dict[str, Any]], Mapping[str, str | bytes]]  # weights, provenance
    best_by: str = "loss"  # the lowest loss, or the highest of another score
    # Whether a batch takes examples of like length. That pays where it is a single pass.
    grouped: bool = False


@dataclass
class Progress:
    step: int = 0
    skipped: int = 0
    seconds: float = 0.0  # in training steps, the compilation included
    best: dict[str, float] = field(default_factory=dict)  # the kept model's step and scores
    stale: int = 0  # evaluations since then
    scale: LossScale = field(default_factory=LossScale)


@dataclass
class Trainer(Generic[Record]):
    task: Task[Record]
    learner: Learner
    recipe: Recipe
    folder: RunFolder
    micro_batch: int
    save_every: int | None = None
    workers: Workers = field(default_factory=Workers)

    def run(self) -> dict[str, Any]:
        """Trains from the last checkpoint to the end, and returns the outcome."""
        steps = self.recipe.total_steps(len(self.task.examples))
        epoch = math.ceil(len(self.task.examples) / self.recipe.batch)
        progress = self._resume()
        log.info("training %d steps of %d with %s", steps, self.recipe.batch, self._how())
        last_save = time.monotonic()
        for _ in track(range(progress.step, steps), "training"):
            self._take_step(progress, steps)
            if progress.step % (self.recipe.eval_every or epoch) == 0 or progress.step == steps:
                self._keep_if_best(progress)
            if progress.stale == self.recipe.patience:
                log.info("stopping early: no better in %d evaluations", progress.stale)
                break
            overdue = time.monotonic() - last_save > SECONDS_BETWEEN_SAVES
            due = progress.step % self.save_every == 0 if self.save_every else overdue
            if progress.step < steps and self.workers.sum(np.array([due]))[0]:  # by any clock
                self.folder.save_state(asdict(progress), self.learner.state())
                last_save = time.monotonic()
        if not progress.best:
            raise InputError(self._no_model(f"none of {progress.step} steps gave a finite model"))
        outcome = {
            "steps": progress.step,
            "skipped": progress.skipped,
            "examples": len(self.task.examples),
            "seconds": round(progress.seconds, 1),
            "how": self._how(),
            "best": progress.best,
        }
        self.folder.record(outcome)
        self.workers.wait()  # so that none leaves before the model is on the disk
        return outcome

    def _resume(self) -> Progress:
        progress = Progress()
        if saved := self.folder.load_state():
            fields, tensors = saved
            progress = Progress(scale=LossScale(**fields.pop("scale")), **fields)
            self.learner.restore(tensors)
            log.info("resuming after step %d", progress.step)
        if not self.workers.agree((progress.step, len(self.task.examples), self.folder.settings)):
            raise InputError(
                "the workers differ in their checkpoint, data or settings; every machine needs "
                f"the same command and files, and {self.folder.path} on a shared file system"
            )
        self.folder.cut_log(progress.step)
        return progress

    def _take_step(self, progress: Progress, steps: int) -> None:
        start = time.perf_counter()
        dynamic = self.learner.precision == "fp16"
        rate = self.recipe.rate_at(progress.step, steps)
        scale = progress.scale.value if dynamic else 1.0
        loss, norm, applied = self.learner.update(rate, scale, self._micro_batches(progress.step))
        seconds = time.perf_counter() - start

        progress.step += 1
        progress.skipped += not applied
        progress.seconds += seconds
        progress.scale.record(applied, dynamic)
        found = {"loss": loss, "gradient_norm": norm} if applied else {"skipped": True}
        timing = {"seconds": round(seconds, 3)}
        self._log(progress, found | {"rate": rate, "loss_scale": scale} | timing)
        if progress.scale.hopeless:
            reason = f"the gradients were not finite in the {progress.scale.failures} steps"
            raise InputError(self._no_model(f"{reason} up to step {progress.step}"))

    def _micro_batches(self, step: int) -> list[Batch]:
        """This worker's share of the step's batch, sorted by length so that little is padding."""
        share = [
            (self._example(position), np.random.default_rng([self.recipe.seed, position, 1]))
            for position in self._positions(step)[self.workers.rank :: self.workers.size]
        ]
        share.sort(key=lambda pair: self.task.length(pair[0]))
        return [
            self.task.collate(*zip(*share[start : start + self.micro_batch], strict=True))
            for start in range(0, len(share), self.micro_batch)
        ]

    def _positions(self, step: int) -> list[int]:
        """Of the step's examples, in the endless row of epochs."""
        batch = self.recipe.batch
        # A pool of several epochs would fill a batch with copies of one example.
        steps = max(min(POOL * self.task.grouped, len(self.task.examples) // batch), 1)
        pool, turn = divmod(step, steps)
        positions = list(range(pool * steps * batch, (pool + 1) * steps * batch))
        if steps > 1:
            positions.sort(key=lambda position: self.task.length(self._example(position)))
            turn = int(np.random.default_rng([self.recipe.seed, pool, 2]).permutation(steps)[turn])
        return positions[turn * batch : (turn + 1) * batch]

    def _example(self, position: int) -> Record:
        return self.task.examples[self.recipe.example_at(position, len(self.task.examples))]

    def _keep_if_best(self, progress: Progress) -> None:
        """By a held-out score. Where nothing is held out, the latest model is the best."""
        scores = self.task.evaluate(self.learner)
        if scores:
            # All take the leader's: one that rounded otherwise might stop early, and hang the rest.
            values = self.workers.sum(np.array(list(scores.values())) * self.workers.leads)
            scores = dict(zip(scores, values.tolist(), strict=True))
            self._log(progress, {f"held_out_{name}": value for name, value in scores.items()})
            summary = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
            log.info("step %d, held out: %s", progress.step, summary)
        better = not scores or self._merit(scores) > self._merit(progress.best)
        if not better or progress.skipped == progress.step:
            progress.stale += 1
            return
        progress.best, progress.stale = {"step": progress.step, **scores}, 0
        if self.workers.leads:
            provenance = {"trained_with": self._how(), "kept": progress.best}
            self.folder.publish(self.task.export(self.learner.weights(), provenance))

    def _merit(self, scores: Mapping[str, float]) -> tuple[float, ...]:
        """The loss settles a tie. No model, or one whose loss is not finite, is the worst."""
        if not math.isfinite(scores.get("loss", math.nan)):
            return (-math.inf,)
        first = -scores["loss"] if self.task.best_by == "loss" else scores[self.task.best_by]
        return first, -scores["loss"]

    def _log(self, progress: Progress, values: Mapping[str, float]) -> None:
        finite = {name: value if math.isfinite(value) else None for name, value in values.items()}
        self.folder.log({"step": progress.step, **finite})

    def _how(self) -> str:
        workers = f", {self.workers.size} workers" if self.workers.size > 1 else ""
        learner = self.learner
        return f"{learner.framework} on {learner.device} in {learner.precision}{workers}"

    def _no_model(self, reason: str) -> str:
        remedy = "resume with --precision fp32, or " * (self.learner.precision != "fp32")
        return f"training stopped: {reason}; {remedy}start again with a lower --rate"
