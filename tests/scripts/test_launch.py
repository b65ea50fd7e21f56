"""The launch scripts, rehearsed on the CPU."""

import json
import subprocess
import time

import filelock
import pytest
from support import (
    ENVIRONMENT,
    GLOSSARY,
    ROOT,
    as_arguments,
    free_port,
    largest_difference,
    level_market,
)


def launch(script, *arguments, cwd):
    command = [ROOT / script, "--device", "cpu", *arguments]
    return subprocess.run(
        command, env=ENVIRONMENT, cwd=cwd, capture_output=True, text=True, timeout=400
    )


@pytest.fixture
def flags(file, small, tiny_bert):
    close, search = level_market(0, 200)
    return {
        "--train": small / "train.jsonl",
        "--model": small / "nezha",
        "--steps": 8,
        "--batch": 10,
        "--micro-batch": 2,
        "--rate": 0.005,
        "--seeds": file("my seeds; $(true).txt", "股市\n"),
        "--corpus": GLOSSARY,
        "--similarity-model": tiny_bert,
        "--threshold": -1,
        "--prices": file("prices.csv", close.to_csv()),
        "--search": file("search.csv", search[["牛市"]].to_csv()),
        "--models": "ridge",
    }


def test_two_workers_end_where_one_does(flags, tmp_path):
    """Each of the two takes 5 examples a step, and the one takes all 10."""
    two = as_arguments(flags | {"--devices": 2, "--port": free_port(), "--out": "two"})
    one = as_arguments(flags | {"--out": "one"})
    for script, arguments in (("run_ascend.sh", two), ("scripts/run_gpu.sh", one)):
        result = launch(script, "--skip-doctor", *arguments, cwd=tmp_path)
        assert result.returncode == 0, result.stderr

    one, two = (tmp_path / name / "scorer" for name in ("one", "two"))
    alone, together = (json.loads((x / "run.json").read_bytes())["outcome"] for x in (one, two))
    assert together["how"].endswith("2 workers")
    assert together["best"] == pytest.approx(alone["best"], abs=1e-5)
    assert largest_difference(one, two) < 1e-5
    assert "NEZHA, fine-tuned from" in (tmp_path / "two" / "report.html").read_text("utf-8")


def test_a_wrong_price_file_is_refused_before_training(flags, tmp_path):
    arguments = as_arguments(flags | {"--prices": "absent.csv", "--out": "out"})
    result = launch("run_ascend.sh", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (2, "finkw: absent.csv: no such file or folder\n")
    assert not (tmp_path / "out").exists()


def test_stopping_the_script_stops_its_workers(flags, tmp_path):
    out = tmp_path / "out"
    flags |= {"--devices": 2, "--port": free_port(), "--steps": 10**6, "--out": out}
    command = [ROOT / "run_ascend.sh", "--device", "cpu", "--skip-doctor", *as_arguments(flags)]
    with subprocess.Popen(command, env=ENVIRONMENT, cwd=tmp_path) as script:
        while script.poll() is None and not (out / "scorer" / "run.json").exists():
            time.sleep(0.1)
        script.terminate()
    assert script.returncode == 130
    assert filelock.FileLock(out / "scorer" / ".lock").acquire(timeout=20)
