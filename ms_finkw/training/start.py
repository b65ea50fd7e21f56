"""The weights that a training run starts from."""

import math
from collections.abc import Mapping

import numpy as np

from ms_finkw.checkpoints.names import Shapes
from ms_finkw.training.learner import Tensors

BERT_DEVIATION = 0.02


def completed(
    shapes: Shapes,
    trained: Mapping[str, np.ndarray],
    seed: int,
    deviation: float | None = BERT_DEVIATION,
) -> Tensors:
    """The ``trained`` weights, and random ones for the rest of ``shapes``.

    A matrix is normal with ``deviation``, or for None with 1 / sqrt(its inputs). Vectors are 0, and
    a norm's scale is 1.
    """
    weights, random = dict(trained), np.random.default_rng(seed)
    for name, shape in shapes.items():
        if name not in weights:
            spread = (deviation or 1 / math.sqrt(shape[-1])) * (len(shape) > 1)
            weights[name] = random.normal(name.endswith("gamma"), spread, shape).astype(np.float32)
    return weights
