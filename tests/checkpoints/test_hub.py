import os
import socket
import subprocess
import sys
from unittest import mock

import pytest
from huggingface_hub import constants

from ms_finkw import InputError
from ms_finkw.checkpoints.locate import locate


def similarity_from(endpoint, cache):
    """In a process of its own, since the hub's client reads its settings when it is imported."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
    environment |= {"HF_ENDPOINT": endpoint, "HF_HOME": str(cache), "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "ms_finkw", "similarity", "股票", "债券", "--model", "a/b"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_an_unreachable_hub_gets_one_message(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        result = similarity_from(endpoint, tmp_path)
    _fetching, message = result.stderr.splitlines()
    assert result.returncode == 2
    assert f"cannot download a/b from {endpoint}" in message
    assert "HF_ENDPOINT" in message


def test_hf_endpoint_is_the_hub_that_is_asked(tmp_path, server):
    result = similarity_from(server.url, tmp_path)
    assert any("a/b" in path for path in server.asked)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr


def test_paths_that_are_no_model(tmp_path):
    (tmp_path / "config.json").touch()
    with pytest.raises(InputError, match="has no weights and no vocab"):
        locate(str(tmp_path))
    with pytest.raises(InputError, match="no such model folder"):
        locate(str(tmp_path / "absent"))


def test_a_mistyped_path_in_ckpt_is_not_sought_on_the_hub(tmp_path, monkeypatch):
    (tmp_path / "ckpt").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="ckpt/scorrer: no such model folder"):
        locate("ckpt/scorrer")


def test_a_mirror_is_not_bypassed_by_xet(server, monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", mock.Mock(side_effect=OSError))
    with pytest.raises(InputError):
        locate("a/b")
    assert constants.HF_HUB_DISABLE_XET
