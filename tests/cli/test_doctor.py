import numpy as np
import pytest

from ms_finkw.cli import doctor
from ms_finkw.runtime.device import is_available


def test_fp16_on_the_cpu_passes_against_fp32(finkw):
    result = finkw("doctor", "--device", "cpu", "--precision", "fp16")
    assert result.status == 0
    assert result.out.count("  ok\n") == 22
    assert "cpu: works" in result.out


def test_wrong_numbers_fail(finkw, monkeypatch):
    monkeypatch.setattr(doctor, "cpu_numbers", lambda: {"a": [1.0], "b": [1.0]})
    found = [("a", np.array([1.2])), ("b", np.array([np.nan]))]
    monkeypatch.setattr(doctor, "probe_numbers", lambda *_: found)
    result = finkw("doctor")
    assert (result.status, result.out.count("WRONG")) == (1, 2)


@pytest.mark.parametrize("device", ["ascend", "gpu"])
def test_an_absent_device_is_explained_and_never_replaced(finkw, device):
    if is_available(device):
        pytest.skip(f"this machine has {device}")
    result = finkw("doctor", "--device", device)
    assert result.status == 2
    assert f"{device}: does not work: " in result.out
