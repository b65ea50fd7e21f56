import itertools
import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
import transformers
from support import FILLERS, GLOSSARY, KEYWORDS

from ms_finkw.text.wordpiece import WordPiece

QUICK = "--batch", 16, "--epochs", 6, "--rate", 0.01
PAIRS = list(itertools.product(KEYWORDS, FILLERS, FILLERS))


def table(path, rows, columns=("text", "label")):
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
    return path


def read(path):
    return json.loads(path.read_text("utf-8"))


def test_several_labels_are_learnt_and_transformers_predicts_the_same(small, finkw, file, tmp_path):
    rows = [(a + b + c, "、".join(x for x in "股债票" if x in a)) for a, b, c in PAIRS]
    train, out = table(tmp_path / "a.csv", rows), tmp_path / "model"
    command = "classify", "train", "--model", small / "bert", "--train", train, "--out", out
    assert finkw(*command, *QUICK).status == 0
    assert read(out / "scores.json")["parts"]["test"]["model"]["f1"]["mean"] == 1
    scores = json.loads(finkw("classify", "evaluate", "--model", out, train).out)
    assert (scores["rows"], scores["accuracy"]) == (len(rows), 1)

    lines = finkw("classify", "predict", "--model", out, file("new.txt", "\n债券成本\n")).out
    empty, found = map(json.loads, lines.splitlines())
    assert (empty["labels"], found["labels"]) == ([], ["债"])
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(out)
    ids = transformers.AutoTokenizer.from_pretrained(out)("债券成本", return_tensors="pt")
    expected = dict(
        zip(
            theirs.config.id2label.values(), theirs(**ids).logits[0].sigmoid().tolist(), strict=True
        )
    )
    assert found["probabilities"] == pytest.approx(expected, abs=1e-4)

    status, _, err = finkw(
        "classify", "evaluate", "--model", out, file("b.csv", "text,label\n股,涨")
    )
    assert status == 2 and "b.csv: the classifier knows 债, 票, 股, and not 涨" in err
    assert "already finished" in finkw(*command, *QUICK).err
    assert "another run, with seed = 0" in finkw(*command, *QUICK, "--seed", 1).err


def test_the_aspect_model_is_the_papers_equation(tiny_bert, finkw, tmp_path):
    rows = [(a + b + c, x == a, x) for a, b, c in PAIRS for x in (a, b)]
    train, out = table(tmp_path / "a.csv", rows, ("text", "label", "target")), tmp_path / "model"
    flags = "--model", tiny_bert, "--train", train, "--out", out, "--freeze", 1
    assert finkw("classify", "train", *flags, *QUICK).status == 0
    assert read(out / "scores.json")["parts"]["test"]["model"]["f1"]["mean"] > 0.95

    new = table(tmp_path / "new.csv", [("成本和股票", "股票")], ("text", "target"))
    found = json.loads(finkw("classify", "predict", "--model", out, new).out)
    tokenizer = WordPiece((out / "vocab.txt").read_text("utf-8").split())
    ids = torch.tensor([tokenizer.framed(tokenizer.ids("成本和股票"))])
    states = transformers.BertModel.from_pretrained(out)(ids).last_hidden_state[0].detach().numpy()
    head = safetensors.numpy.load_file(out / "model.safetensors")
    logits = head["aspect_head.weight"] @ states[[0, 4, 5]].sum(0) + head["aspect_head.bias"]
    shares = np.exp(logits) / np.exp(logits).sum()
    assert list(found["probabilities"].values()) == pytest.approx(shares, abs=1e-4)


def test_plans_from_scratch_are_compared_over_folds(finkw, tmp_path):
    task = table(tmp_path / "kinds.csv", [(a + b + c, "股" in a) for a, b, c in PAIRS])
    status, out, _ = finkw(
        *("compare-plans", "--from-scratch", "nezha", "--size", "tiny", "--max-length", 16),
        *("--corpus", f"a={GLOSSARY}", "--plan", "a", "--plan", "a -> a", "--steps", 2),
        *(
            "--task",
            task,
            "--folds",
            2,
            "--task-rate",
            3e-4,
            "--task-batch",
            8,
            "--out",
            tmp_path / "out",
        ),
    )
    plans = read(tmp_path / "out" / "table.json")["plans"]
    assert status == 0 and list(plans) == ["a", "a -> a"]
    folds = read(tmp_path / "out" / "tasks.d" / "kinds" / "a--a" / "scores.json")["folds"]
    f1 = [fold["test"]["f1"] for fold in folds]
    assert f"{np.mean(f1):.3f} ± {np.std(f1, ddof=1):.3f}" in out.splitlines()[-2]
    assert np.mean(f1) > plans["a"]["kinds"]["majority"]["f1"] + 0.3
