"""What MindSpore's plug-ins for Ascend and NVIDIA cards need, and which of it a machine lacks.

MindSpore loads its plug-ins once, as it is imported, and says nothing if that fails. Nothing here
imports it.
"""

import ctypes
import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import util
from pathlib import Path

from ms_finkw.common.cache import cache_folder
from ms_finkw.common.errors import missing_extra
from ms_finkw.common.outputs import write_files

# The driver's files under /dev, its tool and its library. Any of them shows that there is a card.
DRIVERS = {
    "ascend": ("davinci[0-9]*", "npu-smi", "libascend_hal.so"),
    "gpu": ("nvidia[0-9]*", "nvidia-smi", "libcuda.so.1"),
}
CANN_LIBRARIES = ("libascendcl.so", "libge_runner.so", "libgraph.so", "libmsprofiler.so")
# Each library comes after those that it needs.
CUDA_LIBRARIES = (
    *("libcudart.so.11.0", "libcublasLt.so.11", "libcublas.so.11", "libcurand.so.10"),
    *("libcufft.so.10", "libcusparse.so.11", "libcusolver.so.11", "libnvrtc.so.11.2"),
    "libcudnn.so.8",
)
NVCC = """#!/bin/sh
# MindSpore asks nvcc which of its plug-ins to load. The answer is that of the libraries in use.
echo 'Cuda compilation tools, release 11.8, V11.8.89'
"""
NEWEST_BUILT_FOR = 8  # MindSpore has machine code for the compute capabilities up to 8.x


@functools.cache
def has_card(device: str) -> bool:
    """Return whether the machine has such a card, which the user has not hidden."""
    if device == "gpu" and os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    files, tool, library = DRIVERS[device]
    return any(Path("/dev").glob(files)) or bool(shutil.which(tool)) or not _load_error(library)


@functools.cache
def prepare_cuda() -> None:
    """Load CUDA 11 for MindSpore's plug-in, whatever toolkit is installed. Call it before import.

    The plug-in then finds its libraries already loaded, so its own search path does not matter.
    """
    if not has_card("gpu") or "mindspore" in sys.modules:
        return
    if any(_cuda_errors().values()) and not _load_error("libnvrtc.so.11.1"):
        return  # the user has set up CUDA 11.1, for which MindSpore has another plug-in
    home = cache_folder() / "cuda-11"
    if not os.access(home / "bin" / "nvcc", os.X_OK):
        write_files(home / "bin", {"nvcc": NVCC})
        (home / "bin" / "nvcc").chmod(0o755)
    os.environ["CUDA_HOME"] = str(home)
    # MindSpore checks the plug-in with ldd, which is a process of its own.
    folders = [*map(str, _cuda_folders()), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def what_is_missing(device: str) -> Iterator[str]:
    """Yield a sentence for each thing that the device needs and lacks, with how to get it."""
    if error := _load_error(DRIVERS[device][2]):
        yield f"The driver does not load ({error}); install it, or mount it in the container."
    if device == "gpu":
        missing = [name for name, error in _cuda_errors().items() if error]
        if missing:
            remedy = missing_extra("gpu") or "reinstall the packages nvidia-*-cu11"
            yield f"CUDA 11's {', '.join(missing)} cannot be loaded. To mend it: {remedy}"
        return
    if missing := list(filter(_load_error, CANN_LIBRARIES)):
        yield f"CANN's {', '.join(missing)} cannot be loaded; source CANN's set_env.sh first."
    if command := missing_extra("ascend"):
        yield f"CANN's operator compiler lacks Python packages, or NumPy 1. To mend it: {command}"


def cann_version() -> str | None:
    """Return the major and minor version of the CANN in use, as MindSpore reads it, or None."""
    path = Path(os.environ.get("ASCEND_HOME_PATH", os.devnull), "compiler", "version.info")
    found = path.is_file() and re.search(rb"^Version=(\d+\.\d+)", path.read_bytes(), re.M)
    return found[1].decode() if found else None


def nvidia_cards() -> list[str]:
    """Return "name, driver, memory, compute capability" for each card, if nvidia-smi tells."""
    query = "--query-gpu=name,driver_version,memory.total,compute_cap"
    try:
        command = ["nvidia-smi", query, "--format=csv,noheader"]
        return subprocess.check_output(command, text=True, timeout=30).splitlines()
    except (OSError, subprocess.SubprocessError):
        return []


def compiles_its_kernels() -> bool:
    """Return whether an NVIDIA card is so new that the driver must compile MindSpore's kernels."""
    capabilities = re.findall(r", (\d+)\.\d+$", "\n".join(nvidia_cards()), re.M)
    return any(int(major) > NEWEST_BUILT_FOR for major in capabilities)


@functools.cache
def _cuda_errors() -> dict[str, str]:
    """Load each of CUDA's libraries, and return the loader's error for it, which may be empty."""

    def place(name: str) -> str:
        return next((str(x / name) for x in _cuda_folders() if (x / name).exists()), name)

    return {name: _load_error(place(name)) for name in CUDA_LIBRARIES}


@functools.cache
def _cuda_folders() -> list[Path]:
    """Return the folders that hold CUDA 11's libraries: pip's, and then those of toolkits."""
    spec = util.find_spec("nvidia")
    packages = (spec and spec.submodule_search_locations) or ()
    folders = [folder for package in packages for folder in sorted(Path(package).glob("*/lib"))]
    folders += [Path(os.environ["CUDA_HOME"], "lib64")] if "CUDA_HOME" in os.environ else []
    folders += sorted(Path("/usr/local").glob("cuda-11*/lib64"), reverse=True)
    return [x for x in folders if any((x / name).exists() for name in CUDA_LIBRARIES)]


def _load_error(library: str) -> str:
    """Load a shared library, and return the loader's error, or "" if there is none."""
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return ""
