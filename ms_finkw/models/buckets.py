"""T5's positions: a learned bias for each head and each bucket of distances."""

import math

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.config import T5Config
from ms_finkw.models.layers import parameter

MASKED = -1e9  # T5's scores are not scaled, and reach the thousands. They are summed in fp32.


class PositionBias(nn.Cell):
    """Masks [B, Q] and [B, K] -> what is added to the scores, [B, H, Q, K].

    The queries are the last Q of the keys. Padding is hidden, and if ``causal`` so is the future.
    """

    def __init__(self, config: T5Config, causal: bool) -> None:
        super().__init__()
        self.reach = config.relative_attention_max_distance
        self.table = parameter(config.relative_attention_num_buckets, config.num_heads)
        distances = np.arange(-self.reach, self.reach + 1)
        self.buckets = Tensor(buckets_of(distances, config, causal))
        self.future = Tensor((MASKED * (distances > 0) * causal).astype(np.float32))

    def construct(self, queries: Tensor, keys: Tensor) -> Tensor:
        places = ops.CumSum()(ops.ones_like(keys[0]), 0)
        distances = places.reshape(1, -1) - places[-queries.shape[1] :].reshape(-1, 1)
        rows = (ops.minimum(ops.relu(distances + self.reach), 2.0 * self.reach)).astype(ms.int32)
        by_distance = ops.gather(self.table, self.buckets, 0).transpose(1, 0) + self.future
        padding = ((1.0 - keys) * MASKED).expand_dims(1).expand_dims(1)
        return ops.gather(by_distance, rows, 1).expand_dims(0) + padding


def buckets_of(distances: np.ndarray, config: T5Config, causal: bool) -> np.ndarray:
    """For key - query. Half of a direction's buckets are exact, and the rest grow by a factor."""
    count = config.relative_attention_num_buckets // (1 if causal else 2)
    exact, sizes = count // 2, np.maximum(-distances, 0) if causal else np.abs(distances)
    # In fp32 and in this order, as transformers has it: a bucket's edge may hang on the rounding.
    logs = np.log(np.maximum(sizes, 1).astype(np.float32) / np.float32(exact))
    shares = logs / np.float32(math.log(config.relative_attention_max_distance / exact))
    far = np.minimum(exact + (shares * np.float32(count - exact)).astype(int), count - 1)
    return (np.where(sizes < exact, sizes, far) + count * (distances > 0) * (not causal)).astype(
        "i4"
    )
