"""The weights of a new T5."""

import math

import numpy as np

from ms_finkw.checkpoints.names import Shapes
from ms_finkw.models.config import T5Config
from ms_finkw.training.learner import Tensors
from ms_finkw.training.start import completed

NEAREST = 5.0  # a neighbour's bias, with which it outweighs 148 distant tokens


def new_weights(shapes: Shapes, config: T5Config, seed: int) -> Tensors:
    """On T5's own scales, and with two habits that give a short run a small lead.

    Each head prefers near tokens. And the decoder's queries begin as the keys that they meet, so a
    sentinel finds its gap in the source.
    """
    weights = completed(shapes, {}, seed, deviation=None)
    weights["words"] *= math.sqrt(config.d_model)
    for name in weights:
        if name.endswith(".q.weight"):  # smaller, for the 1 / sqrt(d) that T5's attention lacks
            weights[name] = weights[name.replace("cross.q", "cross.k")] / math.sqrt(config.d_kv)

    buckets, heads = np.arange(config.relative_attention_num_buckets), np.arange(config.num_heads)
    side, distance = np.divmod(buckets, len(buckets) // 2)
    faces = (side[:, None] == heads % 2) & (distance[:, None] > 0)  # left and right, in turn
    weights["encoder.positions.table"][:] = faces * _falling(distance - 1, heads // 2)
    weights["decoder.positions.table"][:] = _falling(buckets, heads)
    return weights


def _falling(distances: np.ndarray, halvings: np.ndarray) -> np.ndarray:
    """[buckets, heads]: from ``NEAREST`` to 0, on slopes of 1, 1/2, 1/4 and so on."""
    return np.maximum(NEAREST - np.outer(distances, 0.5**halvings), 0)
