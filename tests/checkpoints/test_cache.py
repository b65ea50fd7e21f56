import os

import pytest
from support import edit_config, write_model

from ms_finkw import convert
from ms_finkw.cache import cache_folder
from ms_finkw.checkpoints import cache
from ms_finkw.checkpoints.checkpoint import Checkpoint


@pytest.fixture
def ckpt(tmp_path):
    convert(write_model(tmp_path / "model"), tmp_path / "ckpt", "mindspore")
    return tmp_path / "ckpt"


def test_a_model_is_converted_once(ckpt, tmp_path, monkeypatch):
    expected = Checkpoint(tmp_path / "model").fingerprint(2)
    assert Checkpoint(ckpt).fingerprint(2) == expected
    monkeypatch.delattr(cache, "rewrite")
    assert Checkpoint(ckpt.rename(tmp_path / "moved")).fingerprint(2) == expected


def test_a_changed_source_is_converted_again(ckpt):
    assert Checkpoint(ckpt).config.gelu == "erf"
    edit_config(ckpt, hidden_act="gelu_new")
    assert Checkpoint(ckpt).config.gelu == "tanh"


def test_a_damaged_copy_is_made_again(ckpt):
    expected = Checkpoint(ckpt).fingerprint(2)
    (copy,) = cache_folder().rglob("model.safetensors")
    os.truncate(copy, 5000)
    assert Checkpoint(ckpt).fingerprint(2) == expected
