"""Running any task: claim its folder, set up the hardware, train or resume, and test."""

import abc
import functools
import logging
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from ms_finkw.checkpoints.config import RUN, read_json
from ms_finkw.checkpoints.family import Files, Shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import as_json
from ms_finkw.common.progress import Item, log
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.device import Hardware, has_kernels, precisions, training_hardware
from ms_finkw.runtime.workers import Workers, join_workers
from ms_finkw.training.batches import DiskList
from ms_finkw.training.learner import Batch, Learner, Tensors
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.settings import Resources, TrainingArguments
from ms_finkw.training.trainer import MicroBatch, Trainer

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import GraphLearner, Network

# The most tokens in one forward and backward pass of a full BERT.
TOKENS_PER_MICRO_BATCH = {"cpu": 1024, "gpu": 4096, "ascend": 8192}
SHARDS_ON = "ascend"


class TrainingContext(NamedTuple):
    """The hardware of a run."""

    hardware: Hardware
    workers: Workers


class Task(abc.ABC, Generic[Item]):
    """A training problem. It gives its data, network, loss and scores to a ``Runner``."""

    arguments: TrainingArguments
    settings: Mapping[str, Any]  # all that decides the weights, besides the arguments and the data
    provenance: Mapping[str, Any]  # where the model and the data came from
    network_key: Hashable = None  # tasks with the same key share one compiled graph
    best_by = "loss"  # the lowest loss, or the highest of another score
    grouped = False  # batch examples of similar length; it helps if a step is a single pass
    scores_file: str | None = None  # for what ``test`` returns

    def check(self) -> None:
        """Raise ``InputError`` for any problem that shows before the examples are made."""
        return

    @abc.abstractmethod
    def data_digest(self) -> object:
        """Return a hash of the data, so that a run resumes only on the same data."""

    @abc.abstractmethod
    def examples(self, context: TrainingContext) -> DiskList[Item] | Sequence[Item]:
        """Make the training examples, and all else that ``collate`` and ``evaluate`` need."""

    @abc.abstractmethod
    def length(self, example: Item) -> int:
        """Return the example's number of tokens."""

    @abc.abstractmethod
    def collate(self, examples: Sequence[Item], randoms: Sequence[np.random.Generator]) -> Batch:
        """Return the inputs of the loss. Each example has a generator for its dropout and masks."""

    @abc.abstractmethod
    def network(self) -> "Network":
        """Build the model and its loss, without weights."""

    @abc.abstractmethod
    def initial_weights(self, shapes: Shapes) -> Tensors:
        """Return the weights to start from, for a network with these parameters."""

    @abc.abstractmethod
    def cost(self) -> float:
        """Return the memory that a token takes, in units of one in a full BERT-base."""

    @abc.abstractmethod
    def evaluate(self, learner: Learner) -> dict[str, float]:
        """Return the held-out ``loss`` and other scores, or nothing if nothing is held out."""

    @abc.abstractmethod
    def export(self, weights: Tensors, provenance: Mapping[str, Any]) -> Files:
        """Return the files of a model with these weights."""

    def in_epoch(self, example: Item, epoch: int) -> Item:
        """Return the form that an example has in this epoch."""
        return example

    def eval_every(self, epoch: int, steps: int) -> int:
        """Return the default number of steps between evaluations, given those in an epoch."""
        return epoch

    def test(self, runner: "Runner", model: Path) -> dict[str, Any]:
        """Return the trained model's final scores. It is called only if ``scores_file`` is set."""
        raise NotImplementedError


class Runner:
    """Trains tasks on one set of hardware. Tasks with the same network share its compiled graph."""

    framework = "MindSpore"

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._learners: dict[Hashable, GraphLearner] = {}

    def run(self, task: Task[Any], out: Path) -> dict[str, Any]:
        """Train the task in ``out``, or resume it. Return its test scores, or else its outcome."""
        self.check_quickly(task, out)
        context = self.context
        folder = RunFolder(out, self._settings(task, with_data=True), context.workers.leads)
        with folder.claimed():
            if outcome := folder.outcome:
                log.info("%s has already finished", out)
                if finished := self._finished_result(task, folder):
                    return finished
            else:
                self._keep_the_precision(folder)
                examples = task.examples(self.context)
                learner = self.learner(task, task.initial_weights)
                sizes = self.micro_batch(task), self.resources.save_every
                outcome = Trainer(task, examples, learner, folder, *sizes, context.workers).run()
            if not task.scores_file:
                return outcome
            scores = task.test(self, out)
            context.workers.wait()
            folder.publish({task.scores_file: as_json(scores)})
            return scores

    def check(self, task: Task[Any], out: Path) -> None:
        """Check the settings and the folder as ``run`` does, without training."""
        self.check_quickly(task, out)
        if (out / RUN).exists():
            folder = RunFolder(out, self._settings(task, with_data=True), writes=False)
            with folder.claimed(), folder.locked():
                if folder.outcome:
                    self._finished_result(task, folder)
                else:
                    folder.load_state()

    def check_quickly(self, task: Task[Any], out: Path) -> None:
        """Run the checks that do not need to read all the data. The hardware is checked last."""
        RunFolder(out, self._settings(task, with_data=False)).check()
        task.check()
        self.check_arguments(task.arguments)

    def check_arguments(self, arguments: TrainingArguments) -> None:
        """Refuse a batch or an optimizer that does not suit the hardware."""
        (device, _), workers = self.context
        if arguments.batch < workers.size:
            raise InputError(
                f"a batch of {arguments.batch} cannot be shared by {workers.size} workers"
            )
        can_shard = (device, arguments.optimizer) == (SHARDS_ON, "bert-adam") and workers.size > 1
        if self.resources.shard_optimizer and not can_shard:
            raise InputError(
                "--shard-optimizer needs --optimizer bert-adam, and msrun on several Ascend cards"
            )

    @functools.cached_property
    def context(self) -> TrainingContext:
        """The hardware, which is set up on first use. Under msrun, that joins the other workers."""
        hardware = training_hardware(self.resources.device, self.resources.precision)
        if not (workers := join_workers()).leads:
            log.setLevel(logging.WARNING)
        return TrainingContext(hardware, workers)

    def micro_batch(self, task: Task[Any]) -> MicroBatch:
        """Return how much of a batch goes through the network at once."""
        hardware, examples = self.context.hardware, self.resources.micro_batch
        if examples and not has_kernels(hardware):
            return MicroBatch(examples)
        tokens = TOKENS_PER_MICRO_BATCH[hardware.device] / max(task.cost(), 1 / 4)
        if has_kernels(hardware):  # the kernels keep half as much for the gradient
            tokens *= 2
        return MicroBatch(examples or sys.maxsize, int(tokens))

    def learner(self, task: Task[Any], weights_for: Callable[[Shapes], Tensors]) -> Learner:
        """Return the task's network with a new optimizer and the weights from ``weights_for``."""
        from ms_finkw.runtime.graph import set_weights, shapes_of
        from ms_finkw.training.graph_learner import GraphLearner

        # The schedule is an input of the graph, and the rest of the arguments is compiled into it.
        arguments, (hardware, workers) = task.arguments, self.context
        key = type(task), task.network_key, replace(arguments, rate=1.0, steps=None), hardware
        if learner := self._learners.get(key):
            learner.restart(weights_for(shapes_of(learner.model)))
            return learner
        network, tokens = task.network(), self.micro_batch(task).tokens
        set_weights(network.model, weights_for(shapes_of(network.model)).items())
        sharded, level = self.resources.shard_optimizer, self.resources.jit_level
        learner = GraphLearner(network, arguments, hardware, workers.size, sharded, level, tokens)
        return self._learners.setdefault(key, learner)

    def _keep_the_precision(self, folder: RunFolder) -> None:
        """Resume in the run's own precision, unless another is asked for or the device lacks it."""
        (device, precision), workers = self.context
        # A checkpoint without one is from 0.1.0, which trained in fp32 on a CPU.
        own = folder.precision or ("fp32" if folder.has_state and device == "cpu" else precision)
        if self.resources.precision == "auto" and own in precisions(device):
            self.context = TrainingContext(Hardware(device, precision := own), workers)
        folder.precision = precision
        folder.record(None)

    def _settings(self, task: Task[Any], with_data: bool) -> dict[str, Any]:
        """Return the settings that identify this run."""
        data = {"data_sha256": task.data_digest()} if with_data else {}
        return {**stored_arguments(task.arguments), **task.settings, **data}

    def _finished_result(self, task: Task[Any], folder: RunFolder) -> dict[str, Any] | None:
        """Return what a finished run gave, or None if it was stopped before its test."""
        if task.scores_file:
            path = folder.path / task.scores_file
            return read_json(path) if path.exists() else None
        load_checkpoint(folder.path, None)  # which refuses a model that is no longer whole
        return folder.outcome


def stored_arguments(arguments: TrainingArguments) -> dict[str, Any]:
    """Return the arguments as run.json holds them."""
    return asdict(arguments) | {"rate": arguments.peak_rate}


def encoder_cost(config: EncoderConfig, skipped: int = 0) -> float:
    """Return ``Task.cost`` for an encoder without ``skipped`` layers. A head counts as a layer."""
    return (config.num_hidden_layers - skipped + 1) * config.hidden_size / (13 * 768)
