"""The tagger's cells, for training and for use."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw import defaults
from ms_finkw.causes.passages import FLAGS, Passage
from ms_finkw.causes.tags import LEGAL, TAGS
from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import Signature, pad
from ms_finkw.training.recipe import Recipe, check_length
from ms_finkw.training.start import completed

if TYPE_CHECKING:
    from ms_finkw.models.tagger import CauseHead
    from ms_finkw.runtime.graph import Graph
    from ms_finkw.training.graph_learner import Network

UNITS = 128
# One layer of self-attention over the flags, with the openings of words as its two segments.
GRAMMAR = EncoderConfig(len(FLAGS), 32, 1, 2, 64, "sinusoidal", "tanh", max_relative_position=8)
TRANSITIONS = "cause_head.transitions"
PER_TOKEN: Signature = (None, None), "int32"
MASK: Signature = (None, None), "float32"


@dataclass(frozen=True)
class Design:
    layers: int | None = None  # of the encoder's; by default two thirds
    max_length: int = defaults.CAUSE_LENGTH
    part_of_speech: bool = True
    test_share: float = defaults.TEST_SHARE

    def __post_init__(self) -> None:
        check_length(self.max_length)
        if not 0 <= self.test_share < 1:
            raise InputError("--test-share must be at least 0 and below 1")


def build_head(width: int, part_of_speech: bool, dropout: float = 0.0) -> "CauseHead":
    from ms_finkw.models.tagger import CauseHead

    return CauseHead(width, UNITS, GRAMMAR if part_of_speech else None, len(TAGS), dropout)


def build_network(
    config: EncoderConfig,
    weights: Mapping[str, np.ndarray],
    part_of_speech: bool,
    recipe: Recipe,
    tokens: Sequence[Signature],
) -> "Network":
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import WithoutDropout
    from ms_finkw.models.tagger import Tagger, TaggerLoss
    from ms_finkw.runtime.graph import set_weights, shapes_of
    from ms_finkw.training.graph_learner import Network

    head = build_head(config.hidden_size, part_of_speech, recipe.dropout)
    model = Tagger(Encoder(config, recipe.dropout, recipe.freeze), head)
    shapes = shapes_of(model)
    set_weights(model, completed(shapes, weights, recipe.seed, deviation=None).items())
    fresh = shapes.keys() - weights.keys()
    inputs = [*tokens, PER_TOKEN, PER_TOKEN]
    batch = [PER_TOKEN, PER_TOKEN, *inputs]  # after the labels and the draws
    return Network(model, TaggerLoss(model, LEGAL), batch, WithoutDropout(model), inputs, fresh)


def grammar_of(passages: Sequence[Passage]) -> list[np.ndarray]:
    return [pad([x.flags for x in passages])[0], pad([x.openings for x in passages])[0]]


@functools.cache
def crf() -> tuple["Graph", "Graph"]:
    """``Viterbi`` and ``CrfLoss``. They take the transitions as input, so all models share them."""
    from ms_finkw.models.crf import CrfLoss, Viterbi
    from ms_finkw.runtime.graph import Graph

    tags = len(TAGS)
    inputs: list[Signature] = [((None, None, tags), "float32"), ((tags, tags), "float32"), MASK]
    return Graph(Viterbi(LEGAL), *inputs), Graph(CrfLoss(LEGAL), *inputs, PER_TOKEN)
