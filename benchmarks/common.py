"""What every benchmark shares: the data, side-by-side timing and Markdown tables."""

import gzip
import json
import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("RPDMW_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
SST2_TUNING_ROWS = 436


def rows(name: str) -> list[dict[str, Any]]:
    """The rows of a set such as "imdb/test"."""
    for opener, ending in ((gzip.open, "jsonl.gz"), (open, "jsonl")):
        if (path := DATA / f"{name}.{ending}").exists():
            with opener(path, "rt", encoding="utf-8") as lines:
                return [json.loads(line) for line in lines]
    raise SystemExit(
        f"{DATA} has no {name}.jsonl.gz. Set RPDMW_DATA to your data folder; "
        "benchmarks/README.md says where each set comes from."
    )


def held_out_sst2() -> list[dict[str, Any]]:
    return rows("sst2/dev")[SST2_TUNING_ROWS:]


def race(runners: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Median seconds of each runner. They take turns, so drift in the machine hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def print_table(header: Sequence[str], body: Iterable[Sequence[object]]) -> None:
    for cells in (header, ["---"] * len(header), *body):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)
