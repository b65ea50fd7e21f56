"""A worker under msrun, which takes one step and counts the operators that were compiled for it."""

import sys
from pathlib import Path

from ms_finkw.runtime.device import use_device
from ms_finkw.runtime.workers import join_workers

use_device("cpu")
workers = join_workers()
sys.path.append(str(Path(__file__).parents[2] / "scripts"))
from count_operators import as_if_on_a_card, step_operators  # noqa: E402

with as_if_on_a_card():
    found = step_operators(1, "fp32", workers.size)
print(f"AllReduce: {found['AllReduce']}, Switch: {found['Switch']}")
