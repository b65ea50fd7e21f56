"""``finkw doctor``: which devices work, and whether the chosen one computes what the CPU does."""

import ctypes
import json
import platform
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ms_finkw import __version__
from ms_finkw.common.errors import InputError
from ms_finkw.forecasting.models import PaperLstm
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.keywords.one_pass import FEATURES
from ms_finkw.models.config import EncoderConfig, T5Config
from ms_finkw.runtime.batching import TOKEN_INPUTS, pad
from ms_finkw.runtime.device import TARGETS, choose_precision, is_available, precisions, use_device
from ms_finkw.tasks.causes.tagging import TAGS, build_tagger, crf_graphs
from ms_finkw.tasks.pretrain.bert import BertObjective
from ms_finkw.tasks.scorer.examples import ScorerExample, collate
from ms_finkw.tasks.scorer.task import build_scorer
from ms_finkw.tasks.seq2seq.task import Seq2SeqExample, build_t5_network, collate_t5
from ms_finkw.text.wordpiece import SPECIAL
from ms_finkw.training.learner import Batch, init_missing_weights
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


# The libraries that MindSpore's plug-ins load, and what installs each.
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
ONLY_FP32 = "LSTM", "Viterbi"

Probe = tuple[str, "Network", Sequence[Batch]]  # each batch ends with the network's inputs
ARGUMENTS = TrainingArguments()
NO_LAYERS = EncoderConfig(99, 64, 0, 2, 128)  # for heads; encoder layers are checked separately


class Check(NamedTuple):
    name: str
    difference: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


def survey() -> Iterator[str]:
    """Yield a line of versions, and then a line for each device that says whether it works."""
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
    """Return the reason why ``device`` does not work, naming any missing libraries."""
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
    """Run small networks on the device and on the CPU, and return how far their results differ."""
    device = use_device(device)
    precision = choose_precision(precision, device)
    with ThreadPoolExecutor() as background:
        reference = background.submit(cpu_numbers)
        found = dict(probe_numbers(device, precision))
    expected = reference.result()
    return [
        Check(
            f"{name}, on {device} in {'fp32' if name.startswith(ONLY_FP32) else precision}",
            float(np.abs(values - expected[name]).max() / np.abs(expected[name]).max()),
            TOLERANCES[precision],
        )
        for name, values in found.items()
    ]


def cpu_numbers() -> dict[str, list[float]]:
    """Return the CPU's results from a subprocess, as MindSpore allows one device per process."""
    cpu = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    if cpu.returncode:
        raise InputError(f"MindSpore fails even on the CPU: {cpu.stderr.strip()[-500:]}")
    return dict(json.loads(cpu.stdout.splitlines()[-1]))


def probe_numbers(device: str, precision: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and result of each small test computation on ``device``."""
    from ms_finkw.runtime.graph import set_weights, shapes_of
    from ms_finkw.training.graph_learner import GraphLearner

    random, tags = np.random.default_rng(0), len(TAGS)
    for name, network, batches in (*_scorers(random), *_heads(random)):
        weights = init_missing_weights(shapes_of(network.model), {}, 0, 0.1)
        set_weights(network.model, weights.items())
        learner = GraphLearner(network, ARGUMENTS, device, precision)
        inputs = batches[0][-len(network.inputs) :]
        yield f"{name}: forward", learner.predict(*inputs)
        overflow = learner.update(1e-3, 1e12 if precision == "fp16" else np.inf, batches)
        yield f"{name}: an overflow is skipped", np.array([not overflow.applied], float)
        update = learner.update(1e-3, 64.0 if precision == "fp16" else 1.0, batches)
        yield f"{name}: loss and gradient norm", np.array(update[:2])
        yield f"{name}: after a LAMB step", learner.predict(*inputs)
    scores = random.random((2, 9, tags), np.float32), random.random((tags, tags), np.float32)
    yield "Viterbi: best paths", crf_graphs()[0](*scores, np.ones((2, 9), np.float32))
    series = random.uniform(size=(70, 2))
    fitted = PaperLstm(ForecastSettings(epochs=3, repeats=1)).fit(
        series[:61], series[:61, 0], np.ones(61)
    )
    yield "LSTM: fit and forecast", fitted(series)[0, 61:]


def _scorers(random: np.random.Generator) -> Iterator[Probe]:
    """Yield a tiny BERT scorer and a tiny NEZHA scorer, each with a name and random batches."""
    for name, kind, config in (
        ("BERT, one-pass", "one-pass", EncoderConfig(99, 64, 1, 2, 128, "absolute", "erf")),
        ("NEZHA, pair", "pair", EncoderConfig(99, 64, 1, 2, 128, "sinusoidal", "tanh")),
    ):
        examples = [_random_example(kind, length, random) for length in (80, 75, 64, 31)]
        batches = [collate(half, [random] * 2) for half in (examples[2:], examples[:2])]
        yield name, build_scorer(config, kind, ARGUMENTS), batches


def _heads(random: np.random.Generator) -> Iterator[Probe]:
    """Yield tiny tagging, pre-training and T5 networks, each with a name and a random batch."""
    ids, mask = pad([random.integers(29, size=length) for length in (20, 11)])
    zeros, places = np.zeros_like(ids), np.array([3, 7, 25], np.int32)
    network = build_tagger(NO_LAYERS, False, ARGUMENTS, TOKEN_INPUTS)
    yield "GRU and CRF", network, [[zeros, ids, ids, zeros, mask, ids, zeros]]

    network = BertObjective("", NO_LAYERS, SPECIAL).network(ARGUMENTS)
    counts, is_random = np.array([2, 1], np.float32), np.array([0, 1], np.int32)
    yield "Pre-training", network, [[counts, ids, ids, zeros, mask, places, places, is_random]]

    config = T5Config(99, 64, 32, 128, 2, 1, 1)
    network = build_t5_network(config, ARGUMENTS)
    examples = [Seq2SeqExample(ids[0], ids[1, :5]), Seq2SeqExample(ids[1, :11], ids[0, :9])]
    yield "T5", network, [collate_t5(config, examples, [random] * 2)]


def _random_example(kind: str, length: int, random: np.random.Generator) -> ScorerExample:
    place, features = np.array([length // 2], np.int32), random.random((1, FEATURES), np.float32)
    return ScorerExample(
        random.integers(99, size=length),
        np.arange(length) // 70,
        np.full(1, length % 2, np.float32),
        np.ones(1, np.float32),
        () if kind == "pair" else (place, place + 2, features),
    )


if __name__ == "__main__":
    print(json.dumps({name: x.tolist() for name, x in probe_numbers(use_device("cpu"), "fp32")}))
