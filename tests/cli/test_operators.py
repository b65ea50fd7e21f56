"""What MindSpore declares of each operator in our graphs, for want of an Ascend card or a GPU."""

import re

import pytest
from mindspore import ops
from mindspore.common.api import _cell_graph_executor
from mindspore.ops.auto_generate import gen_ops_prim
from mindspore.train.mind_ir_pb2 import ModelProto
from support import ROOT

from ms_finkw.cli import doctor
from ms_finkw.runtime.graph import Graph

# The graph's own wiring and its arithmetic on shapes, which no device's kernel computes.
WIRING = re.compile(
    "Load|Make(Tuple|List)|(Tuple|List)GetItem|Switch|UpdateState|ShapeCalc|Scalar.*"
)


def operators_of(cell):
    for phase in cell.compile_cache:
        model = ModelProto.FromString(
            _cell_graph_executor._graph_executor.get_func_graph_proto(phase, "mind_ir", True)
        )
        yield from (primitive.op_type for primitive in model.primitives)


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
    cells, run = set(), Graph.__call__

    def recording(graph, *arrays):
        cells.add(graph.cell)
        return run(graph, *arrays)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Graph, "__call__", recording)
        dict(doctor.probe_numbers("cpu", "fp16"))  # both encoders, the heads, LAMB and the LSTM
    found = {name for cell in cells for name in operators_of(cell)} | {"AllReduce"}
    assert {"BatchMatMul", "CumSum", "LSTM", "LayerNormGrad"} <= found
    return {name: declared_devices(name) for name in found if not WIRING.fullmatch(name)}


def test_no_operator_is_declared_for_other_devices_only(operators):
    lacking = {name: on for name, on in operators.items() if on not in (None, {"Ascend", "GPU"})}
    lacking.pop("PowTensorScalar", None)  # in erf's gradient; MindSpore expands it to Pow elsewhere
    assert lacking == {"LSTM": {"GPU"}}  # on Ascend, nn.LSTM compiles to DynamicRNN instead
    assert "Ascend" in declared_devices("DynamicRNN")


def test_the_docs_list_the_operators_that_declare_nothing(operators):
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "devices.md").read_text("utf-8")))
    unlisted = {name for name, on in operators.items() if on is None} - listed
    assert not unlisted, " ".join(sorted(unlisted))
