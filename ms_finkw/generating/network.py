"""A T5 in training: its cells, its batches, and how well it knows held-out targets."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ms_finkw.generating.generator import IDS, MASK
from ms_finkw.models.config import T5Config
from ms_finkw.runtime.batching import Signature, pad
from ms_finkw.training.batches import draws_for, inference_batches
from ms_finkw.training.recipe import Recipe

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


class Example(NamedTuple):
    source: np.ndarray
    target: np.ndarray

    def length(self) -> int:
        return max(len(self.source), len(self.target))


def build_network(config: T5Config, recipe: Recipe) -> "Network":
    """Without weights."""
    from ms_finkw.models.t5 import T5
    from ms_finkw.models.t5_uses import TargetLoss, TargetScores
    from ms_finkw.training.graph_learner import Network

    model = T5(config, recipe.dropout)
    flat: Signature = (None,), "int32"
    inputs = [flat, IDS, MASK, IDS, flat]
    return Network(model, TargetLoss(model), [IDS, *inputs], TargetScores(model), inputs)


def cost_of(config: T5Config, tokens: int) -> float:
    """For ``Rig.train``. A target is seldom half as long as its source."""
    layers = config.num_layers + config.num_decoder_layers / 2 + 1
    return tokens * layers * config.d_model / (13 * 768)


def inputs_of(config: T5Config, examples: Sequence[Example]) -> list[np.ndarray]:
    """The targets' tokens, the sources and their mask, the shifted targets, and the real places."""
    shifted, real = pad([[config.decoder_start_token_id, *x.target[:-1]] for x in examples])
    answers = np.concatenate([example.target for example in examples], dtype=np.int32)
    places = np.flatnonzero(real).astype(np.int32)
    return [answers, *pad([example.source for example in examples]), shifted, places]


def collate(
    config: T5Config, examples: Sequence[Example], randoms: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    return [draws_for(map(Example.length, examples), randoms), *inputs_of(config, examples)]


def scored(
    config: T5Config, examples: Sequence[Example], predict: Callable[..., np.ndarray], device: str
) -> Iterator[tuple[Example, np.ndarray, np.ndarray]]:
    """Each example, its target's losses, and whether greedy search would write each token."""
    for chosen in inference_batches(examples, Example.length, device):
        ends = np.cumsum([len(example.target) for example in chosen])[:-1]
        losses, right = predict(*inputs_of(config, chosen)).astype(float)
        yield from zip(chosen, np.split(losses, ends), np.split(right > 0, ends), strict=True)
