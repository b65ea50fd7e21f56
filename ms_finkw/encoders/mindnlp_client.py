"""``--model mindnlp:NAME``: word vectors from the architectures that we do not write ourselves.

mindnlp runs in a process of its own. Importing it patches MindSpore's Tensor, replaces torch and
safetensors' reader, deletes RANK_TABLE_FILE, and points HF_ENDPOINT at a third party's mirror. So
the files are fetched here, and that process gets a folder and no network.
"""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ms_finkw.checkpoints.checkpoint import depth_of
from ms_finkw.checkpoints.formats import FLOATS, SHARDED, WRITERS, format_of, open_tensors
from ms_finkw.checkpoints.locate import locate_any
from ms_finkw.common.defaults import MINDNLP
from ms_finkw.common.errors import InputError, require_extra
from ms_finkw.common.outputs import reporting_write_errors
from ms_finkw.common.progress import log
from ms_finkw.encoders.embedder import Embedder
from ms_finkw.runtime.device import use_device
from ms_finkw.text.folding import to_half_width
from ms_finkw.text.wordpiece import Tokenizer, has_capitals


class MindnlpEncoder(Embedder):
    """An encoder that mindnlp runs in a worker process, on the CPU."""

    def __init__(self, name: str, layer: float, device: str = "auto") -> None:
        require_extra("mindnlp", f"{name} is best run in an environment of its own, as it")
        self.name = name
        weights = locate_any(name.removeprefix(MINDNLP))
        if use_device(device) != "cpu":
            log.warning("%s runs on the CPU, as two processes cannot share the card", name)
        self._worker = Worker(name)
        with _as_safetensors(weights) as folder:
            about = self._worker.ask("load", str(folder))
        self.width, self.max_tokens = about["width"], about["max_tokens"]
        self.tokenizer = RemoteTokenizer(self._worker, about)
        self._depth = depth_of(layer, about["layers"], name)

    def _run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return np.asarray(self._worker.ask("states", ids, mask, self._depth))


class Worker:
    """The process of ``mindnlp_worker``, which ends when this object or our process does."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._pipe, theirs = multiprocessing.Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "ms_finkw.encoders.mindnlp_worker", str(theirs.fileno())],
                cwd=Path(__file__).parents[2],  # not the user's, whose datasets.py it would import
                pass_fds=[theirs.fileno()],
                env=os.environ | {"HF_HUB_OFFLINE": "1", "DEVICE_TARGET": "CPU", "USE_TF": "0"},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )
        weakref.finalize(self, self._process.kill)

    def ask(self, *request: Any) -> Any:
        """Call a method of ``MindnlpModel``, given its name and arguments, in the worker."""
        try:
            self._pipe.send(request)
            return self._pipe.recv()
        except (EOFError, ConnectionError) as error:
            status = self._process.wait()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1] if lines and status > 0 else f"it ended with {status}"
            raise InputError(f"{self._name}: mindnlp cannot run this model ({cause})") from error


class RemoteTokenizer(Tokenizer):
    def __init__(self, worker: Worker, about: dict[str, Any]) -> None:
        self._worker, self._cased = worker, has_capitals(about["vocabulary"])
        self.unknown, self.cls, self.sep = about["special"]

    def ids(self, text: str) -> list[int]:
        return list(self._worker.ask("ids", to_half_width(text if self._cased else text.lower())))


@contextlib.contextmanager
def _as_safetensors(weights: Path) -> Iterator[Path]:
    """Yield a folder with the model as safetensors, making a temporary one if needed.

    mindnlp's own reader of a .bin ignores weights_only, and would run the file's code.
    """
    writer = WRITERS["safetensors"]
    if weights.name.removesuffix(SHARDED) == writer.file:
        yield weights.absolute().parent
        return
    entries = open_tensors(weights)
    with tempfile.TemporaryDirectory() as name:
        with reporting_write_errors(folder := Path(name)):
            for path in weights.absolute().parent.iterdir():
                if not format_of(path):
                    (folder / path.name).symlink_to(path)
            floats = {key: entry for key, entry in entries.items() if entry.dtype in FLOATS}
            arrays = ((key, np.ascontiguousarray(x.read(), "f4")) for key, x in floats.items())
            writer.write(folder / writer.file, arrays)
        yield folder
