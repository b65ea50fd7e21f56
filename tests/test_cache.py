import sqlite3
import subprocess
import sys

import pytest

from ms_finkw.cache import cache_folder, remembered


def shout(items, kind="loud"):
    """The results, and the items that had to be computed."""
    asked = []

    def compute(new):
        asked.extend(items[n] for n in new)
        return [items[n].upper().encode() for n in new]

    assert remembered([kind], items, compute) == [item.upper().encode() for item in items]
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
from ms_finkw.cache import remembered
for start in range(40):
    items = [f"item {n}" for n in range(10 * start, 10 * start + 30)]
    found = remembered(["loud"], items, lambda new: [items[n].upper().encode() for n in new])
    assert found == [item.upper().encode() for item in items]
"""
    runs = [subprocess.Popen([sys.executable, "-c", program], stderr=-1) for _ in range(3)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [(b"", 0)] * 3
    assert shout([f"item {n}" for n in range(420)]) == []
