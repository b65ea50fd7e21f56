"""The weights that a training run starts from."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mindspore import nn

BERT_DEVIATION = 0.02


def start_from(
    cell: "nn.Cell",
    trained: Iterable[tuple[str, np.ndarray]],
    seed: int,
    deviation: float | None = BERT_DEVIATION,
) -> list[str]:
    """Gives ``cell`` the ``trained`` weights and random ones for the rest, and names the rest.

    A matrix is normal with ``deviation``, or for None with 1 / sqrt(its inputs). Vectors are 0, and
    a norm's scale is 1.
    """
    from ms_finkw.runtime.graph import set_weights

    weights, random = dict(trained), np.random.default_rng(seed)
    fresh = {name: x.shape for name, x in cell.parameters_and_names() if name not in weights}
    for name, shape in fresh.items():
        spread = (deviation or 1 / math.sqrt(shape[-1])) * (len(shape) > 1)
        weights[name] = random.normal(name.endswith("gamma"), spread, shape).astype(np.float32)
    set_weights(cell, weights.items())
    return list(fresh)
