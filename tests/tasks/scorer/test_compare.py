import json

import pytest
from support import as_arguments, write_documents


def test_three_rows_on_the_same_pairs(finkw, small, tmp_path):
    pytest.importorskip("transformers")
    flags = {"--bert": small / "bert", "--nezha": small / "nezha", "--train": small / "train.jsonl"}
    flags |= {"--test": write_documents(tmp_path / "test.jsonl", 30, seed=1), "--out": tmp_path}
    flags |= {"--steps": 40, "--batch": 16, "--rate": 0.02, "--baseline-rate": 0.003}
    printed = finkw("compare", *as_arguments(flags)).out
    result = json.loads((tmp_path / "comparison.json").read_bytes())
    rows = result["rows"]

    assert list(rows) == ["BERT-PyTorch", "BERT-MindSpore", "NEZHA-MindSpore"]
    runs = [json.loads((tmp_path / name.lower() / "run.json").read_bytes()) for name in rows]
    assert len({run["settings"]["data_sha256"] for run in runs}) == 1
    assert [row["paper"]["f1"] > 95 for row in rows.values()] == [True, True, True]
    assert [run["settings"]["framework"] for run in runs] == ["PyTorch", "MindSpore", "MindSpore"]
    assert rows["BERT-PyTorch"]["training"]["how"].startswith("PyTorch")
    assert rows["BERT-MindSpore"]["paper"]["pairs"] == 180
    assert printed.count("NEZHA-MindSpore  ") == 2


def test_a_bert_is_not_taken_for_a_nezha(finkw, small, tmp_path):
    pytest.importorskip("transformers")
    flags = {"--bert": small / "bert", "--nezha": small / "bert", "--train": small / "train.jsonl"}
    result = finkw("compare", *as_arguments(flags), "--out", tmp_path / "out")
    assert (result.status, "NEZHA-MindSpore" in result.err) == (2, True)
