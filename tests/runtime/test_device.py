import os
import subprocess
import sys

import numpy as np
import pytest

from ms_finkw import InputError, forecast, load_encoder
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.runtime import cards, device
from ms_finkw.runtime.device import choose_hardware, is_available, use_device


@pytest.mark.parametrize(("kind", "needs"), [("ascend", "CANN"), ("gpu", "CUDA")])
def test_an_absent_device_is_an_error(kind, needs):
    if is_available(kind):
        pytest.skip(f"this machine has {kind}")
    with pytest.raises(InputError, match=needs):
        use_device(kind)


def test_an_unknown_device():
    with pytest.raises(InputError, match="unknown device 'tpu'"):
        use_device("tpu")


@pytest.fixture
def h100(file):
    """The environment of a machine whose nvidia-smi sees a card that MindSpore cannot use."""
    if is_available("gpu"):
        pytest.skip("this machine has a GPU")
    tool = file("bin/nvidia-smi", "#!/bin/sh\necho 'NVIDIA H100, 550.54, 81559 MiB, 9.0'")
    tool.chmod(0o755)
    return os.environ | {"PATH": f"{tool.parent}:{os.environ['PATH']}"}


def test_auto_explains_a_card_that_it_cannot_use_and_goes_on(h100, tiny_bert):
    command = [sys.executable, "-m", "ms_finkw", "embed", "--model", tiny_bert, "股"]
    result = subprocess.run(command, env=h100, capture_output=True, text=True, check=True)
    warning, used = result.stderr.splitlines()
    assert warning.startswith("the gpu is not used. The driver does not load (libcuda.so.1")
    assert "-m pip install nvidia-cublas-cu11" in warning
    assert used == "running on cpu"


def test_a_card_newer_than_mindspores_code_is_told(h100, monkeypatch):
    assert not cards.compiles_its_kernels()
    monkeypatch.setenv("PATH", h100["PATH"])
    assert cards.compiles_its_kernels()


def test_a_cann_that_this_mindspore_does_not_accept_is_named(file, monkeypatch):
    home = file("cann/compiler/version.info", "Version=7.6.0.1.220\n").parents[1]
    monkeypatch.setenv("ASCEND_HOME_PATH", str(home))
    monkeypatch.setattr(cards, "has_card", lambda kind: kind == "ascend")
    assert "and this is 7.6" in device.problems("ascend")[-1]


@pytest.mark.parametrize(
    ("chip", "quickest", "finest"), [("ascend910", "fp16", "fp16"), ("ascend910b", "bf16", "fp32")]
)
def test_an_ascend_card_is_offered_the_products_that_it_has(monkeypatch, chip, quickest, finest):
    monkeypatch.setattr(device, "use_device", lambda _: "ascend")
    monkeypatch.setattr(device, "ascend_chip", lambda: chip)
    assert [choose_hardware(exact=x).precision for x in (False, True)] == [quickest, finest]
    assert ("fp32" in device.precisions("ascend")) == (finest == "fp32")


def test_beside_a_card_the_lstm_runs_in_a_process_of_its_own(monkeypatch):
    market, how = synthetic_market(0, 300, 1), {"models": "lstm", "epochs": 1, "repeats": 1}
    expected = forecast(*market[:2], **how)
    monkeypatch.setattr(device, "_current", "gpu")
    monkeypatch.setattr(cards, "has_card", lambda kind: kind == "gpu")
    found = forecast(*market[:2], **how)
    assert found.forecasts.equals(expected.forecasts)
    assert found.verdict("zh") == expected.verdict("zh")


def test_inference_takes_the_precision_that_is_asked_for_and_caches_it_apart(tiny_bert):
    exact, half = (
        load_encoder(tiny_bert, precision=x).embed_once(["股票"]) for x in ("auto", "fp16")
    )
    assert 0 < np.abs(half - exact).max() < 0.02
