"""Our compiled encoder beside transformers, on the same token ids. Compiling is not timed."""

import copy
import dataclasses
import functools
import timeit
from collections.abc import Callable, Mapping

import numpy as np
import torch
import transformers

from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common import defaults
from ms_finkw.encoders.embedder import TextEncoder

ROUNDS = 5
WARM_UP = 5  # some of MindSpore's CPU kernels take one thread in their first five runs
Job = Callable[[np.ndarray], object]


def compare() -> None:
    checkpoint = load_checkpoint(defaults.MODEL)
    theirs = transformers.BertModel.from_pretrained(defaults.MODEL, add_pooling_layer=False).eval()
    ours = _ours(TextEncoder(checkpoint, -1))
    jobs = {
        "ours": ours,
        "transformers": _theirs(theirs),
        "transformers in bf16": _theirs(copy.deepcopy(theirs).bfloat16()),
    }
    _race(jobs, 256, 5)
    _race(jobs, 16, 128)

    nezha = TextEncoder(checkpoint, -1)  # BERT's weights, which take as long as any
    nezha.checkpoint = copy.copy(checkpoint)
    nezha.config = nezha.checkpoint.config = dataclasses.replace(
        nezha.config, positions="sinusoidal"
    )
    _race({"BERT": ours, "NEZHA": _ours(nezha)}, 2, 512)


def _ours(encoder: TextEncoder) -> Job:
    return lambda ids: list(encoder.states(list(ids)))


def _theirs(model: torch.nn.Module) -> Job:
    return torch.inference_mode()(lambda ids: model(torch.from_numpy(ids)))


def _race(jobs: Mapping[str, Job], batch: int, length: int) -> None:
    """In turns, so that a noisy machine treats all alike."""
    ids = np.random.default_rng(0).integers(700, 8000, (batch, length))
    rounds = [
        [timeit.timeit(functools.partial(job, ids), number=1) for job in jobs.values()]
        for _ in range(WARM_UP + ROUNDS)
    ]
    medians = zip(jobs, np.median(rounds[WARM_UP:], axis=0), strict=True)
    print(
        f"{batch} x {length} tokens:", ", ".join(f"{n} {s:.2f} s" for n, s in medians), flush=True
    )
