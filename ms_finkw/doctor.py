"""``finkw doctor``: which devices work, and whether the chosen one computes what the CPU does."""

import ctypes
import json
import platform
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ms_finkw import __version__
from ms_finkw.checkpoints.names import name_table
from ms_finkw.errors import InputError
from ms_finkw.finetuning.examples import Example, collate, inputs_of
from ms_finkw.finetuning.networks import build_network
from ms_finkw.forecasting.lstm import lstm_forecast
from ms_finkw.keywords.head_training import UNITS
from ms_finkw.keywords.one_pass import head_shapes
from ms_finkw.keywords.pair_scorer import pair_head_shapes
from ms_finkw.keywords.spans import FEATURES
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.device import TARGETS, is_available, use_device
from ms_finkw.runtime.precision import choose_precision, precisions
from ms_finkw.training.recipe import Recipe

# What MindSpore's plug-ins load, and what brings each library.
LIBRARIES = {
    "ascend": {
        "libascend_hal.so": "the Ascend driver",
        "libascendcl.so": "CANN, after sourcing its set_env.sh",
    },
    "gpu": {
        "libcuda.so.1": "the NVIDIA driver",
        "libcublas.so.11": "CUDA 11.6 or 11.1 (CUDA 12 will not do)",
        "libcudnn.so.8": "cuDNN 8",
    },
}
# Relative to the largest value. Accelerators round even fp32 products (TF32; fp16 on the 910A).
TOLERANCES = {"fp32": 0.01, "fp16": 0.02, "bf16": 0.1}


class Check(NamedTuple):
    name: str
    difference: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


def survey() -> Iterator[str]:
    import mindspore as ms

    yield (
        f"ms-finkw {__version__}, MindSpore {ms.__version__}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}"
    )
    for device in TARGETS:
        works = is_available(device)
        state = f"works, in {', '.join(precisions(device))}" if works else why_not(device)
        yield f"{device}: {state}"


def why_not(device: str) -> str:
    missing = []
    for library, source in LIBRARIES[device].items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(f"{library}, from {source}")
    if missing:
        return f"does not work: cannot load {'; '.join(missing)}"
    return (
        "does not work: its libraries load, but MindSpore sees no card. Either none is visible to "
        "this process, or their versions are not those that this MindSpore was built for"
    )


def examine(device: str = "auto", precision: str = "auto") -> list[Check]:
    device = use_device(device)
    precision = choose_precision(precision, device)
    with ThreadPoolExecutor() as background:
        reference = background.submit(cpu_numbers)
        found = dict(numbers(device, precision))
    expected = reference.result()
    return [
        Check(
            f"{name}, on {device} in {'fp32' if name.startswith('LSTM') else precision}",
            float(np.abs(values - expected[name]).max() / np.abs(expected[name]).max()),
            TOLERANCES[precision],
        )
        for name, values in found.items()
    ]


def cpu_numbers() -> dict[str, list[float]]:
    """From another process, since MindSpore allows each only one device."""
    cpu = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    if cpu.returncode:
        raise InputError(f"MindSpore fails even on the CPU: {cpu.stderr.strip()[-500:]}")
    return dict(json.loads(cpu.stdout.splitlines()[-1]))


def numbers(device: str, precision: str) -> Iterator[tuple[str, np.ndarray]]:
    """From small random networks, through the code that real runs use."""
    from ms_finkw.training.graph_learner import GraphLearner

    random, recipe = np.random.default_rng(0), Recipe()
    for name, kind, config in (
        ("BERT, one-pass", "one-pass", EncoderConfig(99, 64, 1, 2, 128, "absolute", "erf")),
        ("NEZHA, pair", "pair", EncoderConfig(99, 64, 1, 2, 128, "sinusoidal", "tanh")),
    ):
        examples = [_random_example(kind, length, random) for length in (80, 75, 64, 31)]
        batches = [collate(half, [random] * 2) for half in (examples[:2], examples[2:])]
        network = build_network(config, kind, _random_weights(config, kind, random), recipe)
        learner = GraphLearner(network, recipe, device, precision)
        yield f"{name}: forward", learner.predict(*inputs_of(examples))
        overflow = learner.update(1e-3, 1e12 if precision == "fp16" else np.inf, batches)
        yield f"{name}: an overflow is skipped", np.array([not overflow.applied], float)
        update = learner.update(1e-3, 64.0 if precision == "fp16" else 1.0, batches)
        yield f"{name}: loss and gradient norm", np.array(update[:2])
        yield f"{name}: after a LAMB step", learner.predict(*inputs_of(examples))
    series = random.uniform(size=(70, 2))
    yield "LSTM: fit and forecast", lstm_forecast(series, series[:61, 0], epochs=3, seed=0)


def _random_example(kind: str, length: int, random: np.random.Generator) -> Example:
    place, features = np.array([length // 2], np.int32), random.random((1, FEATURES), np.float32)
    return Example(
        random.integers(99, size=length),
        np.arange(length) // 70,
        np.full(1, length % 2, np.float32),
        np.ones(1, np.float32),
        () if kind == "pair" else (place, place + 2, features),
    )


def _random_weights(
    config: EncoderConfig, kind: str, random: np.random.Generator
) -> dict[str, np.ndarray]:
    width = config.hidden_size
    shapes = {
        f"encoder.{name}": (len(source.names) * source.shape[0], *source.shape[1:])
        for name, source in name_table(config).items()
    }
    span_head = {f"span_head.{name}": shape for name, shape in head_shapes(width, UNITS).items()}
    shapes |= pair_head_shapes(width) if kind == "pair" else span_head
    return {
        name: random.normal(name.endswith("gamma"), 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


if __name__ == "__main__":
    print(json.dumps({name: x.tolist() for name, x in numbers(use_device("cpu"), "fp32")}))
