"""The paper's forecaster."""

from mindspore import Tensor, nn

from ms_finkw.models.layers import add_up


class Lstm(nn.Cell):
    """One LSTM layer, and a linear map of its last state: [B, days, inputs] -> [B]."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True)
        self.out = nn.Dense(units, 1)

    def construct(self, windows: Tensor) -> Tensor:
        _, (last_state, _) = self.lstm(windows)
        return self.out(last_state.squeeze(0)).reshape(-1)


class SquaredError(nn.Cell):
    def __init__(self, model: Lstm) -> None:
        super().__init__(auto_prefix=False)
        self.model = model

    def construct(self, windows: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, int]:
        error = self.model(windows) - targets
        return add_up(error * error * weights), targets.shape[0]
