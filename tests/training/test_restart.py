import numpy as np

from ms_finkw.forecasting.models import initial_weights
from ms_finkw.models.lstm import Lstm, SquaredError
from ms_finkw.runtime.graph import Graph, get_weights, set_weights
from ms_finkw.training.optimizers import AdamW, WeightLoader
from ms_finkw.training.small_models import SmallStep


def test_a_restarted_run_equals_the_first():
    random, model = np.random.default_rng(0), Lstm(3, 4)
    start, optimizer = initial_weights(model, random), AdamW(model.trainable_params())
    set_weights(model, start.items())
    step, restart = Graph(SmallStep(SquaredError(model), optimizer)), WeightLoader(optimizer)
    windows, ones = random.normal(size=(8, 5, 3)).astype(np.float32), np.ones(8, np.float32)

    def train():
        for _ in range(5):
            step(np.array(0.01, np.float32), windows, ones, ones)
        return get_weights(model)

    first = train()
    assert not np.allclose(first["out.bias"], start["out.bias"], atol=0.01)
    restart(start)
    np.testing.assert_equal(train(), first)
