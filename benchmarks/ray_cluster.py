"""`predict --ray` on two one-core nodes against one process: python -m benchmarks.ray_cluster MODEL

MODEL is a CNN trained on the pathology reports. Each input shard holds all of them. Linux only.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from benchmarks.common import print_table, rows
from rpdmw.cli import main as rpdmw
from rpdmw.integrations.ray_cluster import OBJECT_STORE_BYTES_A_CORE, quiet_ray

NODES = 2


@contextmanager
def two_nodes() -> Iterator[Any]:
    with quiet_ray() as ray:
        from ray.cluster_utils import Cluster

        cluster = Cluster(enable_token_auth=False)
        try:
            for _ in range(NODES):
                cluster.add_node(num_cpus=1, object_store_memory=OBJECT_STORE_BYTES_A_CORE)
            ray.init(cluster.address, log_to_driver=False, logging_level=logging.ERROR)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def gigabytes() -> float:
    """This process and its descendants, with shared pages counted once."""
    import psutil  # Ray brings its own

    total, me = 0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e9


@contextmanager
def every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    def repeat() -> None:
        while not done.wait(seconds):
            action()

    done, thread = threading.Event(), threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def on_ray(command: list[str], work: Path, shards: int, cluster: Any, kill: bool) -> list[Any]:
    """Seconds, rows a second once shards appear, peak memory, whether they are equal, and rows."""
    source, output = Path(tempfile.mkdtemp(dir=work)), work / "many.jsonl"
    for number in range(shards):
        (source / f"{number:04}.jsonl").hardlink_to(work / "shard.jsonl")
    memory = [gigabytes()]

    def watch() -> None:
        if not kill:
            memory.append(gigabytes())
        elif cluster.worker_nodes and list(work.glob(f".many*/part-{shards // 2:06}-*")):
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    start = time.perf_counter()
    with every(0.1 if kill else 2, watch):
        if rpdmw([*command, f"--input={source}", f"--output={output}", f"--ray={cluster.address}"]):
            sys.exit("The run failed.")
    seconds = time.perf_counter() - start
    if kill and cluster.worker_nodes:
        sys.exit("The run ended before the node was killed. Use more shards.")
    parts = sorted(output.iterdir())
    written = sorted((p.stat().st_mtime, p.read_bytes().count(b"\n")) for p in parts)[NODES - 1 :]
    steady = sum(count for _, count in written[1:]) / (written[-1][0] - written[0][0])
    with (work / "one.jsonl").open("rb") as expected:
        equal = all(expected.read(part.stat().st_size) == part.read_bytes() for part in parts)
    return [seconds, steady, max(memory), equal, sum(p.read_bytes().count(b"\n") for p in parts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--shards", type=int, default=4, help="of the small run (default: 4)")
    parser.add_argument("--method", default="shield")
    args = parser.parse_args()
    command = ["predict", "--model", args.model, "--method", args.method, "--seed", "0", "--force"]
    reports = rows("tcga-reports/train") + rows("tcga-reports/test")
    shard = "".join(json.dumps(row) + "\n" for row in reports)
    small, large = args.shards, 10 * args.shards
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "shard.jsonl").write_text(shard)
        with (work / "whole.jsonl").open("w") as whole:
            whole.writelines([shard] * large)
        files = [f"--input={work}/whole.jsonl", f"--output={work}/one.jsonl"]
        core, start = min(os.sched_getaffinity(0)), time.perf_counter()
        alone = ["taskset", "-c", str(core), sys.executable, "-m", "rpdmw.cli", *command, *files]
        subprocess.run(alone, check=True)
        seconds, count = time.perf_counter() - start, large * len(reports)
        table = [["One process, one core", count, f"{seconds:.1f}", f"{count / seconds:.0f}"]]
        table[0] += [""] * 3
        with two_nodes() as cluster:
            for shards, kill in ((small, False), (large, False), (2 * small, True)):
                seconds, steady, memory, equal, count = on_ray(command, work, shards, cluster, kill)
                rates = [f"{rate / NODES:.0f}" for rate in (count / seconds, steady)]
                table.append(
                    [
                        "Two nodes, one killed halfway" if kill else "Two nodes",
                        count,
                        f"{seconds:.1f}",
                        *([""] * 3 if kill else [*rates, f"{memory:.2f}"]),
                        "yes" if equal and count == shards * len(reports) else "NO",
                    ]
                )
                print(table[-1], file=sys.stderr, flush=True)
    header = ["Run", "Rows", "Seconds", "Rows/s a core", "After start-up", "Peak GB", "Equal"]
    print_table(header, table)


if __name__ == "__main__":
    main()
