"""The computations that ``finkw doctor`` tries. Those that need a process of their own run this."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ms_finkw.common.errors import InputError
from ms_finkw.keywords.one_pass import FEATURES
from ms_finkw.models.config import EncoderConfig, T5Config
from ms_finkw.runtime.batching import TOKEN_INPUTS, pad
from ms_finkw.runtime.device import Hardware, choose_hardware, use_device
from ms_finkw.runtime.workers import join_workers, under_msrun
from ms_finkw.tasks.causes.tagging import TAGS, build_tagger, crf_graphs
from ms_finkw.tasks.pretrain.bert import BertObjective
from ms_finkw.tasks.scorer.examples import ScorerExample, collate
from ms_finkw.tasks.scorer.task import build_scorer
from ms_finkw.tasks.seq2seq.task import Seq2SeqExample, build_t5_network, collate_t5
from ms_finkw.text.wordpiece import SPECIAL
from ms_finkw.training.learner import Batch, init_missing_weights
from ms_finkw.training.runner import TOKENS_PER_MICRO_BATCH
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


# Relative to the largest value. Accelerators round even fp32 products (TF32; fp16 on the 910A).
TOLERANCES = {"fp32": 0.01, "fp16": 0.02, "bf16": 0.1}
ONLY_FP32 = "Viterbi"
TAGGER = "GRU and CRF"
SECONDS_FOR_ALL_REDUCE = 1800  # NCCL may have to be compiled for the cards first

Probe = tuple[str, "Network", Sequence[Batch]]  # each batch ends with the network's inputs
ARGUMENTS = TrainingArguments()
NEZHA_BASE = EncoderConfig(21128, 768, 12, 12, 3072, "sinusoidal", "tanh")
STEP_LENGTH = 128
NO_LAYERS = EncoderConfig(99, 64, 0, 2, 128)  # for heads; encoder layers are checked separately


class Check(NamedTuple):
    name: str
    difference: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


def compare_with_cpu(hardware: Hardware, jit_level: str) -> list[Check]:
    """Run small networks on the device and on the CPU, and return how far their results differ."""
    device, precision = hardware
    with ThreadPoolExecutor() as background:
        reference = background.submit(cpu_numbers)
        found = dict(probe_numbers(hardware, jit_level))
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


def probe_numbers(hardware: Hardware, jit_level: str = "O0") -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and result of each small test computation."""
    from ms_finkw.runtime.graph import set_weights, shapes_of
    from ms_finkw.training.graph_learner import GraphLearner

    random, tags, precision = np.random.default_rng(0), len(TAGS), hardware.precision
    for name, network, batches in (*_scorers(random), *_heads(random)):
        weights = init_missing_weights(shapes_of(network.model), {}, 0, 0.1)
        set_weights(network.model, weights.items())
        learner = GraphLearner(network, ARGUMENTS, hardware, jit_level=jit_level)
        inputs = batches[0][-len(network.inputs) :]
        # A tagger also scores the padding, which the CPU's kernels do not compute.
        compared = inputs[2] > 0 if name == TAGGER else ...
        yield f"{name}: forward", learner.predict(*inputs)[compared]
        overflow = learner.update(1e-3, 1e12 if precision == "fp16" else np.inf, batches)
        yield f"{name}: an overflow is skipped", np.array([not overflow.applied], float)
        update = learner.update(1e-3, 64.0 if precision == "fp16" else 1.0, batches)
        yield f"{name}: loss and gradient norm", np.array(update[:2])
        yield f"{name}: after a LAMB step", learner.predict(*inputs)[compared]
    scores = random.random((2, 9, tags), np.float32), random.random((tags, tags), np.float32)
    yield "Viterbi: best paths", crf_graphs()[0](*scores, np.ones((2, 9), np.float32))


def time_a_step(hardware: Hardware, jit_level: str) -> str:
    """Train a random NEZHA-base on one micro-batch, and say how long compiling and a step take."""
    from ms_finkw.runtime.graph import set_weights, shapes_of
    from ms_finkw.training.graph_learner import GraphLearner

    network, random = build_scorer(NEZHA_BASE, "pair", ARGUMENTS), np.random.default_rng(0)
    set_weights(network.model, init_missing_weights(shapes_of(network.model), {}, 0).items())
    learner = GraphLearner(network, ARGUMENTS, hardware, jit_level=jit_level)
    count = TOKENS_PER_MICRO_BATCH[hardware.device] // STEP_LENGTH
    examples = [random_example("pair", STEP_LENGTH, random) for _ in range(count)]
    batches, times = [collate(examples, [random] * count)], [time.perf_counter()]
    for _ in range(3):
        learner.update(1e-4, 1.0, batches)
        times.append(time.perf_counter())
    first, _, step = np.diff(times)
    return (
        f"a NEZHA-base step of {count} x {STEP_LENGTH} tokens takes {step:.2f} s, and the first, "
        f"which compiles, {first:.0f} s"
    )


def all_reduce_error(device: str, workers: int) -> str | None:
    """Sum a number over the workers as a training run does. Return why that failed, or None."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    flags = {"worker_num": workers, "local_worker_num": workers, "master_port": port, "join": True}
    command = ["msrun", *(f"--{name}={value}" for name, value in flags.items())]
    command += ["python3", "-m", __name__, device]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=DEVNULL, stderr=DEVNULL
        ) as job,
    ):
        try:
            job.wait(SECONDS_FOR_ALL_REDUCE)
        except subprocess.TimeoutExpired:
            job.send_signal(signal.SIGINT)  # only then does msrun stop its workers
            return f"it had not ended after {SECONDS_FOR_ALL_REDUCE} s"
        logs = [path.read_text("utf-8", "replace") for path in sorted(Path(folder).glob("worker*"))]
    if sum(f"the sum is {workers}\n" in text for text in logs) == workers:
        return None
    errors = (line for text in logs for line in text.splitlines() if "error" in line.lower())
    return next(errors, f"msrun ended with {job.returncode}")[:500]


def _scorers(random: np.random.Generator) -> Iterator[Probe]:
    """Yield a tiny BERT scorer and a tiny NEZHA scorer, each with a name and random batches."""
    for name, kind, config in (
        ("BERT, one-pass", "one-pass", EncoderConfig(99, 64, 1, 2, 128, "absolute", "erf")),
        ("NEZHA, pair", "pair", EncoderConfig(99, 64, 1, 2, 128, "sinusoidal", "tanh")),
    ):
        examples = [random_example(kind, length, random) for length in (80, 75, 64, 31)]
        batches = [collate(half, [random] * 2) for half in (examples[2:], examples[:2])]
        yield name, build_scorer(config, kind, ARGUMENTS), batches


def _heads(random: np.random.Generator) -> Iterator[Probe]:
    """Yield tiny tagging, pre-training and T5 networks, each with a name and a random batch."""
    ids, mask = pad([random.integers(29, size=length) for length in (20, 11)])
    zeros, places = np.zeros_like(ids), np.array([3, 7, 25], np.int32)
    network = build_tagger(NO_LAYERS, False, ARGUMENTS, TOKEN_INPUTS)
    yield TAGGER, network, [[zeros, ids, ids, zeros, mask, ids, zeros]]

    network = BertObjective("", NO_LAYERS, SPECIAL).network(ARGUMENTS)
    counts, is_random = np.array([2, 1], np.float32), np.array([0, 1], np.int32)
    yield "Pre-training", network, [[counts, ids, ids, zeros, mask, places, places, is_random]]

    config = T5Config(99, 64, 32, 128, 2, 1, 1)
    network = build_t5_network(config, ARGUMENTS)
    examples = [Seq2SeqExample(ids[0], ids[1, :5]), Seq2SeqExample(ids[1, :11], ids[0, :9])]
    yield "T5", network, [collate_t5(config, examples, [random] * 2)]


def random_example(kind: str, length: int, random: np.random.Generator) -> ScorerExample:
    place, features = np.array([length // 2], np.int32), random.random((1, FEATURES), np.float32)
    return ScorerExample(
        random.integers(99, size=length),
        np.arange(length) // 70,
        np.full(1, length % 2, np.float32),
        np.ones(1, np.float32),
        () if kind == "pair" else (place, place + 2, features),
    )


if __name__ == "__main__" and under_msrun():
    use_device(sys.argv[1])
    print(f"the sum is {join_workers().sum(np.ones(1))[0]:.0f}")
elif __name__ == "__main__":
    print(
        json.dumps({name: x.tolist() for name, x in probe_numbers(choose_hardware("cpu", "fp32"))})
    )
