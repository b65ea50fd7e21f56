"""The encoder in ONNX's operators. ``models.encoder`` has the equations and the shapes' names.

It is written out because MindSpore's exporter knows neither Erf nor shapes that vary.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.formats import TensorStream
from ms_finkw.models.config import EncoderConfig
from ms_finkw.models.encoder import MASKED
from ms_finkw.models.gelu import SQRT_8_OVER_PI, SQRT_HALF
from ms_finkw.models.relative import sinusoids

INPUTS = ("input_ids", "token_type_ids", "attention_mask")
OPSET = 17  # the first with LayerNormalization
PAGE = 4096  # a tensor that starts on one can be mapped into memory


def write_model(checkpoint: Checkpoint, head: Mapping[str, np.ndarray], path: Path) -> None:
    """Write the graph to ``path``, and its weights beside it."""
    config, builder = checkpoint.config, Builder(checkpoint.config)
    states = builder.encoder(*INPUTS)
    name, shape = "last_hidden_state", ["batch", "length", config.hidden_size]
    if head:
        first = builder.op("Gather", states, 0, axis=1)
        pooled = builder.op("Tanh", builder.dense("pooler", first))
        states = builder.dense("classifier", pooled)
        name, shape = "logits", ["batch", len(head["classifier.bias"])]
    builder.nodes.append(helper.make_node("Identity", [states], [name]))

    with path.with_suffix(".onnx.data").open("wb") as file:
        weights = [*_write_weights(file, checkpoint.weights()), *_write_weights(file, head.items())]
    graph = helper.make_graph(
        builder.nodes,
        config.family,
        [helper.make_tensor_value_info(x, TensorProto.INT64, ["batch", "length"]) for x in INPUTS],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)],
        [*builder.constants, *weights],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), path)


class Builder:
    """An ONNX graph being built. Each method adds nodes, and returns the name of their result.

    Weights are referred to by name too.
    """

    def __init__(self, config: EncoderConfig) -> None:
        self.config = config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def encoder(self, ids: str, segments: str, mask: str) -> str:
        """Add the embeddings and all layers, whose result is the last hidden states."""
        op, config = self.op, self.config
        length = op("Gather", op("Shape", ids), 1)
        places = op("Range", 0, length, 1)
        words = op("Gather", "embeddings.words", ids)
        x = op("Add", words, op("Gather", "embeddings.segments", segments))
        padding = op("Mul", op("Sub", 1.0, op("Cast", mask, to=TensorProto.FLOAT)), MASKED)
        padding = op("Unsqueeze", padding, [1, 2])
        rows = relative = None
        if config.positions == "absolute":
            x = op("Add", x, op("Gather", "embeddings.positions", places))
        else:
            reach = config.max_relative_position
            distances = op("Sub", places, op("Unsqueeze", places, [1]))
            rows = op("Add", op("Clip", distances, -reach, reach), reach)
        if config.positions == "sinusoidal":
            relative = op("Gather", sinusoids(2 * reach + 1, config.head_size), rows)

        x = self.norm("embeddings.norm", x)
        for layer in (f"layers.{n}" for n in range(config.num_hidden_layers)):
            if config.positions == "learned":
                relative = op("Gather", f"{layer}.attention.relative.table", rows)
            change = self.attention(f"{layer}.attention", x, padding, relative)
            x = self.norm(f"{layer}.attention_norm", op("Add", x, change))
            change = self.dense(f"{layer}.down", self.gelu(self.dense(f"{layer}.up", x)))
            x = self.norm(f"{layer}.output_norm", op("Add", x, change))
        return x

    def attention(self, name: str, x: str, padding: str, relative: str | None) -> str:
        """Add self-attention. ``relative`` is T[p] for each pair of tokens, [L, L, d]."""
        op, heads, size = self.op, self.config.num_attention_heads, self.config.head_size
        qkv = op("Reshape", self.dense(f"{name}.qkv", x), [0, 0, 3 * heads, size])
        q, k, v = outputs = [f"{name}.{part}" for part in "qkv"]
        qkv = op("Transpose", qkv, perm=[0, 2, 1, 3])
        self.nodes.append(helper.make_node("Split", [qkv], outputs, axis=1))
        q = op("Mul", q, 1 / math.sqrt(size))
        scores = op("MatMul", q, op("Transpose", k, perm=[0, 1, 3, 2]))
        if relative:
            scores = op("Add", scores, op("Einsum", q, relative, equation="bhid,ijd->bhij"))
        weights = op("Softmax", op("Add", scores, padding), axis=-1)
        mixed = op("MatMul", weights, v)
        if relative:
            mixed = op("Add", mixed, op("Einsum", weights, relative, equation="bhij,ijd->bhid"))
        mixed = op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, heads * size])
        return self.dense(f"{name}.out", mixed)

    def gelu(self, x: str) -> str:
        op = self.op
        if self.config.gelu == "erf":
            return op("Mul", op("Mul", x, op("Add", op("Erf", op("Mul", x, SQRT_HALF)), 1.0)), 0.5)
        cubic = op("Mul", x, op("Add", op("Mul", op("Mul", x, x), 0.044715), 1.0))
        return op("Mul", x, op("Sigmoid", op("Mul", cubic, SQRT_8_OVER_PI)))

    def dense(self, name: str, x: str) -> str:
        """Add the dense layer ``name``, applied to ``x``."""
        return self.op("Add", self.op("MatMul", x, f"{name}.weight"), f"{name}.bias")

    def norm(self, name: str, x: str) -> str:
        """Add the layer norm ``name``, applied to ``x``."""
        epsilon = float(self.config.layer_norm_eps)
        return self.op("LayerNormalization", x, f"{name}.gamma", f"{name}.beta", epsilon=epsilon)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add one operator. An input is the name of a result or weight, or else a constant."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        result = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], result, **attributes))
        return result

    def constant(self, value: Any) -> str:
        """Store ``value`` in the graph as a float32 or int64 constant, and return its name."""
        array, name = np.asarray(value), f"constant_{len(self.constants)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def _write_weights(file: BinaryIO, weights: TensorStream) -> Iterator[TensorProto]:
    """Write the weights to ``file`` one at a time, and yield references to them for the graph.

    Outside the graph, protobuf's limit of 2 GB does not apply to them.
    """
    for name, value in weights:
        value = np.ascontiguousarray(value.T if name.endswith(".weight") else value)
        file.write(bytes(-file.tell() % PAGE))
        tensor = TensorProto(name=name, dims=value.shape, data_type=TensorProto.FLOAT, raw_data=b"")
        set_external_data(tensor, Path(file.name).name, file.tell(), value.nbytes)
        tensor.ClearField("raw_data")
        file.write(value.data)
        yield tensor


def load(path: Path) -> Callable[..., np.ndarray]:
    """Load an ONNX file as a function of NumPy arrays that runs on the CPU."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_prepacking", "1")  # a copy of every matrix
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def run(*arrays: np.ndarray) -> np.ndarray:
        feed = {name: array.astype(np.int64) for name, array in zip(INPUTS, arrays, strict=True)}
        return np.asarray(session.run(None, feed)[0])

    return run
