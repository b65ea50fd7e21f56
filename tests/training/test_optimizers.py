import mindspore as ms
import numpy as np
import pytest
from mindspore import nn

from ms_finkw.runtime.graph import Graph
from ms_finkw.training import adam_kernel
from ms_finkw.training.optimizers import AdamW, Lamb

# "large" has a trust ratio over the clip, and "zero" has neither a weight nor a gradient.
SIZES = {"matrix": 0.05, "large": 4.0, "fresh": 0.05, "bias": 0.05, "zero": 0.0}
DECAY, RATE = 0.01, 1e-3


class Apply(nn.Cell):
    def __init__(self, optimizer):
        super().__init__(auto_prefix=False)
        self.optimizer = optimizer

    def construct(self, rate, *gradients):
        self.optimizer(self.optimizer.layout.join(gradients), rate)
        return rate


def by_the_equations(kind, name, w, gradients):
    m = v = 0
    for t, g in enumerate(gradients, 1):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        m_hat, v_hat = (m, v) if kind == "bert-adam" else (m / (1 - 0.9**t), v / (1 - 0.999**t))
        u = m_hat / (np.sqrt(v_hat) + 1e-6) + (0 if name == "bias" else DECAY * w)
        if kind == "lamb" and name in ("matrix", "large"):
            u *= min(np.linalg.norm(w) / np.linalg.norm(u), 10)
        w = w - RATE * u
    return w


@pytest.mark.parametrize("kind", ["lamb", "adamw", "bert-adam"])
@pytest.mark.parametrize("by_kernel", [False, True])
def test_fifty_steps_match_the_equations(kind, by_kernel, monkeypatch):
    monkeypatch.setattr(adam_kernel, "VALUES_AT_ONCE", 10)
    random = np.random.default_rng(0)
    start = {n: random.normal(0, s, 6 if n == "bias" else (4, 6)) for n, s in SIZES.items()}
    gradients = {n: random.normal(0, SIZES[n] > 0, (50, *w.shape)) for n, w in start.items()}
    weights = [ms.Parameter(w.astype("f4"), name) for name, w in start.items()]
    optimizer = (
        Lamb(weights, DECAY, 1e-6, fresh=["fresh"])
        if kind == "lamb"
        else AdamW(weights, DECAY, 1e-6, corrected=kind == "adamw")
    )
    step = Graph(Apply(optimizer))
    for t in range(50):
        parts = [g[t].astype("f4") for g in gradients.values()]
        if by_kernel:
            flat = np.concatenate([*map(np.ravel, parts), np.zeros(optimizer.layout.spare, "f4")])
            adam_kernel.adam_step(optimizer, 2 * flat, 0.5, RATE)
        else:
            step(np.float32(RATE), *parts)
    for weight, (name, w) in zip(weights, start.items(), strict=True):
        expected = by_the_equations(kind, name, w, gradients[name])
        np.testing.assert_allclose(weight.asnumpy(), expected, rtol=0, atol=1e-5, err_msg=name)
