"""A bidirectional GRU whose graph holds one step, in a loop.

On a CPU ``nn.GRU`` is unrolled: 144 steps take a minute to compile, and again for every length.
Shapes: B sequences of L tokens, and H units in each of the 2 directions.
"""

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ms_finkw.models.layers import Dense, TensorTuple, length_of, parameter


class BiGru(nn.Cell):
    """[B * L, D] and a mask [B, L] that is 1 on real tokens -> [B * L, 2H]."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.units = units
        self.inputs = Dense(inputs, 2 * 3 * units)
        self.weight = parameter(2, 3 * units, units)
        self.recurrence = Recurrence(units)

    def construct(self, x: Tensor, mask: Tensor) -> Tensor:
        by_step, by_token = reading_orders(mask)
        gates = ops.gather(self.inputs(x).reshape(-1, 3 * self.units), by_step, 0)
        states = self.recurrence(gates, self.weight).reshape(-1, self.units)
        return ops.gather(states, by_token, 0).reshape(-1, 2 * self.units)


class Recurrence(nn.Cell):
    """The inputs' part x of the gates [2, L, B, 3H], and U [2, 3H, H] -> states [2, L, B, H].

    r = sigmoid(x_r + U_r h)     n = tanh(x_n + r * U_n h)
    z = sigmoid(x_z + U_z h)     h = n + z * (h - n)
    """

    def __init__(self, units: int) -> None:
        super().__init__()
        self.units = units
        self.times = ops.BatchMatMul()
        self.times_transposed = ops.BatchMatMul(transpose_b=True)
        self.transposed_times = ops.BatchMatMul(transpose_a=True)
        self.directions = Tensor(np.array([[0, 0], [1, 0]], np.int32))
        self.one_step = Tensor(np.array([[0, 1], [0, 1]], np.int32))

    def construct(self, x: Tensor, weight: Tensor) -> Tensor:
        steps, states = length_of(x, 1), ops.Split(3, 3)(x)[0] * 0.0
        step = steps * 0
        h = ops.gather(states, step, 1)
        while step < steps:
            _, z, n, _ = self.gates(ops.gather(x, step, 1), h, weight)
            h = n + z * (h - n)
            states = self.with_step(states, step, h)
            step = step + 1
        return states

    def gates(self, x: Tensor, h: Tensor, weight: Tensor) -> TensorTuple:
        """Return r, z, n and U_n h, each [2, N, H]."""
        h = h.reshape(2, -1, self.units)
        x_r, x_z, x_n = ops.Split(2, 3)(x.reshape(2, -1, 3 * self.units))
        h_r, h_z, h_n = ops.Split(2, 3)(self.times_transposed(h, weight))
        r = ops.sigmoid(x_r + h_r)
        return r, ops.sigmoid(x_z + h_z), ops.tanh(x_n + r * h_n), h_n

    def with_step(self, x: Tensor, step: Tensor, value: Tensor) -> Tensor:
        """Return a copy of ``x`` with ``value`` at time step ``step``, in both directions."""
        return ops.tensor_scatter_update(x, self.directions + self.one_step * step, value)

    def bprop(self, x: Tensor, weight: Tensor, states: Tensor, d_states: Tensor) -> TensorTuple:
        """Backpropagate through time. What needs no order is done for all steps at once.

        MindSpore's own gradient of the loop would keep a copy of ``states`` for every step.
        """
        h = ops.concat((states[:, :1] * 0.0, states), 1)[:, :-1].reshape(2, -1, self.units)
        r, z, n, h_n = self.gates(x, h, weight)
        # The derivatives of the new h by what goes into each gate's function, and by U h.
        by_n = (1.0 - z) * (1.0 - n * n)
        by_r, by_z = by_n * h_n * r * (1.0 - r), (h - n) * z * (1.0 - z)
        by_product = ops.concat((by_r, by_z, by_n * r), 2)
        slopes, kept = by_product.reshape(x.shape), z.reshape(states.shape)

        step = length_of(x, 1) - 1
        d_h = ops.gather(d_states, step, 1) * 0.0
        while step >= 0:
            d_h = d_h + ops.gather(d_states, step, 1)
            d_states = self.with_step(d_states, step, d_h)
            d_product = thrice(d_h) * ops.gather(slopes, step, 1)
            d_h = d_h * ops.gather(kept, step, 1) + self.times(d_product, weight)
            step = step - 1
        d_gates = thrice(d_states.reshape(2, -1, self.units))
        d_x = d_gates * ops.concat((by_r, by_z, by_n), 2)
        return d_x.reshape(x.shape), self.transposed_times(d_gates * by_product, h)


def thrice(x: Tensor) -> Tensor:
    """Repeat ``x`` three times along axis 2, once for each of the GRU's gates."""
    return ops.concat((x, x, x), 2)


def reading_orders(mask: Tensor) -> TensorTuple:
    """Return the gather indices that turn [B, L, 2] into [2, L, B], and those that undo it.

    The second direction reads a sequence from its last real token, so padding comes last in both.
    """
    batch, length = mask.shape
    place = ops.CumSum()(ops.ones_like(mask), 1) - 1.0
    mirrored = (ops.CumSum(reverse=True)(mask, 1) - 1.0) * mask + place * (1.0 - mask)
    places = ops.stack((place, mirrored), 2).astype(ms.int32)
    row = ops.CumSum()(ops.ones_like(places), 0) - 1
    direction = ops.CumSum()(ops.ones_like(places), 2) - 1
    by_step = ((row * length + places) * 2 + direction).transpose(2, 1, 0)
    return by_step, (direction * length + places) * batch + row
