import itertools
import json

import pytest
from support import FILLERS, KEYWORDS, write_t5

TEXTS = list(itertools.product(KEYWORDS, FILLERS, FILLERS))
ROWS = {
    "finna": [[a, a + b + c] for a, b, c in TEXTS],
    "finfe": [[a + b + c, 2 * ("股" in a)] for a, b, c in TEXTS],
    "finnsp": [["n", "", a + b + c, f"{a};{b}", "1", a] for a, b, c in TEXTS],
}


@pytest.fixture
def boards(finkw, file, tmp_path):
    for name, rows in ROWS.items():
        file(f"data/{name}/eval_list.json", json.dumps(rows))

    def run(model, *flags):
        data, trained, out = ("--data", tmp_path / "data"), tmp_path / "trained", tmp_path / "out"
        flags = "--model", model, "--batch", 16, "--dropout", 0, *flags
        assert finkw("cfleb", "train", *data, *flags, "--out", trained).status == 0
        assert finkw("cfleb", "predict", *data, "--model", trained, "--out", out).status == 0
        found = json.loads(finkw("cfleb", "score", "--gold", data[1], "--predictions", out).out)
        return {name: task["score"] for name, task in found["tasks"].items()}

    return run


def test_a_t5_learns_to_write_its_answers(boards, tmp_path):
    t5 = write_t5(tmp_path / "t5", scale=0.05)
    assert boards(t5, "--task", "FinNA", "--rate", 0.01, "--epochs", 8) == {"finna": 100}


def test_an_encoder_enters_only_the_understanding_tasks(boards, small, finkw, tmp_path):
    assert boards(small / "bert", "--rate", 0.01, "--epochs", 5) == {"finfe": 100, "finnsp": 100}
    outcome = json.loads((tmp_path / "trained" / "finfe" / "run.json").read_bytes())["outcome"]
    assert outcome["best"]["f1"] == 1  # so the fold that chooses the epoch is not empty
    flags = "--data", tmp_path / "data", "--model", small / "bert", "--out", tmp_path / "more"
    assert "cannot write, as finna needs" in finkw("cfleb", "train", *flags, "--task", "finna").err
