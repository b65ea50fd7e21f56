"""The time and the peak memory of converting bert-base-chinese, from and to each format.

    python scripts/measure_conversion.py

Each conversion has a process of its own. Its peak is counted from after the imports. It needs the
extras bin, tf and onnx, and 3 GB in TMPDIR.
"""

import importlib
import multiprocessing
import os
import re
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.conversion import convert
from ms_finkw.checkpoints.formats import files_of
from ms_finkw.checkpoints.locate import locate
from ms_finkw.common import defaults

LIBRARIES = {
    "safetensors": [],
    "mindspore": ["mindspore"],
    "pytorch": ["torch"],
    "fp16": [],  # in safetensors
    "tensorflow": ["tensorflow"],
    "mindir": ["mindspore"],
    "onnx": ["mindspore", "onnx", "onnxruntime"],
}
ROUTES = [
    *(("safetensors", to) for to in ("safetensors", "mindspore", "pytorch", "mindir", "onnx")),
    *((source, "safetensors") for source in ("mindspore", "pytorch", "tensorflow", "fp16")),
]
MB = 1e6


def main() -> None:
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apart(write_tensorflow, folder / "tensorflow")
        apart(write_fp16, folder / "fp16")
        for source, to in ROUTES:
            model = defaults.MODEL if source == "safetensors" else str(folder / source)
            size = sum(path.stat().st_size for path in files_of(locate(model).weights))
            libraries = LIBRARIES[source] + LIBRARIES[to]
            shutil.rmtree(folder / to, ignore_errors=True)
            seconds, imports, peak, check = apart(measure, model, folder / to, to, libraries)
            print(
                f"{source} to {to}: {seconds:.0f} s, {peak / size:.2f} times the file's "
                f"{size / MB:.0f} MB, above {imports / MB:.0f} MB of imports; {check}",
                flush=True,
            )


def measure(model: str, out: Path, to: str, libraries: list[str]) -> tuple[float, int, int, str]:
    for library in libraries:
        importlib.import_module(library)
    before, start = peak_bytes(), time.perf_counter()
    check = convert(model, out, to).check
    return time.perf_counter() - start, before, peak_bytes() - before, check


def write_tensorflow(folder: Path) -> None:
    """The encoder under Google's names."""
    import tensorflow as tf

    model, tensors = Checkpoint(locate(defaults.MODEL)), {}
    for name in filter(re.compile("embeddings|encoder|pooler").match, model.stored_names):
        theirs = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        theirs = theirs.replace("_embeddings.weight", "_embeddings").replace("weight", "kernel")
        theirs = "bert/" + theirs.replace("layer.", "layer_").replace(".", "/")
        tensors[theirs] = model.read(name).T if "kernel" in theirs else model.read(name)
    tf.raw_ops.SaveV2(
        prefix=str(folder / "bert_model.ckpt"),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    for path in (model.files.config, model.files.vocabulary):
        shutil.copy(path, folder)


def write_fp16(folder: Path) -> None:
    path = shutil.copytree(locate(defaults.MODEL).config.parent, folder) / "model.safetensors"
    save_file({name: x.astype("f2") for name, x in load_file(path).items()}, path)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


if __name__ == "__main__":
    main()
