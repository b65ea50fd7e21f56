"""The training loop, for every task.

A step's examples, their dropout and the learning rate follow from the seed and the step's number
alone. So a checkpoint needs only that number to hold the data position and the random state, and
any number of workers sees the same batches.
"""

import functools
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import Item, log, track
from ms_finkw.runtime.device import precisions
from ms_finkw.runtime.workers import Workers
from ms_finkw.training.batches import DiskList
from ms_finkw.training.learner import Batch, Learner
from ms_finkw.training.run_folder import RunFolder

if TYPE_CHECKING:
    from ms_finkw.training.runner import Task

INITIAL_LOSS_SCALE = 2.0**10  # small, as the loss is a sum over the micro-batch, not a mean
MAX_LOSS_SCALE = 2.0**24
STEPS_TO_DOUBLE = 500
MAX_FAILED_STEPS = 10

SECONDS_BETWEEN_SAVES = 600
STEPS_PER_POOL = 8  # steps whose examples may be regrouped by length


class MicroBatch(NamedTuple):
    """The most examples in one forward and backward pass, and the most tokens with padding."""

    examples: int
    tokens: int = sys.maxsize

    def cuts(self, lengths: Sequence[int]) -> list[slice]:
        """Cut examples of rising length into passes. One that is over the limit goes alone."""
        starts = [0]
        for index, length in enumerate(lengths[1:], 1):
            count = index - starts[-1] + 1
            if count > self.examples or count * length > self.tokens:
                starts.append(index)
        return list(map(slice, starts, [*starts[1:], len(lengths)]))


@dataclass
class LossScale:
    """The fp16 loss scale. It halves when a step overflows, and doubles after many good ones."""

    value: float = INITIAL_LOSS_SCALE
    good_steps: int = 0
    failures: int = 0  # failed steps in a row that a smaller scale could not have saved

    def record(self, applied: bool, dynamic: bool) -> None:
        """Update the scale after a step. Only fp16 is ``dynamic``; bf16 and fp32 use 1."""
        if applied:
            self.failures, self.good_steps = 0, (self.good_steps + 1) % STEPS_TO_DOUBLE
            if dynamic and not self.good_steps:
                self.value = min(2 * self.value, MAX_LOSS_SCALE)
        elif dynamic and self.value > 1:
            self.value, self.good_steps = self.value / 2, 0
        else:
            self.failures += 1

    @property
    def has_diverged(self) -> bool:
        """Whether so many steps have had non-finite gradients that training must stop."""
        return self.failures >= MAX_FAILED_STEPS


@dataclass
class TrainerState:
    step: int = 0
    skipped: int = 0
    seconds: float = 0.0  # in training steps, the compilation included
    best: dict[str, float] = field(default_factory=dict)  # the kept model's step and scores
    stale: int = 0  # evaluations since then
    scale: LossScale = field(default_factory=LossScale)


@dataclass
class Trainer(Generic[Item]):
    task: "Task[Item]"
    examples: DiskList[Item] | Sequence[Item]
    learner: Learner
    folder: RunFolder
    micro_batch: MicroBatch
    save_every: int | None = None
    workers: Workers = field(default_factory=Workers)

    def run(self) -> dict[str, Any]:
        """Train from the last checkpoint to the end, and return the outcome."""
        arguments = self.task.arguments
        steps = arguments.total_steps(len(self.examples))
        epoch = math.ceil(len(self.examples) / arguments.batch)
        state = self._resume()
        log.info("training %d steps of %d with %s", steps, arguments.batch, self._setup())
        eval_every = arguments.eval_every or self.task.eval_every(epoch, steps)
        last_save = time.monotonic()
        for micro_batches in prefetched(self._micro_batches, range(state.step, steps), "training"):
            self._take_step(state, steps, micro_batches)
            if state.step % eval_every == 0 or state.step == steps:
                self._keep_if_best(state)
            if state.stale == arguments.patience:
                log.info("stopping early: no better in %d evaluations", state.stale)
                break
            overdue = time.monotonic() - last_save > SECONDS_BETWEEN_SAVES
            due = state.step % self.save_every == 0 if self.save_every else overdue
            if self.learner.sharded:  # then all the workers save together, whichever clock says so
                due = bool(self.workers.sum(np.array([due]))[0])
            if due and state.step < steps:
                self.folder.save_state(asdict(state), self.learner.state())
                last_save = time.monotonic()
        if not state.best:
            raise InputError(
                self._failure_message(f"none of {state.step} steps gave a finite model")
            )
        outcome = {
            "steps": state.step,
            "skipped": state.skipped,
            "examples": len(self.examples),
            "seconds": round(state.seconds, 1),
            "how": self._setup(),
            "best": state.best,
        }
        self.folder.record(outcome)
        self.workers.wait()  # so that none leaves before the model is on the disk
        return outcome

    def _resume(self) -> TrainerState:
        """Restore the saved state or start a new one, and check that all workers agree on it."""
        state = TrainerState()
        if saved := self.folder.load_state():
            fields, tensors = saved
            state = TrainerState(scale=LossScale(**fields.pop("scale")), **fields)
            self.learner.restore(tensors)
            log.info("resuming after step %d", state.step)
        if not self.workers.agree((state.step, len(self.examples), self.folder.settings)):
            raise InputError(
                "the workers differ in their checkpoint, data or settings; every machine needs "
                f"the same command and files, and {self.folder.path} on a shared file system"
            )
        self.folder.cut_log(state.step)
        return state

    def _take_step(self, state: TrainerState, steps: int, batches: Sequence[Batch]) -> None:
        """Train on one batch, update and log ``state``, and raise if training has diverged."""
        start = time.perf_counter()
        dynamic = self.learner.precision == "fp16"
        rate = self.task.arguments.rate_at(state.step, steps)
        scale = state.scale.value if dynamic else 1.0
        loss, norm, applied = self.learner.update(rate, scale, batches)
        seconds = time.perf_counter() - start

        state.step += 1
        state.skipped += not applied
        state.seconds += seconds
        state.scale.record(applied, dynamic)
        found = {"loss": loss, "gradient_norm": norm} if applied else {"skipped": True}
        timing = {"seconds": round(seconds, 3)}
        self._log(state, found | {"rate": rate, "loss_scale": scale} | timing)
        if state.scale.has_diverged:
            reason = f"the gradients were not finite in the {state.scale.failures} steps"
            raise InputError(self._failure_message(f"{reason} up to step {state.step}"))

    def _micro_batches(self, step: int) -> list[Batch]:
        """Return this worker's share of the step's batch, sorted by length for less padding."""
        seed = self.task.arguments.seed
        share = [
            (self._example(position), np.random.default_rng([seed, position, 1]))
            for position in self._positions(step)[self.workers.rank :: self.workers.size]
        ]
        share.sort(key=lambda pair: self.task.length(pair[0]))
        cuts = self.micro_batch.cuts([self.task.length(example) for example, _ in share])
        return [self.task.collate(*zip(*share[cut], strict=True)) for cut in cuts]

    def _positions(self, step: int) -> list[int]:
        """Return the positions of the step's examples, counted through all epochs."""
        batch, seed = self.task.arguments.batch, self.task.arguments.seed
        # A pool of several epochs would fill a batch with copies of one example.
        steps = max(min(STEPS_PER_POOL, len(self.examples) // batch), 1) if self.task.grouped else 1
        pool, turn = divmod(step, steps)
        positions = list(range(pool * steps * batch, (pool + 1) * steps * batch))
        if steps > 1:
            positions.sort(key=lambda position: self.task.length(self._example(position)))
            turn = int(np.random.default_rng([seed, pool, 2]).permutation(steps)[turn])
        return positions[turn * batch : (turn + 1) * batch]

    def _example(self, position: int) -> Item:
        """Return the example at this position in the shuffled order of all epochs."""
        example = self.examples[example_at(position, len(self.examples), self.task.arguments.seed)]
        return self.task.in_epoch(example, position // len(self.examples))

    def _keep_if_best(self, state: TrainerState) -> None:
        """Evaluate the model, and save it if it is the best so far, or if nothing is held out."""
        scores = self.task.evaluate(self.learner)
        if scores:
            # Use rank 0's scores. A worker that rounds differently could stop early and hang all.
            values = self.workers.sum(np.array(list(scores.values())) * self.workers.leads)
            scores = dict(zip(scores, values.tolist(), strict=True))
            self._log(state, {f"held_out_{name}": value for name, value in scores.items()})
            summary = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
            log.info("step %d, held out: %s", state.step, summary)
        better = not scores or self._rank_key(scores) > self._rank_key(state.best)
        if not better or state.skipped == state.step:
            state.stale += 1
            return
        state.best, state.stale = {"step": state.step, **scores}, 0
        if self.workers.leads:
            provenance = {**self.task.provenance, **self.folder.settings}
            provenance |= {"trained_with": self._setup(), "kept": state.best}
            self.folder.publish(self.task.export(self.learner.weights(), provenance))

    def _rank_key(self, scores: Mapping[str, float]) -> tuple[float, ...]:
        """Return a key that is higher for a better model. The loss breaks a tie.

        Empty scores, and a loss that is not finite, rank last.
        """
        if not math.isfinite(scores.get("loss", math.nan)):
            return (-math.inf,)
        first = -scores["loss"] if self.task.best_by == "loss" else scores[self.task.best_by]
        return first, -scores["loss"]

    def _log(self, state: TrainerState, values: Mapping[str, float]) -> None:
        """Write the values to the run's log under the current step, with null if not finite."""
        finite = {name: value if math.isfinite(value) else None for name, value in values.items()}
        self.folder.log({"step": state.step, **finite})

    def _setup(self) -> str:
        """Describe the framework, device, precision and number of workers in one line."""
        workers = f", {self.workers.size} workers" if self.workers.size > 1 else ""
        learner = self.learner
        return f"{learner.framework} on {learner.device} in {learner.precision}{workers}"

    def _failure_message(self, reason: str) -> str:
        """Return a message that says why training stopped, and what to try next."""
        finer = self.learner.precision != "fp32" and "fp32" in precisions(self.learner.device)
        remedy = "resume with --precision fp32, or " if finer else ""
        return f"training stopped: {reason}; {remedy}start again with a lower --rate"


def prefetched(
    collate: Callable[[int], list[Batch]], steps: range, label: str
) -> Iterator[list[Batch]]:
    """Yield each step's batches, and meanwhile collate those of the next step in another thread."""
    with ThreadPoolExecutor(1) as background:
        following = background.submit(collate, steps.start)
        for step in track(steps, label):
            ready, following = following.result(), background.submit(collate, step + 1)
            yield ready


def example_at(position: int, examples: int, seed: int) -> int:
    """Return the index of the example at a position in the series of shuffled epochs."""
    epoch, place = divmod(position, examples)
    return int(_epoch_order(seed, epoch, examples)[place])


@functools.lru_cache(maxsize=2)
def _epoch_order(seed: int, epoch: int, examples: int) -> np.ndarray:
    """Return the examples' indices in the shuffled order for this seed and epoch."""
    order = np.arange(examples, dtype=np.uint32)
    np.random.default_rng([seed, epoch]).shuffle(order)
    return order
