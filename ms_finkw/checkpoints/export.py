"""Exporting a model as a graph for other runtimes, for any batch size and length."""

import gc
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.common.errors import InputError
from ms_finkw.runtime.batching import TOKEN_INPUTS, pad

if TYPE_CHECKING:
    from mindspore import nn


EXPORTS = {"mindir": "model.mindir", "onnx": "model.onnx"}
TOLERANCE = 1e-3  # far above rounding, and far below any mistake


def export(checkpoint: Checkpoint, classifies: bool, folder: Path, to: str) -> float:
    """Write the graph, run it, and return the largest difference from our own model's outputs."""
    from ms_finkw.runtime.graph import Graph

    head, path = _classifier_weights(checkpoint) if classifies else {}, folder / EXPORTS[to]
    graph = Graph(_build_cell(checkpoint, head), *TOKEN_INPUTS)
    batches = list(_test_batches(checkpoint))
    expected = [graph(*batch) for batch in batches]
    if to == "mindir":
        from ms_finkw.checkpoints.mindir import load, write_cell

        write_cell(graph.cell, path)
    else:
        from ms_finkw.checkpoints.onnx_graph import load, write_model

        write_model(checkpoint, head, path)
    graph.release()  # so that its weights and the file's are not in memory together
    del graph
    gc.collect()
    run = load(path)
    pairs = zip(batches, expected, strict=True)
    difference = float(np.max([np.abs(run(*batch) - output).max() for batch, output in pairs]))
    if not difference <= TOLERANCE:
        raise InputError(
            f"the export of {checkpoint.name} differed from it by {difference:.2g} when run, and "
            "was removed"
        )
    return difference


def _classifier_weights(checkpoint: Checkpoint) -> dict[str, np.ndarray]:
    names = (f"{layer}.{kind}" for layer in ("pooler", "classifier") for kind in ("weight", "bias"))
    return checkpoint.head_weights({name: checkpoint.head_shape(name) or () for name in names})


def _build_cell(checkpoint: Checkpoint, head: dict[str, np.ndarray]) -> "nn.Cell":
    """Build the encoder with its weights, and with a classifier on top if ``head`` has one."""
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import Classifier, WithoutDropout
    from ms_finkw.runtime.graph import set_weights

    config = checkpoint.config
    cell = Classifier(Encoder(config), len(head["classifier.bias"])) if head else Encoder(config)
    encoder = checkpoint.weights(prefix="encoder." if head else "")
    set_weights(cell, itertools.chain(encoder, head.items()))
    return WithoutDropout(cell) if head else cell


def _test_batches(checkpoint: Checkpoint) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield two test batches: one with padding, and one longer than NEZHA's largest distance."""
    config, random = checkpoint.config, np.random.default_rng(0)
    for lengths in ([9, 4, 1], [min(config.max_relative_position, 128) + 6]):
        rows = [random.integers(config.vocab_size, size=min(n, config.max_tokens)) for n in lengths]
        ids, mask = pad(rows)
        yield ids, random.integers(config.type_vocab_size, size=ids.shape, dtype=np.int32), mask
