"""Count the operators in one training step of a NEZHA-base, as compiled for a card.

    python scripts/count_operators.py

No card is needed: the cells are built as they would be for one, and compiled on the CPU. The model
has NEZHA-base's layers but is narrow, which changes no count.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from unittest import mock

import numpy as np
from mindspore import nn
from mindspore.common.api import _cell_graph_executor
from mindspore.train.mind_ir_pb2 import ModelProto

from ms_finkw.cli.probes import random_example
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.device import Hardware, use_device
from ms_finkw.tasks.scorer.examples import collate
from ms_finkw.tasks.scorer.task import build_scorer
from ms_finkw.training.graph_learner import GraphLearner
from ms_finkw.training.settings import TrainingArguments

# The graph's own wiring and its arithmetic on shapes, which no device's kernel computes.
WIRING = re.compile(
    "Load|Depend|Return|Make(Tuple|List)|(Tuple|List)GetItem|UpdateState|Shape(Calc)?|Scalar.*"
)


def operators_of(cell: nn.Cell) -> Counter[str]:
    """Count the operators in the graphs that have been compiled for a cell."""
    found = Counter[str]()
    for phase in cell.compile_cache:
        proto = _cell_graph_executor._graph_executor.get_func_graph_proto(phase, "mind_ir", True)
        model = ModelProto.FromString(proto)
        kinds = {f"REF::{x.name}": x.op_type for x in model.primitives}
        nodes = (node for graph in (model.graph, *model.functions) for node in graph.node)
        found.update(kinds[node.op_type] for node in nodes if node.op_type in kinds)
    return Counter({name: count for name, count in found.items() if not WIRING.fullmatch(name)})


@contextlib.contextmanager
def as_if_on_a_card() -> Iterator[None]:
    """Within this, cells are built as they are for a card."""
    with (
        mock.patch("ms_finkw.models.layers.device_target", lambda: "GPU"),
        mock.patch("ms_finkw.runtime.device.cpu_precisions", tuple),
    ):
        yield


def step_operators(layers: int, precision: str, workers: int = 1) -> Counter[str]:
    """Count the operators of one micro-batch and one update by LAMB, with dropout."""
    config = EncoderConfig(99, 64, layers, 2, 128, "sinusoidal", "tanh")
    arguments = TrainingArguments()
    network, random = build_scorer(config, "pair", arguments), np.random.default_rng(0)
    learner = GraphLearner(network, arguments, Hardware(use_device("cpu"), precision), workers)
    learner.update(1e-3, 1.0, [collate([random_example("pair", 80, random)], [random])])
    graphs = learner.accumulate, learner.reduce, learner.apply
    return sum((operators_of(graph.cell) for graph in graphs), Counter())


if __name__ == "__main__":
    with as_if_on_a_card():
        for precision in "fp16", "fp32":
            print(f"a card in {precision}: {step_operators(12, precision).total()}")
