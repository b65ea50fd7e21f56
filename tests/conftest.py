import functools
import http.server
import os
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import hypothesis
import numpy as np
import pytest
from support import write_documents, write_model

from ms_finkw import InputError, cli, load_encoder
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common import defaults
from ms_finkw.common.progress import log
from ms_finkw.keywords.scorers import save_head
from ms_finkw.tasks.scorer.head import initial_head
from ms_finkw.tasks.scorer.settings import DocumentSources, ScorerSettings
from ms_finkw.tasks.scorer.task import ScorerTask
from ms_finkw.training.runner import Runner
from ms_finkw.training.settings import Resources, TrainingArguments

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    phases=["explicit", "generate"],  # shrinking a failed forecast takes minutes
)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    """Each worker keeps to its own cores, as MindSpore's waiting threads crawl on shared ones."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker[2:]) % count :: count] or cores)


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no process is left to finish one alone."""
    items.sort(key=lambda item: item.path.parent.name not in ("training", "scripts"))


@pytest.fixture(scope="session", autouse=True)
def not_the_users_cache(tmp_path_factory):
    os.environ["FINKW_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FINKW_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("FINKW_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data, and FINKW_DATA does not name a folder")
    return Path(folder)


@pytest.fixture(scope="session")
def bert_base():
    try:
        return load_checkpoint(defaults.MODEL)
    except InputError as error:
        pytest.skip(f"needs the hub: {error}")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture(scope="session")
def tiny_encoder(tiny_bert):
    return load_encoder(tiny_bert, layer=-1)


@pytest.fixture(scope="session")
def tiny_scorer(tmp_path_factory, tiny_encoder):
    """A random one-pass head on ``tiny_bert``."""
    folder = tmp_path_factory.mktemp("tiny-scorer")
    head = initial_head(32, np.random.default_rng(0))
    save_head(folder, {name: x.astype("f4") for name, x in head.items()}, tiny_encoder, {})
    return folder


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """One-layer encoders, which compile quickest, and documents that they can learn."""
    folder = tmp_path_factory.mktemp("small")
    for kind in ("bert", "nezha"):
        write_model(folder / kind, kind, scale=0.1, num_hidden_layers=1)
    write_documents(folder / "train.jsonl", 200)
    return folder


@pytest.fixture(scope="session")
def fine_tuned(small, tmp_path_factory):
    """Trains a scorer from one of the ``small`` encoders, once for all the tests that ask."""

    @functools.cache
    def train(family, kind):
        out, sources = tmp_path_factory.mktemp(family), DocumentSources([small / "train.jsonl"])
        arguments = TrainingArguments(batch=16, steps=60, rate=0.02)
        Runner(Resources()).run(
            ScorerTask(small / family, sources, ScorerSettings(kind), arguments), out
        )
        return out

    return train


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def finkw(capsys, monkeypatch):
    """Runs the command in this process, which saves importing MindSpore each time."""

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["finkw", *map(str, arguments)])
            for name in ("handlers", "propagate"):
                patch.setattr(log, name, getattr(log, name))
            with pytest.raises(SystemExit) as stop:
                cli.main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def file(tmp_path):
    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def server(tmp_path):
    """A loopback web server for ``server.root``, which records the paths asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            httpd.asked.append(self.path)

        def log_message(self, *_):
            pass

    root = tmp_path / "served"
    root.mkdir()
    handler = functools.partial(Handler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        httpd.root, httpd.asked, httpd.url = root, [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()
