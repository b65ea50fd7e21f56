"""``finkw doctor``: which devices work, and whether the chosen one computes what the CPU does."""

import os
import platform
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ms_finkw.cli import printing, probes
from ms_finkw.common.progress import log
from ms_finkw.runtime import cards
from ms_finkw.runtime.device import (
    CARDS,
    TARGETS,
    ascend_chip,
    has_plugin,
    is_available,
    precisions,
    problems,
    training_hardware,
)

PACKAGES = re.compile(r"ms.finkw|mindspore|numpy|protobuf|nvidia.(cudnn|cuda.runtime).cu11", re.I)
VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_RT_VISIBLE_DEVICES", "CUDA_HOME", "CUDA_VISIBLE_DEVICES")


def examine(device: str, precision: str, jit_level: str, workers: int, quick: bool) -> bool:
    """Try the device, and return whether it passed. However that ends, print a block of facts."""
    facts = list(_machine())
    try:
        facts += _devices(device)
        hardware, error = training_hardware(device, precision), None
        if workers > 1:  # first, while this process holds no card's memory
            log.info("trying an AllReduce over %d workers", workers)
            error = probes.all_reduce_error(hardware.device, workers)
            facts.append(
                f"AllReduce over {workers} workers: {f'FAILED, {error}' if error else 'works'}"
            )
        log.info("comparing small networks with the CPU's")
        printing.print_checks(checks := probes.compare_with_cpu(hardware, jit_level))
        wrong = [check for check in checks if not check.passed]
        facts.append(
            f"{len(checks) - len(wrong)} of {len(checks)} checks pass on {hardware.device} in "
            f"{hardware.precision}, at {jit_level}"
        )
        facts += [f"  differs by {x.difference:.1e}: {x.name}" for x in wrong]
        if not quick:
            log.info("timing a step of real size, which --quick leaves out")
            facts.append(probes.time_a_step(hardware, jit_level))
        return not (wrong or error)
    except Exception as failure:
        facts.append(f"stopped by {type(failure).__name__}: {str(failure).strip()[:1000]}")
        raise
    finally:
        block = "\n".join(facts).replace(f"{Path.home()}/", "~/")
        print(f"\nFor a bug report:\n```\n{block}\n```", flush=True)


def _machine() -> Iterator[str]:
    """Yield lines with the versions and the settings that decide whether a card works."""
    found = {
        f"{x.name} {x.version}" for x in metadata.distributions() if PACKAGES.fullmatch(x.name)
    }
    yield ", ".join(sorted(found))
    yield f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores"
    yield from (f"{name}={os.environ[name]}" for name in VARIABLES if name in os.environ)
    if version := cards.cann_version():
        yield f"CANN {version}"
    yield from cards.nvidia_cards()


def _devices(asked: str) -> Iterator[str]:
    """Yield lines that say of each device whether it works and, if it should, why it does not."""
    for device in TARGETS:
        if device in CARDS and device != asked and not cards.has_card(device):
            yield f"{device}: no card"
            continue
        if is_available(device):
            chip = f" ({ascend_chip()})" if device == "ascend" else ""
            yield f"{device}{chip}: works, in {', '.join(precisions(device))}"
        else:
            plugin = "loads" if has_plugin(device) else "does not load"
            yield f"{device}: does not work: MindSpore's plug-in {plugin}"
            yield from (f"  {line}" for line in _plugin_errors() if f"mindspore_{device}" in line)
        yield from (f"  {problem}" for problem in (problems(device) if device in CARDS else ()))


def _plugin_errors() -> list[str]:
    """Return what the loader said of MindSpore's plug-ins, which MindSpore itself only logs."""
    from mindspore._c_expression import MSContext

    return str(MSContext.get_instance().load_plugin_error()).splitlines()
