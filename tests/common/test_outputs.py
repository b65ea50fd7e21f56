import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.checkpoints.formats import write_safetensors
from ms_finkw.common.outputs import (
    as_csv,
    check_writable,
    is_staged,
    staged_folder,
    write_files,
    write_results,
)


def test_a_full_disk_leaves_the_earlier_results(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": "old", "b": "old"})
    synced = []

    def fsync(descriptor):
        if synced:
            raise OSError(28, "No space left on device")
        synced.append(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left"):
        write_files(tmp_path, {"a": "new", "b": "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_an_input_is_never_overwritten(tmp_path):
    with pytest.raises(InputError, match="is an input"):
        check_writable(tmp_path, ["keywords.csv"], [tmp_path / "keywords.csv"])


def test_text_stays_text_in_a_spreadsheet():
    table = pd.DataFrame({"word": ["=1+1"], "r": [-0.5]})
    assert as_csv(table) == b"word,r\n'=1+1,-0.5\n"


def test_ctrl_c_waits_until_all_files_are_in_place(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": "old", "b": "old"})
    replace = Path.replace

    def interrupted(*paths):
        signal.raise_signal(signal.SIGINT)
        return replace(*paths)

    monkeypatch.setattr(Path, "replace", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": "new", "b": "new"})
    signal.signal(signal.SIGINT, before)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "new", "b": "new"}


def test_expand_keeps_the_list_of_a_forecast_that_stays(tmp_path):
    write_results(tmp_path, {"metrics.json": "{}", "to_collect.txt": "the forecast's"})
    write_results(tmp_path, {"keywords.csv": "new", "to_collect.txt": "new"})
    assert (tmp_path / "to_collect.txt").read_text() == "the forecast's"


def test_the_next_conversion_removes_what_a_killed_one_left(tmp_path):
    program = (
        "import os, pathlib, sys; from ms_finkw.common.outputs import staged_folder\n"
        "with staged_folder(pathlib.Path(sys.argv[1])) as x: os.kill(os.getpid(), 9)"
    )
    with staged_folder(tmp_path / "living") as living:
        subprocess.run([sys.executable, "-c", program, tmp_path / "killed"])
        assert len(list(tmp_path.glob(".new.*"))) == 2
        with staged_folder(tmp_path / "next"):
            pass
        assert list(tmp_path.glob(".new.*")) == [living]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["living", "next"]


def test_a_file_that_a_library_writes_has_the_usual_permissions(tmp_path):
    """safetensors makes its files private, and then another user could not load the model."""
    weights = [("weight", np.ones(3))]
    write_files(tmp_path, {"text": "", "model": lambda path: write_safetensors(path, weights)})
    assert (tmp_path / "model").stat().st_mode == (tmp_path / "text").stat().st_mode


def test_the_file_that_a_killed_safetensors_leaves_is_known_as_ours():
    assert is_staged(Path(".tmp0gDinQ")) and not is_staged(Path(".tmp"))
