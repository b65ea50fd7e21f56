"""Running a function on a stream of shards, in local processes or on a Dask cluster."""

import collections
import contextlib
import itertools
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Annotated, TypeVar

from ms_finkw.common.cache import hash_code
from ms_finkw.common.errors import InputError, require_extra
from ms_finkw.common.progress import Item, log
from ms_finkw.common.settings import Flag

Result = TypeVar("Result")
Cluster = Annotated[
    str | None,
    Flag("A Dask scheduler whose workers count the text, as in tcp://host:8786.", "ADDRESS"),
]

MAX_LOCAL_WORKERS = 4  # which bounds the memory, on a machine with any number of cores
SECONDS_TO_CONNECT = 20
SHARD_CODE = "inputs", "keywords", "text"


def map_shards(
    function: Callable[[Item], Result], shards: Iterable[Item], cluster: str | None = None
) -> Iterator[Result]:
    """Yield the function's result for each shard, in order. Few shards are in memory at a time.

    Shards and results travel as data, so a cluster needs no shared folder.
    """
    first = list(itertools.islice(shards := iter(shards), 2))
    if len(first) < 2 and not (cluster and first):  # too little to be worth starting workers
        yield from map(function, first)
        return
    with _on_cluster(cluster) if cluster else _on_this_machine() as (executor, workers):
        running: collections.deque[Future[Result]] = collections.deque()
        for shard in itertools.chain(first, shards):
            running.append(executor.submit(function, shard))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def in_another_process(function: Callable[[], Result]) -> Result:
    """Call the function in a new process, and show its messages if this process shows its own."""

    def call(level: int) -> Result:
        logging.basicConfig(format="%(message)s")
        log.setLevel(level)
        return function()

    with _on_this_machine(1) as (executor, _):
        return executor.submit(call, log.getEffectiveLevel()).result()


@contextlib.contextmanager
def _on_this_machine(most: int = MAX_LOCAL_WORKERS) -> Iterator[tuple[Executor, int]]:
    """Start processes that, unlike those of multiprocessing, do not run the user's script again."""
    from joblib.externals import loky

    executor = loky.ProcessPoolExecutor(workers := min(loky.cpu_count(), most))
    try:
        yield executor, workers
    except BrokenExecutor as error:
        raise InputError("a worker process was killed, perhaps for lack of memory") from error
    finally:
        executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def _on_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Connect to a Dask scheduler, which gives a shard to another worker if its own one dies."""
    require_extra("cluster", "--cluster")
    import distributed

    with contextlib.ExitStack() as stack:
        try:
            client = distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
            stack.callback(client.close)
            client.wait_for_workers(1, SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise InputError(f"--cluster {address}: no worker answers there ({error})") from error
        versions = client.run(hash_code, *SHARD_CODE, on_error="return")
        if others := [name for name, code in versions.items() if code != hash_code(*SHARD_CODE)]:
            raise InputError(f"the worker {others[0]} lacks this version of ms-finkw; install it")
        log.info("counting on %d workers of %s", len(versions), address)
        stack.enter_context(warnings.catch_warnings())
        # Dask suggests scattering the text, but a worker that dies would then take it along.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield client.get_executor(pure=False), 2 * len(versions)
        except distributed.KilledWorker as error:
            raise InputError(f"--cluster {address}: its workers keep dying ({error})") from error
