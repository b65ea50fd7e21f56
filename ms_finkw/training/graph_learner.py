"""The learner for MindSpore cells."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import mindspore as ms
import numpy as np
from mindspore import nn

from ms_finkw.models.layers import set_precision
from ms_finkw.runtime.batching import Signature
from ms_finkw.runtime.graph import Graph, get_weights, shapes_of
from ms_finkw.runtime.workers import join_workers
from ms_finkw.training.learner import Batch, Tensors, Update, is_frozen
from ms_finkw.training.optimizers import AdamW, Lamb
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.restart import Restart
from ms_finkw.training.sharding import ShardedAdam
from ms_finkw.training.step import TrainStep

EPSILON = 1e-6  # as in Google's and Huawei's code


class Network(NamedTuple):
    model: nn.Cell
    loss: nn.Cell  # *batch -> (sum, count)
    batch: Sequence[Signature]
    inference: nn.Cell  # *inputs -> output
    inputs: Sequence[Signature]
    fresh: Collection[str] = ()  # the weights that were not pre-trained


class GraphLearner:
    framework = "MindSpore"

    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        device: str,
        precision: str,
        workers: int = 1,
        sharded: bool = False,
    ) -> None:
        self.model, self.device, self.precision = network.model, device, precision
        set_precision(self.model, precision)
        weights = [w for w in self.model.trainable_params() if not is_frozen(w.name, recipe.freeze)]
        self.optimizer: AdamW
        if sharded:
            self.optimizer = ShardedAdam(weights, recipe.decay, EPSILON)
        elif recipe.optimizer == "lamb":
            self.optimizer = Lamb(weights, recipe.decay, EPSILON, network.fresh)
        else:
            self.optimizer = AdamW(weights, recipe.decay, EPSILON, recipe.optimizer == "adamw")
        step = TrainStep(network.loss, self.optimizer, recipe.clip, workers, device == "ascend")
        self.step = Graph(step, ((), "float32"), ((), "float32"), ((), "bool_"), *network.batch)
        self.inference = Graph(network.inference, *network.inputs)
        frozen = [w for w in self.model.trainable_params() if is_frozen(w.name, recipe.freeze)]
        self.restart = Restart(self.optimizer, frozen)  # from other weights, all of them

    def update(self, rate: float, scale: float, micro_batches: Sequence[Batch]) -> Update:
        settings = np.array(rate, np.float32), np.array(scale, np.float32)
        for number, batch in enumerate(micro_batches, 1):
            loss, norm, applied = self.step(
                *settings, np.array(number == len(micro_batches)), *batch
            )
        return Update(float(loss), float(norm), bool(applied))

    def predict(self, *inputs: np.ndarray) -> np.ndarray:
        return self.inference(*inputs)

    def weights(self) -> Tensors:
        return get_weights(self.model)

    def state(self) -> Tensors:
        state = {parameter.name: np.array(parameter.asnumpy()) for parameter in self._changing()}
        if isinstance(self.optimizer, ShardedAdam):  # then each moment is with one worker
            for weight, kind in itertools.product(self.optimizer.weights, "mv"):
                own = state.get(name := f"{kind}.{weight.name}", np.zeros(weight.shape, np.float32))
                state[name] = join_workers().sum(own)
        return state

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.restart(self.weights() | dict(state))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return shapes_of(self.model)

    def _changing(self) -> tuple[ms.Parameter, ...]:
        return (*self.optimizer.weights, *self.optimizer.m, *self.optimizer.v, self.optimizer.t)
