"""``finkw doctor``: which devices work, and whether the chosen one computes what the CPU does."""

import ctypes
import json
import platform
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ms_finkw import __version__
from ms_finkw.errors import InputError
from ms_finkw.probes import numbers
from ms_finkw.runtime.device import TARGETS, is_available, use_device
from ms_finkw.runtime.precision import choose_precision, precisions

# What MindSpore's plug-ins load, and what brings each library.
LIBRARIES = {
    "ascend": {
        "libascend_hal.so": "the Ascend driver",
        "libascendcl.so": "CANN, after sourcing its set_env.sh",
    },
    "gpu": {
        "libcuda.so.1": "the NVIDIA driver",
        "libcublas.so.11": "CUDA 11.6 or 11.1 (CUDA 12 will not do)",
        "libcudnn.so.8": "cuDNN 8",
    },
}
# Relative to the largest value. Accelerators round even fp32 products (TF32; fp16 on the 910A).
TOLERANCES = {"fp32": 0.01, "fp16": 0.02, "bf16": 0.1}
ONLY_FP32 = "LSTM", "Viterbi"


class Check(NamedTuple):
    name: str
    difference: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


def survey() -> Iterator[str]:
    import mindspore as ms

    yield (
        f"ms-finkw {__version__}, MindSpore {ms.__version__}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}"
    )
    for device in TARGETS:
        works = is_available(device)
        state = f"works, in {', '.join(precisions(device))}" if works else why_not(device)
        yield f"{device}: {state}"


def why_not(device: str) -> str:
    missing = []
    for library, source in LIBRARIES[device].items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(f"{library}, from {source}")
    if missing:
        return f"does not work: cannot load {'; '.join(missing)}"
    return (
        "does not work: its libraries load, but MindSpore sees no card. Either none is visible to "
        "this process, or their versions are not those that this MindSpore was built for"
    )


def examine(device: str = "auto", precision: str = "auto") -> list[Check]:
    device = use_device(device)
    precision = choose_precision(precision, device)
    with ThreadPoolExecutor() as background:
        reference = background.submit(cpu_numbers)
        found = dict(numbers(device, precision))
    expected = reference.result()
    return [
        Check(
            f"{name}, on {device} in {'fp32' if name.startswith(ONLY_FP32) else precision}",
            float(np.abs(values - expected[name]).max() / np.abs(expected[name]).max()),
            TOLERANCES[precision],
        )
        for name, values in found.items()
    ]


def cpu_numbers() -> dict[str, list[float]]:
    """From another process, since MindSpore allows each only one device."""
    cpu = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    if cpu.returncode:
        raise InputError(f"MindSpore fails even on the CPU: {cpu.stderr.strip()[-500:]}")
    return dict(json.loads(cpu.stdout.splitlines()[-1]))


if __name__ == "__main__":
    print(json.dumps({name: x.tolist() for name, x in numbers(use_device("cpu"), "fp32")}))
