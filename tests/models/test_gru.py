import mindspore as ms
import numpy as np
import torch
from mindspore import nn, ops
from torch.nn.utils import rnn

from ms_finkw.models.gru import BiGru
from ms_finkw.runtime.graph import Graph, set_weights


class WithGradients(nn.Cell):
    def __init__(self, gru):
        super().__init__()
        self.gru = gru
        self.both = ms.value_and_grad(self.weighted, 0, (gru.weight,), has_aux=True)

    def weighted(self, x, mask, weights):
        states = self.gru(x, mask)
        return (states * weights).sum(), states

    def construct(self, x, mask, weights):
        (_, states), (by_x, by_weight) = self.both(x, mask, weights)
        return ops.concat((states.reshape(-1), by_x.reshape(-1), by_weight[0].reshape(-1)))


def test_states_and_gradients_equal_pytorchs_on_padded_batches():
    torch.manual_seed(0)
    theirs, ours = torch.nn.GRU(5, 3, batch_first=True, bidirectional=True), BiGru(5, 3)

    def both(name):
        return [getattr(theirs, f"{name}_l0{suffix}") for suffix in ("", "_reverse")]

    for bias in both("bias_hh"):
        torch.nn.init.zeros_(bias)
    weights = {
        "weight": torch.stack(both("weight_hh")),
        "inputs.weight": torch.cat(both("weight_ih")),
        "inputs.bias": torch.cat(both("bias_ih")),
    }
    set_weights(ours, ((name, x.detach().numpy()) for name, x in weights.items()))
    shapes = (None, 5), (None, None), (None, 6)
    graph = Graph(WithGradients(ours), *((shape, "float32") for shape in shapes))
    for lengths in ([1], [7, 3, 1], [2, 9]):
        theirs.zero_grad()
        mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).float()
        x = torch.randn(*mask.shape, 5, requires_grad=True)
        packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        states = rnn.pad_packed_sequence(theirs(packed)[0], batch_first=True)[0]
        pull = torch.randn_like(states) * mask[..., None]
        (states * pull).sum().backward()

        found = graph(x.detach().reshape(-1, 5).numpy(), mask.numpy(), pull.reshape(-1, 6).numpy())
        found[: states.numel()] *= mask.repeat_interleave(6).numpy()
        expected = [states.detach(), x.grad, *(weight.grad for weight in both("weight_hh"))]
        np.testing.assert_allclose(found, torch.cat([x.ravel() for x in expected]), atol=1e-5)
