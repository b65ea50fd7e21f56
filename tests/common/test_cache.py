import os
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest
from support import ROOT

from ms_finkw.common.cache import cache_folder, cached_map, trim_folders


def shout(items, kind="loud"):
    """The results, and the items that had to be computed."""
    asked = []

    def compute(new):
        asked.extend(items[n] for n in new)
        return [items[n].upper().encode() for n in new]

    assert cached_map([kind], items, compute, ["text"]) == [item.upper().encode() for item in items]
    return asked


def test_each_item_is_computed_once_for_its_kind():
    assert shout(["a", "b", "a", ""]) == ["a", "b", ""]
    assert shout(["b", "c", ""]) == ["c"]
    assert shout(["b"], "other") == ["b"]


@pytest.mark.parametrize("damage", ["CAST(value || 'x' AS BLOB)", "x''", "NULL", "'text'"])
def test_a_damaged_entry_is_computed_again(damage):
    shout(["a", "b"])
    with sqlite3.connect(cache_folder() / "results.sqlite") as database:
        database.execute(f"UPDATE results SET value = {damage} WHERE rowid = 1")
    assert len(shout(["a", "b"])) == 1
    assert shout(["a", "b"]) == []


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_damaged_file_starts_afresh(kept):
    items = list(map(str, range(500)))
    shout(items)
    path = cache_folder() / "results.sqlite"
    path.write_bytes(path.read_bytes()[:kept].ljust(path.stat().st_size, b"?"))
    assert shout(items) == items
    assert shout(items) == []


def test_a_cache_that_cannot_be_written_costs_only_time(file, monkeypatch):
    monkeypatch.setenv("FINKW_CACHE", str(file("not-a-folder", "") / "cache"))
    assert shout(["a"]) == shout(["a"]) == ["a"]


def test_runs_share_it_at_the_same_time():
    program = """
from ms_finkw.common.cache import cached_map
for start in range(40):
    items = [f"item {n}" for n in range(10 * start, 10 * start + 30)]
    shout = lambda new: [items[n].upper().encode() for n in new]
    found = cached_map(["loud"], items, shout, ["text"])
    assert found == [item.upper().encode() for item in items]
"""
    runs = [subprocess.Popen([sys.executable, "-c", program], stderr=-1) for _ in range(3)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [(b"", 0)] * 3
    assert shout([f"item {n}" for n in range(420)]) == []


def test_the_oldest_entries_go_when_the_cache_is_full(monkeypatch):
    monkeypatch.setenv("FINKW_CACHE_GB", "0.001")
    batches = [[f"{batch} {n} " * 200 for n in range(50)] for batch in range(40)]
    for items in batches:
        shout(items)
    assert (cache_folder() / "results.sqlite").stat().st_size < 1.3e6
    assert (shout(batches[-1]), shout(batches[0])) == ([], batches[0])


def test_converted_models_go_once_they_are_old_and_over_the_limit(file, tmp_path, monkeypatch):
    monkeypatch.setenv("FINKW_CACHE_GB", "0.000002")
    for days in 0, 0.5, 3, 4:
        folder = file(f"models/{days}/weights", "x" * 900).parent
        os.utime(folder, (time.time() - days * 86400,) * 2)
    trim_folders(tmp_path / "models")
    assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["0", "0.5"]


def test_an_entry_outlives_a_change_to_other_code_and_not_to_its_own(tmp_path):
    package = shutil.copytree(ROOT / "ms_finkw", tmp_path / "ms_finkw")
    program = """
from ms_finkw.common.cache import cached_map
cached_map([], ["a"], lambda new: [print("computed") or b""], ["text"])
"""

    def is_computed_after_changing(name):
        with (package / name).open("a") as file:
            file.write("CHANGED = True\n")
        return bool(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))

    changes = "pipeline.py", "cli/commands.py", "text/folding.py"
    assert list(map(is_computed_after_changing, changes)) == [True, False, True]
