import os

import pytest
from support import edit_config, write_model

from ms_finkw import convert
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.cache import cache_folder


@pytest.fixture
def ckpt(tmp_path):
    convert(write_model(tmp_path / "model"), tmp_path / "ckpt", "mindspore")
    return tmp_path / "ckpt"


def test_a_model_is_converted_once(ckpt, tmp_path, monkeypatch):
    expected = load_checkpoint(tmp_path / "model").fingerprint(2)
    assert load_checkpoint(ckpt).fingerprint(2) == expected
    monkeypatch.delattr("ms_finkw.checkpoints.loading.write_copy")
    assert load_checkpoint(ckpt.rename(tmp_path / "moved")).fingerprint(2) == expected


def test_a_changed_source_is_converted_again(ckpt):
    assert load_checkpoint(ckpt).config.gelu == "erf"
    edit_config(ckpt, hidden_act="gelu_new")
    assert load_checkpoint(ckpt).config.gelu == "tanh"


def test_a_damaged_copy_is_made_again(ckpt):
    expected = load_checkpoint(ckpt).fingerprint(2)
    (copy,) = cache_folder().rglob("model.safetensors")
    os.truncate(copy, 5000)
    assert load_checkpoint(ckpt).fingerprint(2) == expected
