"""Run by scripts/test_mindnlp.sh. mindnlp is never imported into the tests' own process."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from foreign import write_vocabulary
from support import TINY, Trap, edit_tensors, long_paragraph

from ms_finkw import InputError, expand, extract, load_encoder

installed = importlib.util.find_spec("mindnlp") is not None
needs_mindnlp = pytest.mark.skipif(not installed, reason="runs in scripts/test_mindnlp.sh")
TEXTS = ["股票市场", "gdp", "利率上升，债券价格下降"]


def write_other(folder, family):
    """Returns the vectors of ``TEXTS`` at layer -2, by PyTorch."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **TINY, initializer_range=0.2)
    model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    model.save_pretrained(folder)
    write_vocabulary(folder)
    kind = transformers.RoFormerTokenizer if family == "roformer" else transformers.BertTokenizer
    tokenizer = kind(str(folder / "vocab.txt"), do_lower_case=False)
    tokenizer.save_pretrained(folder)
    inputs = (tokenizer(text, return_tensors="pt") for text in TEXTS)
    return [model(**x, output_hidden_states=True).hidden_states[-2][0].mean(0) for x in inputs]


@needs_mindnlp
@pytest.mark.parametrize("family", ["ernie", "electra", "roformer"])
def test_other_architectures_match_pytorch(tmp_path, family):
    expected = write_other(tmp_path, family)
    found = load_encoder(f"mindnlp:{tmp_path}").embed([text.upper() for text in TEXTS])
    np.testing.assert_allclose(found, np.stack(expected), atol=1e-4)


@needs_mindnlp
def test_expand_runs_it_beside_our_own_graphs(tmp_path, fine_tuned, monkeypatch):
    write_other(tmp_path, "ernie")
    monkeypatch.setenv("RANK_TABLE_FILE", "")
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    before, texts = dict(os.environ), [long_paragraph("股票，价格，债券，政府")]
    scorer = fine_tuned("nezha", "pair")
    table = expand(["股票"], texts, model=f"mindnlp:{tmp_path}", scorer=scorer, threshold=-1)
    assert table["keyword"][0] == "债券"
    assert all(os.environ.get(x) == before.get(x) for x in ("RANK_TABLE_FILE", "HF_ENDPOINT"))


@needs_mindnlp
def test_a_bin_is_read_by_us_and_never_run(tmp_path):
    import safetensors.torch
    import torch

    expected = write_other(tmp_path, "electra")
    tensors = safetensors.torch.load_file(tmp_path / "model.safetensors")
    torch.save(tensors, tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    found = load_encoder(f"mindnlp:{tmp_path}").embed(TEXTS)
    np.testing.assert_allclose(found, np.stack(expected), atol=1e-4)

    torch.save({"x": Trap(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="holds more than tensors"):
        load_encoder(f"mindnlp:{tmp_path}")
    assert not (tmp_path / "ran").exists()


@needs_mindnlp
def test_a_missing_tensor_is_not_made_up(tmp_path):
    write_other(tmp_path, "ernie")
    edit_tensors(tmp_path, lambda t: {k: x for k, x in t.items() if "0.output.dense.b" not in k})
    with pytest.raises(InputError, match=r"lack encoder\.layer\.0\.output\.dense\.bias"):
        load_encoder(f"mindnlp:{tmp_path}")


IN_MINDNLP = """
import json, sys
sys.modules["onnxruntime"] = None
from mindnlp.transformers import AutoModelForSequenceClassification, AutoTokenizer

folder, text, *words = sys.argv[1:]
model = AutoModelForSequenceClassification.from_pretrained(folder)
tokenizer = AutoTokenizer.from_pretrained(folder)
pairs = tokenizer([text] * len(words), words, padding=True, return_tensors="pt")
print(json.dumps(model(**pairs).logits.softmax(-1)[:, 1].tolist()))
"""


@needs_mindnlp
@pytest.mark.parametrize("family", ["bert", "nezha"])
def test_our_scorers_give_the_same_probabilities_in_mindnlp(fine_tuned, family):
    scorer, text = fine_tuned(family, "pair"), "价格，股票，政府，债券，市场"
    words, expected = zip(*extract([text], 9, scorer=scorer)[0], strict=True)
    command = [sys.executable, "-c", IN_MINDNLP, scorer, text, *words]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(json.loads(result.stdout.splitlines()[-1]), expected, atol=1e-4)


@pytest.mark.skipif(installed, reason="the extra is installed")
def test_without_the_extra(finkw):
    status, _, err = finkw("embed", "股票", "--model", "mindnlp:a/b")
    assert (status, "pip install mindnlp==0.5.1 mindspore==2.7.0" in err) == (2, True)


def test_it_is_not_for_training(finkw, small, tmp_path):
    flags = "--train", small / "train.jsonl", "--out", tmp_path / "out"
    status, _, err = finkw("finetune", "--model", "mindnlp:a/b", *flags)
    assert (status, "word vectors only" in err) == (2, True)
