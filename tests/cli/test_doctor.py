import dataclasses

import numpy as np
import pytest

from ms_finkw.cli import probes
from ms_finkw.runtime.device import is_available


def test_fp16_on_the_cpu_passes_against_fp32(finkw, monkeypatch):
    small = dataclasses.replace(probes.NO_LAYERS, positions="sinusoidal")
    monkeypatch.setattr(probes, "NEZHA_BASE", small)
    result = finkw("doctor", "--device", "cpu", "--precision", "fp16", "--devices", 2)
    assert result.status == 0
    assert result.out.count("  ok\n") == 21
    _, block, after = result.out.split("```")
    assert after == "\n"
    for fact in "mindspore 2.", "cpu: works", "AllReduce over 2 workers: works", "x 128 tokens":
        assert fact in block


def test_wrong_numbers_fail(finkw, monkeypatch):
    monkeypatch.setattr(probes, "cpu_numbers", lambda: {"a": [1.0], "b": [1.0]})
    found = [("a", np.array([1.2])), ("b", np.array([np.nan]))]
    monkeypatch.setattr(probes, "probe_numbers", lambda *_: found)
    result = finkw("doctor", "--quick")
    assert (result.status, result.out.count("WRONG")) == (1, 2)


@pytest.mark.parametrize(("device", "library"), [("ascend", "libascendcl"), ("gpu", "libcuda.so")])
def test_an_absent_device_is_explained_and_never_replaced(finkw, device, library):
    if is_available(device):
        pytest.skip(f"this machine has {device}")
    result = finkw("doctor", "--device", device)
    assert result.status == 2
    assert f"{device}: does not work: " in result.out
    assert library in result.out
