import numpy as np
import pytest

from ms_finkw.forecasting.models import PaperLstm
from ms_finkw.forecasting.settings import ForecastSettings


def test_training_and_forecasts_match_pytorch():
    torch = pytest.importorskip("torch")
    inputs = np.random.default_rng(1).uniform(10, 20, (150, 2))
    targets = inputs[:130].sum(1)
    ours = PaperLstm(ForecastSettings(epochs=20, repeats=1)).fit(
        inputs[:130], targets, np.ones(130)
    )(inputs)[0, 130:]

    random = np.random.default_rng(0)
    lstm, out = torch.nn.LSTM(2, 10, batch_first=True), torch.nn.Linear(10, 1)
    weights = [*lstm.parameters(), *out.parameters()]
    for weight in weights:
        weight.data = torch.tensor(random.uniform(-(10**-0.5), 10**-0.5, weight.shape)).float()
    scaled = torch.tensor((inputs - inputs[:130].min(0)) / np.ptp(inputs[:130], axis=0)).float()
    x = torch.stack([scaled[day - 29 : day + 1] for day in range(29, 150)])
    y = torch.tensor((targets[29:] - targets.min()) / np.ptp(targets)).float()
    adam = torch.optim.Adam(weights, 6e-4)
    for _ in range(20):
        for batch in torch.tensor(random.permutation(len(y))).split(64):
            adam.zero_grad()
            (out(lstm(x[batch])[0][:, -1])[:, 0] - y[batch]).square().mean().backward()
            adam.step()
    theirs = out(lstm(x[len(y) :])[0][:, -1])[:, 0].detach().numpy()
    np.testing.assert_allclose(ours, theirs * np.ptp(targets) + targets.min(), atol=1e-3)
