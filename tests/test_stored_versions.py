"""What a released version stored opens whole, and computes what it did then."""

import json
import shutil

import pytest
from support import FIXTURES, largest_difference

from ms_finkw import expand, extract, load_t5

STORED = FIXTURES / "version1"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
TEXT = EXPECTED["text"]


def test_a_scorer():
    (found,) = extract(TEXT, 3, scorer=STORED / "scorer")
    assert dict(found) == pytest.approx(dict(EXPECTED["scorer"]), abs=1e-4)


def test_a_classifier(finkw, file):
    out = finkw("classify", "predict", "--model", STORED / "classifier", file("a.txt", TEXT)).out
    assert json.loads(out)["probabilities"] == pytest.approx(EXPECTED["classifier"], abs=1e-4)


def test_a_cause_tagger(finkw, file):
    out = finkw("causes", "extract", "--model", STORED / "tagger", file("a.txt", TEXT)).out
    assert json.loads(out)["spans"] == [pytest.approx(x, abs=1e-3) for x in EXPECTED["tagger"]]


def test_a_t5():
    assert load_t5(STORED / "t5").generate(TEXT, 8) == EXPECTED["t5"]


def test_a_word_graph():
    table = expand(["股票"], None, method="graph", graph=STORED / "graph.npz")
    assert table[["keyword", "score"]].to_numpy().tolist() == EXPECTED["graph"]


def test_a_stopped_run_resumes_to_the_weights_that_it_would_have_had(finkw, tmp_path):
    out = shutil.copytree(STORED / "stopped", tmp_path / "run")
    flags = "--model", STORED / "encoder", "--train", STORED / "keyworded.jsonl", "--out", out
    result = finkw("finetune", *flags, "--steps", 12, "--batch", 8, "--rate", 0.02)
    assert "resuming after step 6" in result.err
    assert largest_difference(out, STORED / "scorer") < 1e-4
