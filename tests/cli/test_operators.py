"""What MindSpore declares of each operator in our graphs, for want of an Ascend card or a GPU."""

import re

import pytest
from count_operators import as_if_on_a_card, operators_of, step_operators
from mindspore import ops
from mindspore.ops.auto_generate import gen_ops_prim
from support import ROOT

from ms_finkw.cli import probes
from ms_finkw.runtime.device import Hardware
from ms_finkw.runtime.graph import Graph


def declared_devices(name):
    """From the "Supported Platforms" of the operator, or of the function that it refers to."""
    operator = getattr(gen_ops_prim, name, None) or getattr(ops, name, None)
    text = (operator and operator.__doc__) or ""
    if refers := re.search(r"Refer to :func:`mindspore\.ops\.(\w+)`", text):
        text += getattr(getattr(ops, refers[1], None), "__doc__", None) or ""
    platforms = re.search(r"Supported Platforms:\s*(.*)", text)
    return set(re.findall(r"Ascend|GPU", platforms[1])) if platforms else None


@pytest.fixture(scope="module")
def operators():
    cells, run = set(), Graph.run

    def recording(graph, *arrays):
        cells.add(graph.cell)
        return run(graph, *arrays)

    with pytest.MonkeyPatch.context() as patch, as_if_on_a_card():
        patch.setattr(Graph, "run", recording)
        dict(probes.probe_numbers(Hardware("cpu", "fp16")))  # both encoders, the heads and LAMB
    found = {name for cell in cells for name in operators_of(cell)} | {"AllReduce"}
    assert {"BatchMatMul", "CumSum", "GeLU", "LayerNormGrad"} <= found
    return {name: declared_devices(name) for name in found}


def test_no_operator_is_declared_for_other_devices_only(operators):
    lacking = {name: on for name, on in operators.items() if on not in (None, {"Ascend", "GPU"})}
    lacking.pop("PowTensorScalar", None)  # in erf's gradient; MindSpore expands it to Pow elsewhere
    assert not lacking


def test_the_docs_list_the_operators_that_declare_nothing(operators):
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "devices.md").read_text("utf-8")))
    unlisted = {name for name, on in operators.items() if on is None} - listed
    assert not unlisted, " ".join(sorted(unlisted))


def test_a_step_of_twelve_layers_has_at_most_3000_operators():
    with as_if_on_a_card():
        assert 1000 < step_operators(12, "fp16").total() <= 3000
