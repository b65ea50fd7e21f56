"""Choosing the device and the precision. MindSpore allows one device for each process."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ms_finkw.common.errors import InputError
from ms_finkw.common.parallel import in_another_process
from ms_finkw.common.progress import log
from ms_finkw.runtime import cards
from ms_finkw.runtime.kernels import cpu_precisions

Result = TypeVar("Result")

TARGETS = {"ascend": "Ascend", "gpu": "GPU", "cpu": "CPU"}
CARDS = ("ascend", "gpu")
CHIPS_WITH_ONLY_FP16 = ("ascend910", "ascend310b", "ascend310p")  # ascend910 is the 910A
MIN_WIDTH_TO_ROUND = 256

_current: str | None = None


class Hardware(NamedTuple):
    """Where a network runs, and the format of its matrix products."""

    device: str
    precision: str

    def for_width(self, hidden_size: int) -> "Hardware":
        """Return it for an encoder of this width. A narrow one gains nothing by leaving fp32."""
        is_narrow = has_kernels(self) and hidden_size < MIN_WIDTH_TO_ROUND
        return self._replace(precision="fp32") if is_narrow else self


def choose_hardware(device: str = "auto", precision: str = "auto", exact: bool = False) -> Hardware:
    """Set up the device. The precision ``auto`` is its quickest or, if ``exact``, its finest."""
    offered = precisions(device := use_device(device))
    if precision == "auto":
        return Hardware(device, "fp32" if exact and "fp32" in offered else offered[0])
    if precision not in offered:
        raise InputError(f"this {device} has no {precision} products; use {' or '.join(offered)}")
    return Hardware(device, precision)


def training_hardware(device: str, precision: str) -> Hardware:
    """Do the same for training, which int8 cannot do."""
    if precision == "auto":
        precision = next(x for x in precisions(use_device(device)) if x != "int8")
    return choose_hardware(device, precision)


def has_kernels(hardware: Hardware) -> bool:
    """Return whether our CPU kernels run on this hardware, and not MindSpore's plain operators."""
    return hardware.device == "cpu" and hardware.precision in cpu_precisions()


def precisions(device: str) -> tuple[str, ...]:
    """Return the precisions that ``device`` has, the quickest first."""
    if device == "cpu":
        return (*(cpu_precisions() or ["fp32"]), "fp16")  # fp16 is slow here, and serves to test it
    if device == "gpu":
        return ("fp16", "fp32")
    return ("fp16",) if ascend_chip() in CHIPS_WITH_ONLY_FP16 else ("bf16", "fp16", "fp32")


def use_device(device: str = "auto") -> str:
    """Run on ``device`` from now on, say so, and return its name.

    ``auto`` keeps an earlier choice, or else takes the first of Ascend, GPU and CPU that works. A
    device that was asked for and is absent is an error, never a quiet run on the CPU. On a machine
    without cards this does not import MindSpore, which a fully cached run never needs.
    """
    global _current
    if device == "auto":
        device = _current or _first_that_works()
    if device not in TARGETS:
        raise InputError(f"unknown device {device!r}: choose auto, {', '.join(TARGETS)}")
    if not is_available(device):
        raise InputError(f"MindSpore cannot use --device {device}. {' '.join(problems(device))}")
    if _current is None:
        _current = _set_device(device) if any(map(cards.has_card, CARDS)) else device
        _announce(_current)
    if device != _current:
        raise InputError(f"this process already runs on {_current}, and cannot move to {device}")
    return device


def on_the_cpu(function: Callable[[], Result]) -> Result:
    """Call a function that needs MindSpore on the CPU. It leaves this process free for a card."""
    if _current == "cpu" or not any(map(cards.has_card, CARDS)):
        return _with_the_cpu(function)
    return in_another_process(functools.partial(_with_the_cpu, function))


@functools.cache
def is_available(device: str) -> bool:
    """Return whether MindSpore can use this kind of device on this machine."""
    if device == "cpu":
        return True
    if not (cards.has_card(device) and has_plugin(device)):
        return False
    import mindspore as ms

    try:
        return bool(getattr(ms.device_context, device).device_count() > 0)
    except RuntimeError:  # as it does without a driver
        return False


def has_plugin(device: str) -> bool:
    """Return whether MindSpore has loaded its plug-in for this kind of card."""
    cards.prepare_cuda()
    import mindspore as ms

    return bool(getattr(ms.device_context, device).is_available())


def problems(device: str) -> list[str]:
    """Return what keeps a kind of card from working, or may make it fail, with the remedies."""
    if not cards.has_card(device):
        return ["No card is visible here.", *cards.what_is_missing(device)]
    if device == "gpu" and is_available(device):
        return []
    loaded, found = has_plugin(device), list(cards.what_is_missing(device))
    if device == "ascend":
        found += _cann_mismatch()
    if found or is_available(device):
        return found
    if loaded:
        return ["MindSpore's plug-in loads, but the driver shows it no card that it can use."]
    return [
        "MindSpore's plug-in did not load, though its libraries do. If your program imports "
        "MindSpore, let ms_finkw choose the device first. `finkw doctor` shows the plug-in's error."
    ]


def ascend_chip() -> str:
    """Return MindSpore's name for the Ascend card, such as ascend910b."""
    from mindspore._c_expression import MSContext

    return str(MSContext.get_instance().get_ascend_soc_version())


def _cann_mismatch() -> list[str]:
    """Return a sentence if this MindSpore does not accept this CANN. MindSpore only warns of it."""
    import mindspore as ms
    from mindspore.run_check._check_version import AscendEnvChecker

    version, accepted = cards.cann_version(), AscendEnvChecker(None).version
    if version is None or version in accepted:
        return []
    return [
        f"MindSpore {ms.__version__} accepts CANN {', '.join(accepted)}, and this is {version}; "
        "docs/devices.md has the versions that go together."
    ]


def _first_that_works() -> str:
    """Return the first device that works, and explain each card that is there and does not."""
    for device in filter(cards.has_card, CARDS):
        if is_available(device):
            return device
        log.warning("the %s is not used. %s", device, " ".join(problems(device)))
    return "cpu"


def _set_device(device: str) -> str:
    """Tell MindSpore the device, and return the one that it then has."""
    import mindspore as ms

    try:
        ms.set_device(TARGETS[device])
    except RuntimeError:  # the program that imports us has already run MindSpore
        return str(ms.get_context("device_target").lower())
    return device


def _announce(device: str) -> None:
    """Say which device is used, and what may slow it or make it fail."""
    log.info("running on %s", device)
    for problem in problems(device) if device in CARDS else ():
        log.warning("%s", problem)
    if device == "gpu" and cards.compiles_its_kernels():
        log.warning(
            "MindSpore has no machine code for this card, so on a first start the driver compiles "
            "its kernels. That may take many minutes, and is kept in ~/.nv/ComputeCache."
        )


def _with_the_cpu(function: Callable[[], Result]) -> Result:
    use_device("cpu")
    return function()
