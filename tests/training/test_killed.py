import random
import signal
import subprocess
import sys
import time

from support import as_arguments, largest_difference

STEPS = 150


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def test_ten_kills_end_in_the_weights_of_an_unbroken_run(finkw, small, tmp_path):
    """With dropout and the loss scale, so that all of the state has to come back."""
    flags = {"--model": small / "bert", "--train": small / "train.jsonl", "--steps": STEPS}
    flags |= {"--batch": 4, "--micro-batch": 2, "--precision": "fp16", "--eval-every": 50}
    assert finkw("finetune", *as_arguments(flags), "--out", tmp_path / "unbroken").status == 0

    out, moments, during_a_save = tmp_path / "killed", random.Random(0), 0
    arguments = ["finetune", *as_arguments(flags | {"--out": out, "--save-every": 2})]
    for kill in range(10):
        step = 10 * kill + moments.randrange(4, 10)
        stale = set(out.glob(".state*"))
        with subprocess.Popen(
            [sys.executable, "-m", "ms_finkw", *arguments], stderr=subprocess.PIPE, text=True
        ) as process:
            while process.poll() is None and lines_in(out / "metrics.jsonl") < step:
                time.sleep(0.005)
            if kill % 2:
                time.sleep(moments.uniform(0, 0.02))
            else:
                while process.poll() is None and not set(out.glob(".state*")) - stale:
                    pass
            process.kill()
            said = process.stderr.read()
        assert process.returncode == -signal.SIGKILL, said
        assert ("resuming after step" in said) == (kill > 0)
        during_a_save += bool(set(out.glob(".state*")) - stale)

    assert finkw(*arguments).status == 0
    assert during_a_save >= 2
    assert largest_difference(out, tmp_path / "unbroken") == 0
    assert lines_in(out / "metrics.jsonl") == lines_in(tmp_path / "unbroken" / "metrics.jsonl")
    assert not list(out.glob(".state*"))
