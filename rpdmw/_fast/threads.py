"""Spreads a large batch over the cores. The engine releases the GIL, so plain threads do."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from rpdmw._fast.text import Texts
from rpdmw.cancellation import check_cancelled

Result = TypeVar("Result")

# Below this much work, starting a thread costs more than it saves.
MIN_SHARD_BYTES = 128 * 1024
CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
_THIS_THREAD = threading.local()


def usable_cores() -> int:
    """The cores that work on this thread may spread over."""
    return getattr(_THIS_THREAD, "cores", None) or _cores_of_process()


def limit_this_thread(cores: int | None) -> None:
    _THIS_THREAD.cores = cores


@cache
def _cores_of_process() -> int:
    """The cores that this process may really use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Ray, Slurm and others give a process its share of the cores in this variable.
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(share):
        cores = min(cores or 1, int(share))
    for names in QUOTA_FILES:
        try:
            quota, period = " ".join((CGROUP / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():
            return min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1


@contextmanager
def team() -> Iterator[Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]]:
    """Yields a `map` that runs on all cores, this thread's among them."""
    from concurrent.futures import ThreadPoolExecutor

    # A pool that outlived the call would hang in a forked worker.
    with ThreadPoolExecutor(usable_cores(), "rpdmw") as pool:

        def spread(work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
            results, waiting = [None] * len(parts), iter(range(len(parts)))

            def take_parts() -> None:
                try:
                    for index in waiting:
                        check_cancelled()
                        results[index] = work(parts[index])
                finally:
                    deque(waiting, maxlen=0)  # after an error or Ctrl-C, the others stop too

            helpers = [pool.submit(take_parts) for _ in range(min(usable_cores(), len(parts)) - 1)]
            take_parts()
            for helper in helpers:
                helper.result()
            return results

        yield spread


def map_shards(work: Callable[[int, Texts], Result], texts: Texts, passes: int = 1) -> list[Result]:
    """Call `work(first position, shard)` on runs of `texts`, each read about `passes` times."""
    count = min(texts.nbytes * passes // MIN_SHARD_BYTES, len(texts), usable_cores())
    if count < 2:
        return [work(0, texts)]
    with team() as spread:
        return spread(lambda shard: work(*shard), texts.shards(count))
