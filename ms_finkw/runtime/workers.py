"""The processes of one data-parallel job, as ``msrun`` starts them."""

import functools
import os
import sys
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


@dataclass(frozen=True)
class Workers:
    """The rank of this process, and the number of processes in its job. Rank 0 leads."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this process is the first worker, of rank 0."""
        return self.rank == 0

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of ``values`` over all workers. Every worker must call this."""
        return values if self.size == 1 else _all_reduce()(values.astype(np.float32))

    def wait(self) -> None:
        """Wait until all workers have called this."""
        self.sum(np.zeros(1))

    def agree(self, value: object) -> bool:
        """Return whether all workers have the same ``value``."""
        checksums = np.zeros(self.size)
        checksums[self.rank] = zlib.crc32(repr(value).encode()) >> 8  # 24 bits are exact in fp32
        return len(set(self.sum(checksums))) == 1


def under_msrun() -> bool:
    """Return whether msrun, MindSpore's distributed launcher, started this process."""
    return "MS_ROLE" in os.environ


@functools.cache
def join_workers() -> Workers:
    """Connect to the other workers, if any. Call this after ``use_device``, before any tensor."""
    if not under_msrun():
        return Workers()
    from mindspore import communication

    communication.init()
    if os.environ["MS_ROLE"] == "MS_SCHED":
        sys.exit(0)  # the scheduler only connects the workers; MindSpore's exit hook waits
    return Workers(communication.get_rank(), communication.get_group_size())


@functools.cache
def _all_reduce() -> "Graph":
    """Return the graph that sums an array over all workers."""
    from ms_finkw.runtime.graph import AllReduce, Graph

    return Graph(AllReduce())
