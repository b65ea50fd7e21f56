"""The hardware of a training run, and a trainer on it."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.progress import log
from ms_finkw.runtime.device import use_device
from ms_finkw.runtime.precision import choose_precision
from ms_finkw.runtime.workers import Workers, join_workers
from ms_finkw.training.learner import Learner
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.trainer import Task, Trainer

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import GraphLearner, Network

# In one forward and backward pass of a whole BERT.
TOKENS_PER_MICRO_BATCH = {"cpu": 1024, "gpu": 4096, "ascend": 8192}
SHARDS_ON = "ascend"


@dataclass(frozen=True)
class Rig:
    resources: Resources
    device: str
    precision: str
    workers: Workers

    def learner(self, network: "Network", recipe: Recipe) -> "GraphLearner":
        from ms_finkw.training.graph_learner import GraphLearner

        sharded = self.resources.shard_optimizer
        return GraphLearner(
            network, recipe, self.device, self.precision, self.workers.size, sharded
        )

    def train(
        self, task: Task[Any], learner: Learner, recipe: Recipe, folder: RunFolder, cost: float
    ) -> dict[str, Any]:
        """An example needs at most as much memory as ``cost`` tokens in a whole BERT."""
        fitting = max(int(TOKENS_PER_MICRO_BATCH[self.device] / cost), 1)
        micro_batch, save_every = self.resources.micro_batch or fitting, self.resources.save_every
        return Trainer(task, learner, recipe, folder, micro_batch, save_every, self.workers).run()


def cost_of(config: EncoderConfig, tokens: int, skipped: int = 0) -> float:
    """For ``Rig.train``, where ``skipped`` layers have run already. A head counts as one layer."""
    return tokens * (config.num_hidden_layers - skipped + 1) * config.hidden_size / (13 * 768)


def set_up(resources: Resources, recipe: Recipe, baseline: bool = False) -> Rig:
    """Joins the other workers, if there are any. ``baseline`` is PyTorch, which works alone."""
    device, precision = choose_hardware(resources, baseline)
    workers = Workers() if baseline else join_workers()
    if recipe.batch < workers.size:
        raise InputError(f"a batch of {recipe.batch} cannot be shared by {workers.size} workers")
    if resources.shard_optimizer:
        if (device, recipe.optimizer) != (SHARDS_ON, "bert-adam") or workers.size == 1:
            raise InputError(
                "--shard-optimizer needs --optimizer bert-adam, and msrun on several Ascend cards"
            )
        from ms_finkw.training.sharding import switch_on_sharding

        switch_on_sharding()
    if not workers.leads:
        log.setLevel(logging.WARNING)
    return Rig(resources, device, precision, workers)


def choose_hardware(resources: Resources, baseline: bool = False) -> tuple[str, str]:
    """The device and the precision."""
    if baseline:
        from ms_finkw.baseline.bert import check_device

        return check_device(resources.device), "fp32"
    device = use_device(resources.device)
    return device, choose_precision(resources.precision, device)
