"""Spreads a large batch over the cores. The engine releases the GIL, so plain threads do."""

import math
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from rpdmw._fast.text import Texts

Result = TypeVar("Result")

# Below this much work, starting a thread costs more than it saves.
MIN_SHARD_BYTES = 128 * 1024
CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


@cache
def usable_cores() -> int:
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


def map_shards(work: Callable[[int, Texts], Result], texts: Texts, passes: int = 1) -> list[Result]:
    """Call `work(first position, shard)` on runs of `texts`, each read about `passes` times."""
    count = min(texts.nbytes * passes // MIN_SHARD_BYTES, len(texts), usable_cores())
    if count < 2:
        return [work(0, texts)]
    from concurrent.futures import ThreadPoolExecutor

    first, *others = texts.shards(count)
    # A pool that outlived the call would hang in a forked worker.
    with ThreadPoolExecutor(count - 1) as pool:
        pending = [pool.submit(work, *shard) for shard in others]
        return [work(*first), *(future.result() for future in pending)]
