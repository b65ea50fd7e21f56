"""What MindSpore declares of each operator in our graphs, for want of an Ascend card or a GPU."""

import re

import numpy as np
import pytest
from mindspore import ops
from mindspore.common.api import _cell_graph_executor
from mindspore.ops.auto_generate import gen_ops_prim
from mindspore.train.mind_ir_pb2 import ModelProto
from support import ROOT, TINY

from ms_finkw import doctor
from ms_finkw.finetuning.examples import Example, collate
from ms_finkw.finetuning.networks import build_network
from ms_finkw.keywords.head_training import initial_head
from ms_finkw.keywords.spans import FEATURES
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.graph import Graph
from ms_finkw.training.graph_learner import GraphLearner
from ms_finkw.training.recipe import Recipe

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


def train_a_one_pass_scorer():
    config, random = (
        EncoderConfig(**TINY | {"num_hidden_layers": 1}, gelu="tanh"),
        np.random.default_rng(0),
    )
    weights = {n: w for n, w in doctor.random_weights(config, random).items() if "encoder" in n}
    weights |= {f"span_head.{name}": w for name, w in initial_head(32, random).items()}
    recipe, one = Recipe(optimizer="adamw"), np.ones(1, "f4")
    spans = np.int32([1]), np.int32([2]), np.ones((1, FEATURES), "f4")
    batch = collate([Example(np.arange(5), np.zeros(5), one, one, spans)], [random])
    network = build_network(config, "one-pass", weights, recipe)
    GraphLearner(network, recipe, "cpu", "fp32").update(1e-3, 1, [batch])


@pytest.fixture(scope="module")
def operators():
    cells, run = set(), Graph.__call__

    def recording(graph, *arrays):
        cells.add(graph.cell)
        return run(graph, *arrays)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Graph, "__call__", recording)
        dict(doctor.numbers("cpu", "fp16"))  # BERT and NEZHA, forward and with LAMB, and the LSTM
        train_a_one_pass_scorer()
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
