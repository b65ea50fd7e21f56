"""Our encoder beside transformers and ONNX Runtime, in inference and in training.

All get the same token ids, and compiling is not timed. To hold them all to AVX2, set
ONEDNN_MAX_CPU_ISA=AVX2, MKL_ENABLE_INSTRUCTIONS=AVX2 and ATEN_CPU_CAPABILITY=avx2. ONNX Runtime has
no such switch, and is then left out.
"""

import copy
import dataclasses
import functools
import os
import tempfile
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime import quantization

from ms_finkw import convert
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.cli.probes import random_example
from ms_finkw.common import defaults
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.keywords.pair_scorer import pair_head_shapes
from ms_finkw.runtime import kernels, onednn
from ms_finkw.runtime.device import Hardware
from ms_finkw.runtime.graph import set_weights
from ms_finkw.tasks.scorer.baseline import TorchLearner
from ms_finkw.tasks.scorer.examples import collate
from ms_finkw.tasks.scorer.task import build_scorer
from ms_finkw.training.graph_learner import GraphLearner
from ms_finkw.training.learner import init_missing_weights
from ms_finkw.training.settings import TrainingArguments

WARM_UP, ROUNDS = 2, 5
PRECISIONS = kernels.cpu_precisions() or ("fp32",)
FLOATS = [x for x in PRECISIONS if x != "int8"]
TYPES = {"tensor(int32)": "i4", "tensor(int64)": "i8", "tensor(float)": "f4"}
Job = Callable[[np.ndarray], object]


def inference() -> None:
    checkpoint = load_checkpoint(defaults.MODEL)
    bert = transformers.BertModel.from_pretrained(defaults.MODEL, add_pooling_layer=False).eval()
    jobs = {
        f"ours in {x}": _ours(TextEncoder(checkpoint, -1, Hardware("cpu", x))) for x in PRECISIONS
    }
    ours = dict(jobs)
    jobs["transformers in fp32"] = _theirs(bert)
    if "bf16" in PRECISIONS:
        jobs["transformers in bf16"] = _theirs(copy.deepcopy(bert).bfloat16())
    if "ONEDNN_MAX_CPU_ISA" not in os.environ:
        jobs |= _onnx_runtime()
    jobs |= {f"the limit in {x}": _products_alone(x) for x in kernels.cpu_precisions()}
    _race(jobs, 256, 5)
    _race(jobs, 16, 128)

    nezha = copy.copy(checkpoint)  # BERT's weights, which take as long as any
    nezha.config = dataclasses.replace(nezha.config, positions="sinusoidal", gelu="tanh")
    ours |= {f"NEZHA in {x}": _ours(TextEncoder(nezha, -1, Hardware("cpu", x))) for x in PRECISIONS}
    _race(ours, 4, 512)


def training() -> None:
    """Time a step of fine-tuning all 12 layers: ours with LAMB, and PyTorch's with Adam."""
    checkpoint, arguments = load_checkpoint(defaults.MODEL), TrainingArguments()
    config, random = checkpoint.config, np.random.default_rng(0)
    weights = dict(checkpoint.weights(prefix="encoder."))
    weights = init_missing_weights(pair_head_shapes(config.hidden_size), weights, 0)
    batch = collate([random_example("pair", 128, random) for _ in range(16)], [random] * 16)
    for precision in FLOATS:
        network, hardware = build_scorer(config, "pair", arguments), Hardware("cpu", precision)
        set_weights(network.model, weights.items())
        steps = {
            "ours": GraphLearner(network, arguments, hardware).update,
            "PyTorch": TorchLearner(config, weights, arguments, hardware).update,
        }
        print(f"in {precision},", end=" ")
        _race({name: lambda _, f=f: f(1e-5, 1, [batch]) for name, f in steps.items()}, 16, 128)


def _ours(encoder: TextEncoder) -> Job:
    return lambda ids: list(encoder.states(list(ids)))


def _theirs(model: torch.nn.Module) -> Job:
    return torch.inference_mode()(lambda ids: model(torch.from_numpy(ids)))


def _onnx_runtime() -> dict[str, Job]:
    """Return jobs for our ONNX export, as it is and with ONNX Runtime's dynamic quantization."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # spare the next job

    def job(path: Path) -> Job:
        session = onnxruntime.InferenceSession(path, options)

        def run(ids: np.ndarray) -> object:
            arrays = zip(session.get_inputs(), (ids, 0 * ids, 0 * ids + 1), strict=True)
            return session.run(None, {x.name: array.astype(TYPES[x.type]) for x, array in arrays})

        return run

    with tempfile.TemporaryDirectory() as folder:
        convert(defaults.MODEL, Path(folder, "onnx"), to="onnx")
        exact, rounded = next(Path(folder).rglob("*.onnx")), Path(folder, "int8.onnx")
        quantization.quantize_dynamic(exact, rounded, ["MatMul"])
        return {"ONNX Runtime in fp32": job(exact), "ONNX Runtime in int8": job(rounded)}


def _products_alone(precision: str) -> Job:
    """Return a job that does as many multiplications as the dense layers, on one packed matrix."""
    dtype = "i1" if precision == "int8" else kernels.float_type(precision)
    packed = onednn.pack(np.ones((768, 3072), "f4"), dtype)

    def multiply(rows: slice) -> None:
        x = np.ones((rows.stop - rows.start, 768), "f4")
        x = kernels.converted(x, "u1" if precision == "int8" else dtype)
        out = onednn.empty((len(x), 3072))
        for _ in range(3 * 12):
            onednn.matmul(x, packed, out)

    return lambda ids: kernels.in_parallel(multiply, kernels.row_blocks(ids.size))


def _race(jobs: Mapping[str, Job], batch: int, length: int) -> None:
    """In turns, so that a noisy machine treats all alike."""
    ids = np.random.default_rng(0).integers(700, 8000, (batch, length))
    rounds = [
        [timeit.timeit(functools.partial(job, ids), number=1) for job in jobs.values()]
        for _ in range(WARM_UP + ROUNDS)
    ]
    medians = zip(jobs, np.median(rounds[WARM_UP:], axis=0), strict=True)
    print(
        f"{batch} x {length} tokens:",
        *(f"{n}: {s:.3f} s" for n, s in medians),
        sep="\n  ",
        flush=True,
    )
