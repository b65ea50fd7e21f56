"""Choosing the device and the precision. MindSpore allows one device for each process."""

import functools

from ms_finkw.common.errors import InputError

TARGETS = {"ascend": "Ascend", "gpu": "GPU", "cpu": "CPU"}
NEEDS = {
    "ascend": "an Ascend card and CANN (source its set_env.sh first)",
    "gpu": "an NVIDIA card with CUDA 11.1 or 11.6 and cuDNN 8",
}

_current: str | None = None


def use_device(device: str = "auto") -> str:
    """Run on ``device`` from now on, and return its name.

    ``auto`` keeps an earlier choice, or else takes the first of Ascend, GPU and CPU that works. A
    device that was asked for and is absent is an error, never a quiet run on the CPU.
    """
    global _current
    if device == "auto":
        device = _current or next(name for name in TARGETS if is_available(name))
    if device not in TARGETS:
        raise InputError(f"unknown device {device!r}: choose auto, {', '.join(TARGETS)}")
    if not is_available(device):
        raise InputError(f"MindSpore finds no {TARGETS[device]} here; it needs {NEEDS[device]}")
    if _current is None:
        import mindspore as ms

        try:
            ms.set_device(TARGETS[device])
            _current = device
        except RuntimeError:  # the program that imports us has already run MindSpore
            _current = ms.get_context("device_target").lower()
    if device != _current:
        raise InputError(f"this process already runs on {_current}, and cannot move to {device}")
    return device


def check_device(device: str) -> str:
    """Return ``device``, and refuse one that is absent.

    ``auto`` and ``cpu`` pass without importing MindSpore, which a fully cached run never needs.
    """
    return device if device in ("auto", "cpu") else use_device(device)


@functools.cache
def is_available(device: str) -> bool:
    """Return whether MindSpore can use this kind of device on this machine."""
    if device == "cpu":
        return True
    import mindspore as ms

    backend = getattr(ms.device_context, device)
    try:  # is_available only says that the plug-in loaded, and counting raises without a driver
        return bool(backend.is_available() and backend.device_count() > 0)
    except RuntimeError:
        return False


def precisions(device: str) -> tuple[str, ...]:
    """Return the precisions that MindSpore offers on ``device``, the default first."""
    if device == "cpu":
        return ("fp32", "fp16")  # fp16 is no faster here, and serves to test it
    if device == "ascend" and _ascend_has_bf16():
        return ("bf16", "fp16", "fp32")
    return ("fp16", "fp32")


def choose_precision(asked: str, device: str) -> str:
    """Return the precision to use for ``asked``, and refuse one that the device lacks."""
    offered = precisions(device)
    if asked == "auto":
        return offered[0]
    if asked not in offered:
        raise InputError(f"MindSpore has no {asked} on this {device}; use {' or '.join(offered)}")
    return asked


def _ascend_has_bf16() -> bool:
    """Return whether the card is a 910B or later. MindSpore calls the 910A ascend910."""
    from mindspore._c_expression import MSContext

    chip = MSContext.get_instance().get_ascend_soc_version()
    return chip not in ("ascend910", "ascend310b", "ascend310p")
