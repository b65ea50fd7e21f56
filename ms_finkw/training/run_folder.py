"""The folder of one training run.

run.json           the settings, the precision and, once the run has finished, its outcome
state.safetensors  the last checkpoint, in one file so that it is replaced in one move
metrics.jsonl      a line for each step and each evaluation

Beside them lies the best model so far.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import safetensors

from ms_finkw import __version__
from ms_finkw.checkpoints.config import RUN, read_json
from ms_finkw.checkpoints.formats import write_safetensors
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import (
    Content,
    as_json,
    check_writable,
    is_staged,
    reporting_write_errors,
    write_files,
)

FORMAT_VERSION = 1
STATE, LOG, LOCK = "state.safetensors", "metrics.jsonl", ".lock"


class RunFolder:
    """Every worker reads the folder, and only the one that ``writes`` changes it."""

    def __init__(self, path: Path, settings: Mapping[str, Any], writes: bool = True) -> None:
        self.path, self.writes = path, writes
        self.settings = dict(settings)
        self.outcome: dict[str, Any] | None = None
        self.precision = ""  # in which it was last trained

    @property
    def has_state(self) -> bool:
        """Whether there is a checkpoint to resume from."""
        return (self.path / STATE).exists()

    def check(self) -> None:
        """Refuse a folder that holds other files or another run, and read this run's outcome."""
        check_writable(self.path, [RUN, STATE, LOG])
        files = self.path.iterdir() if self.path.is_dir() else ()
        names = {file.name for file in files if file.name != LOCK and not is_staged(file)}
        if names and RUN not in names:
            raise InputError(f"{self.path} is not empty and holds no run; choose another --out")
        if not names:
            return
        run = read_json(self.path / RUN)
        if run.get("format_version") != FORMAT_VERSION or "settings" not in run:
            raise InputError(f"{self.path} holds a run that ms-finkw {__version__} did not write")
        if names == {RUN} and not run.get("outcome"):
            return  # it failed before its first step, and has nothing to lose
        for key, value in self.settings.items():
            if (theirs := run["settings"].get(key)) != value:
                name = key.removesuffix("_sha256")
                difference = f"other {name}" if name != key else f"{key} = {theirs}, not {value}"
                raise InputError(
                    f"{self.path} holds another run, with {difference}. Repeat its command to "
                    "resume it, or choose another --out"
                )
        self.outcome, self.precision = run.get("outcome"), run.get("precision", "")

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Check and lock the folder, delete a killed process's partial files, write run.json."""
        self.check()
        if not self.writes:
            yield
            return
        with self.locked():
            self.check()
            for file in filter(is_staged, list(self.path.iterdir())):
                file.unlink(missing_ok=True)
            self.record(self.outcome)
            yield

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder's lock, or refuse a folder in which another process is training."""
        lock = filelock.FileLock(self.path / LOCK)
        with reporting_write_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                held = lock.acquire(blocking=False)
            except filelock.Timeout as error:
                raise InputError(f"another process is training in {self.path}") from error
        with held:
            yield

    def record(self, outcome: dict[str, Any] | None) -> None:
        """Write run.json. With an outcome the run has finished, so delete its checkpoint."""
        run = {"format_version": FORMAT_VERSION, "settings": self.settings, "outcome": outcome}
        self.publish({RUN: as_json(run | {"precision": self.precision})})
        if outcome and self.writes:
            (self.path / STATE).unlink(missing_ok=True)

    def publish(self, files: Mapping[str, Content]) -> None:
        """Write the files into the run's folder, if this worker is the one that writes."""
        if self.writes:
            write_files(self.path, files)

    def save_state(self, progress: Mapping[str, Any], tensors: dict[str, np.ndarray]) -> None:
        """Save the progress and the tensors that are needed to resume the run."""
        about = {"format_version": str(FORMAT_VERSION), "progress": json.dumps(progress)}
        self.publish({STATE: lambda path: write_safetensors(path, tensors.items(), about)})

    def load_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
        """Return the progress and the tensors of the last checkpoint, or None."""
        if not self.has_state:
            return None
        path = self.path / STATE
        try:
            with safetensors.safe_open(path, "numpy") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return json.loads((file.metadata() or {})["progress"]), tensors
        except (safetensors.SafetensorError, OSError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error}); remove it to start again") from error

    def log(self, line: Mapping[str, Any]) -> None:
        """Append one JSON line to the run's log, if this worker is the one that writes."""
        if self.writes:
            with (
                reporting_write_errors(self.path),
                (self.path / LOG).open("a", encoding="utf-8") as file,
            ):
                file.write(json.dumps(line, allow_nan=False) + "\n")

    def cut_log(self, step: int) -> None:
        """Remove the log's lines after ``step``, as those steps will be taken again."""
        path = self.path / LOG
        if not (self.writes and path.exists()):
            return
        size = 0
        with path.open("rb") as file, contextlib.suppress(ValueError):  # a line cut short
            for line in file:
                if not line.endswith(b"\n") or json.loads(line)["step"] > step:
                    break
                size += len(line)
        os.truncate(path, size)
