"""Measures a defence's latency, throughput, start-up time and memory."""

import hashlib
import itertools
import os
import pickle
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rpdmw._fast.threads import usable_cores
from rpdmw.defense import Defense
from rpdmw.errors import Error
from rpdmw.evaluation import latency_worker
from rpdmw.evaluation.page import public_name
from rpdmw.limits import checked_count, checked_texts

FORMAT = 1
WARM_UP_TEXTS = 8

Run = dict[str, Any]
Case = dict[str, Any]


def bench(
    texts: Iterable[str],
    *,
    methods: Sequence[str] = ("none", "shield"),
    batch_sizes: Sequence[int] = (1,),
    words: Sequence[int | None] = (None,),
    devices: Sequence[str] = ("auto",),
    count: int = 100,
    rounds: int = 3,
    **settings: Any,
) -> Run:
    """Time up to `count` texts in each combination, `rounds` times. `settings` go to `Defense`.

    Each number in `words` recuts the texts to that length; None leaves them as they are.
    """
    checked_count("rounds", rounds, 2, 100)
    checked_count("count", count, 1, 10**7)
    distinct = list(dict.fromkeys(checked_texts(texts)))
    workloads = {
        (length, size): _workload(distinct, length, checked_count("A batch", size, 1, 10**6), count)
        for length in words
        for size in batch_sizes
    }
    settings["seed"] = settings.get("seed") or 0  # so that all rounds do the same work
    for device in devices:  # bad settings fail now, and a first export is not timed as start-up
        defense = Defense(device=device, **settings)
        for method in methods:
            defense.replace(method=method)
        del defense
    timings: dict[Any, list[dict[str, Any]]] = {
        key: [] for key in itertools.product(devices, workloads, methods)
    }
    # Cases take turns, so drift in the machine hits all alike.
    for key in tqdm(list(timings) * rounds, "Timing", disable=None, leave=False):
        device, workload, method = key
        chosen = settings | {"device": device, "method": method}
        timings[key].append(_in_new_process(chosen, *workloads[workload]))
    return {
        "format": FORMAT,
        "model": public_name(str(settings.get("model", "sentiment"))),
        "hardware": hardware(),
        "cases": [
            _summary(timed, key[1][0], workloads[key[1]][1]) for key, timed in timings.items()
        ],
    }


def hardware() -> dict[str, Any]:
    processor, gpus = platform.processor() or platform.machine(), []
    if sys.platform == "linux":
        described = Path("/proc/cpuinfo").read_text().partition("model name")[2]
        processor = described.partition("\n")[0].strip("\t :") or processor
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True)
        gpus = [] if answer.returncode else answer.stdout.splitlines()
    import onnxruntime

    return {
        "cpu": processor,
        "cores": usable_cores(),
        "gpus": gpus,
        "system": platform.platform(),
        "python": platform.python_version(),
        "onnxruntime": onnxruntime.__version__,
    }


def _workload(
    texts: list[str], length: int | None, size: int, count: int
) -> tuple[list[str], list[list[str]]]:
    """Texts to warm up on, and batches to time. No text is used twice."""
    if length is not None:
        stream = itertools.chain.from_iterable(text.split() for text in texts)
        pieces = zip(*[stream] * checked_count("words", length, 1, 10**5), strict=False)
        texts = list(dict.fromkeys(map(" ".join, pieces)))
    spare = min(WARM_UP_TEXTS, max(1, len(texts) // 5), max(1, len(texts) - size))
    timed = texts[spare : spare + max(count, size)]
    if len(timed) < size:
        kind = f"texts of {length} words" if length else "texts"
        raise Error(
            f"Batches of {size} need at least {size + 1} different {kind}, and the input has "
            f"{len(texts)}. A text is never timed twice, as that would time a cache."
        )
    return texts[:spare], [timed[i : i + size] for i in range(0, len(timed) - size + 1, size)]


def _in_new_process(*job: Any) -> dict[str, Any]:
    try:
        request = pickle.dumps(job)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise Error(
            f"The model must be picklable, to be timed in a new process: {error}"
        ) from error
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result")
        command = [sys.executable, "-P", "-m", latency_worker.__name__, str(result)]
        started_at = time.time()
        done = subprocess.run(command, input=request, env=environment, capture_output=True)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Error(f"The timed process failed with status {done.returncode}. {cause}")
        timing = pickle.loads(result.read_bytes())
    return timing | {"startup": timing["ready_at"] - started_at}


def _summary(rounds: list[dict[str, Any]], length: int | None, batches: list[list[str]]) -> Case:
    texts = [text for batch in batches for text in batch]
    milliseconds = 1000 * np.array([timing["seconds"] for timing in rounds])
    first, timed = rounds[0], len(texts) * len(rounds)
    return {
        **{name: first[name] for name in ("method", "device", "precision")},
        "batch_size": len(batches[0]),
        "words": length,
        "mean_words": sum(len(text.split()) for text in texts) / len(texts),
        "texts": len(texts),
        "texts_digest": hashlib.sha256(ascii(texts).encode()).hexdigest()[:16],
        **{f"p{rank}_ms": float(np.percentile(milliseconds, rank)) for rank in (50, 95, 99)},
        "round_p50_ms": np.median(milliseconds, axis=1).tolist(),
        "texts_per_second": float(1000 * timed / milliseconds.sum()),
        "calls_per_text": sum(timing["calls"] for timing in rounds) / timed,
        "startup_seconds": float(np.median([timing["startup"] for timing in rounds])),
        "peak_memory_mb": first["peak_mb"] and max(timing["peak_mb"] for timing in rounds),
        "stage_ms_per_text": {
            name: 1000 * sum(timing["stages"][name] for timing in rounds) / timed
            for name in latency_worker.STAGES
        },
    }
