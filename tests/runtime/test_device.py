import pytest

from ms_finkw import InputError
from ms_finkw.runtime.device import is_available, use_device


@pytest.mark.parametrize(("device", "needs"), [("ascend", "CANN"), ("gpu", "CUDA")])
def test_an_absent_device_is_an_error(device, needs):
    if is_available(device):
        pytest.skip(f"this machine has {device}")
    with pytest.raises(InputError, match=needs):
        use_device(device)


def test_an_unknown_device():
    with pytest.raises(InputError, match="unknown device 'tpu'"):
        use_device("tpu")
