"""The network of each kind of scorer, and the weights that it starts from."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.keywords.head_training import UNITS, initial_head
from ms_finkw.keywords.one_pass import head_inputs
from ms_finkw.keywords.pair_scorer import pair_head_shapes
from ms_finkw.keywords.spans import FEATURES
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import TOKEN_INPUTS
from ms_finkw.training.learner import Tensors
from ms_finkw.training.recipe import Recipe

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


def starting_weights(checkpoint: Checkpoint, depth: int, kind: str, seed: int) -> Tensors:
    """The encoder's, and the head's where the checkpoint has them; the others are random."""
    random, width = np.random.default_rng(seed), checkpoint.config.hidden_size
    if kind == "pair":
        shapes = pair_head_shapes(width).items()
        head = {name: random.normal(0, 0.02 * (len(shape) > 1), shape) for name, shape in shapes}
    else:
        head = {f"span_head.{name}": value for name, value in initial_head(width, random).items()}
    stored = {name: x.shape for name, x in head.items() if checkpoint.shape_of(name) == x.shape}
    head = {name: value.astype(np.float32) for name, value in head.items()}
    return dict(checkpoint.weights(depth, "encoder.")) | head | checkpoint.head(stored)


def build_network(
    config: EncoderConfig, kind: str, weights: Mapping[str, np.ndarray], recipe: Recipe
) -> "Network":
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import BinaryLoss, PairClassifier, SpanClassifier, WithoutDropout
    from ms_finkw.runtime.graph import set_weights
    from ms_finkw.training.graph_learner import Network

    encoder = Encoder(config, recipe.dropout, recipe.freeze)
    if kind == "pair":
        model, inputs = PairClassifier(encoder), [*TOKEN_INPUTS]
    else:
        model = SpanClassifier(encoder, FEATURES, UNITS)
        inputs = [*TOKEN_INPUTS, *head_inputs(config.hidden_size)[1:]]
    set_weights(model, weights.items())
    per_logit, draws = ((None,), "float32"), ((None, None), "int32")
    return Network(
        model,
        BinaryLoss(model),
        [per_logit, per_logit, draws, *inputs],
        WithoutDropout(model),
        inputs,
        fresh=[name for name in weights if name.startswith(("classifier.", "span_head."))],
    )
