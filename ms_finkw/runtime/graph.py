"""Running a cell as a compiled graph, with NumPy arrays in and out."""

from collections.abc import Iterable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from ms_finkw.runtime.batching import Signature


class Graph:
    """A cell in graph mode. It compiles once if ``inputs`` are given, else once for each shape.

    ``compile_and_run`` is what a cell does under ``GRAPH_MODE``, without changing the mode of the
    whole process. ``ms.jit`` would start a thread that spins beside the CPU kernels: on 2 cores it
    makes a small training step several times slower.
    """

    def __init__(self, cell: nn.Cell, *inputs: Signature, jit_level: str = "O0") -> None:
        self.cell = cell
        # STRICT makes a fall-back to the Python interpreter an error.
        cell.set_jit_config(ms.JitConfig(jit_level=jit_level, jit_syntax_level="STRICT"))
        if inputs:
            cell.set_inputs(*placeholders(inputs))

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        return np.array(self.run(*arrays).asnumpy())

    def run(self, *inputs: np.ndarray | ms.Tensor) -> Any:
        """Run the cell, and return its outputs as tensors that stay on the device."""
        tensors = (
            x if isinstance(x, ms.Tensor) else ms.Tensor(np.asarray(x, order="C")) for x in inputs
        )
        return self.cell.compile_and_run(*tensors)

    def release(self) -> None:
        """Free the weights, which MindSpore keeps with a compiled graph even after ``del``."""
        for weight in self.cell.get_parameters():
            weight.set_data(ms.Tensor(np.zeros(1, np.float32)), slice_shape=True)


class AllReduce(nn.Cell):
    """The sum over the workers of a data-parallel job."""

    def __init__(self) -> None:
        super().__init__()
        self.sum = ops.AllReduce()

    def construct(self, x: ms.Tensor) -> ms.Tensor:
        return self.sum(x)


def placeholders(inputs: Iterable[Signature]) -> list[ms.Tensor]:
    """Return a tensor without data for each shape and dtype, to compile a graph with."""
    return [ms.Tensor(shape=shape, dtype=getattr(ms, dtype)) for shape, dtype in inputs]


def set_weights(cell: nn.Cell, weights: Iterable[tuple[str, np.ndarray]]) -> None:
    """Set every parameter. Unlike in ``load_param_into_net``, a wrong or missing name fails."""
    unset = dict(cell.parameters_and_names())
    for name, value in weights:
        unset.pop(name).set_data(ms.Tensor(value, ms.float32))
    if unset:
        raise KeyError(f"no value for {', '.join(unset)}")


def get_weights(cell: nn.Cell) -> dict[str, np.ndarray]:
    return {name: np.array(value.asnumpy()) for name, value in cell.parameters_and_names()}


def shapes_of(cell: nn.Cell) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the cell's parameters, by name."""
    return {name: tuple(value.shape) for name, value in cell.parameters_and_names()}
