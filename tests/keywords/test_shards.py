"""Counting a corpus in shards: adding files, resuming, and workers."""

import os
import signal
import stat

import pytest
from support import sentences

from ms_finkw import InputError
from ms_finkw.common.parallel import map_shards
from ms_finkw.inputs import corpus
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords import shards
from ms_finkw.keywords.shards import load_shards

TEXTS = sentences(["股票", "债券", "利率", "期货", "基金", "量化宽松"], 60)


@pytest.fixture
def folder(file, monkeypatch):
    """Three files, each a group of its own with several shards."""
    monkeypatch.setattr(corpus, "SHARD_CHARACTERS", 600)
    monkeypatch.setattr(shards, "GROUP_BYTES", 1000)
    for n in range(3):
        rows = (f"2021-03-{1 + k % 9:02},{x}\n" for k, x in enumerate(TEXTS[n::3]))
        path = file(f"texts/{2 * n}.csv", "".join(rows))
    return path.parent


@pytest.fixture
def counted(monkeypatch):
    """The names of the shards that are counted, which happens in this process."""
    names = []
    monkeypatch.setattr(
        shards, "map_shards", lambda f, xs, _: (names.append(x[0]) or f(x) for x in xs)
    )
    return names


def contents(folder):
    return [shard.about for shard in load_shards(Corpus.of_files([folder]), ())]


def test_a_new_file_is_added_without_reading_the_old(folder, file, counted, monkeypatch, caplog):
    file("texts/5.png", "no text")
    before, read, documents_in = contents(folder), [], corpus.documents_in
    monkeypatch.setattr(corpus, "documents_in", lambda *x: read.append(x[0]) or documents_in(*x))
    new = file("texts/1.txt", "黄金和原油。\n" * 100)
    caplog.clear()
    after = contents(folder)
    assert read == [new] and len(counted) == len(after) == len(before) + 1
    assert "5.png" in caplog.text
    new.write_text("白银和原油。\n" * 100, "utf-8")
    assert contents(folder) != after


def test_a_stopped_run_goes_on_from_its_finished_shards(folder, counted, monkeypatch):
    count_terms = shards.count_terms
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shards, "count_terms", lambda *x: 1 / (len(counted) < 5) and count_terms(*x))
        contents(folder)
    assert len(contents(folder)) == len(counted) - 1 > 5


def test_a_damaged_shard_is_counted_again_and_the_text_is_private(folder, counted, tmp_path):
    before, root = contents(folder), tmp_path / "cache" / "shards"
    (root / counted[1] / shards.PASSAGES).write_bytes(b"PAR1")
    (root / counted[4] / shards.TERMS).unlink()
    assert contents(folder) == before and counted[len(before) :] == [counted[1], counted[4]]
    assert stat.S_IMODE(root.stat().st_mode) == 0o700


def test_local_and_dask_workers_agree_when_one_is_killed(
    folder, tmp_path, monkeypatch, finkw, tiny_bert, tiny_scorer
):
    distributed = pytest.importorskip("distributed")

    def files(out, *more):
        flags = "--corpus", folder, "--out", out, *more
        models = "--model", tiny_bert, "--scorer", tiny_scorer
        assert finkw("expand", "--seeds", "股票", *models, *flags).status == 0
        assert finkw("mentions", "--keywords", out / "keywords.csv", *flags).status == 0
        return {path.name: path.read_bytes() for path in out.iterdir()}

    local = files(tmp_path / "local")
    monkeypatch.setenv("FINKW_CACHE", str(tmp_path / "another"))
    how = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **how) as cluster:
        victim, write_files = [cluster.workers[0].pid], shards.write_files

        def write_and_kill(path, files):
            if victim and shards.ABOUT in files:
                os.kill(victim.pop(), signal.SIGKILL)
            write_files(path, files)

        monkeypatch.setattr(shards, "write_files", write_and_kill)
        assert files(tmp_path / "dask", "--cluster", cluster.scheduler_address) == local
        assert not victim


def test_a_wrong_address_is_a_users_mistake():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="--cluster nowhere://"):
        list(map_shards(abs, [1], "nowhere://"))
