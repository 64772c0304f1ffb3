"""Runs windows through ONNX sessions, on all the cores that the process may use."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import InferenceSession

from rpdmw._fast.threads import usable_cores
from rpdmw.models.session import cpu_session
from rpdmw.models.tokenizer import Ids
from rpdmw.models.transformer import Logits

# A chunk this size fills the matrix kernels and still keeps its activations in cache.
CHUNK_TOKENS = 384


class PackedRunner:
    """Runs a fused graph. Cores take whole chunks in a large call, and share a small one."""

    def __init__(self, graph: Path, *, seldom: bool = False) -> None:
        self._shared = self._single = cpu_session(graph, prepack=not seldom)
        if usable_cores() > 1 and not seldom:  # a second session holds the weights again
            self._single = cpu_session(graph, threads=1)

    def __call__(self, windows: list[Ids]) -> Logits:
        parts = list(chunks(windows, CHUNK_TOKENS))
        if not is_large(parts):
            return np.concatenate([_run(self._shared, part) for part in parts])
        with team() as spread:
            return np.concatenate(spread(partial(_run, self._single), parts))


class OneByOneRunner:
    """Runs a generic export, which takes one unpadded window at a time."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def __call__(self, windows: list[Ids]) -> Logits:
        feeds = ({"ids": window[None].astype(np.int64)} for window in windows)
        return np.concatenate([self._session.run(None, feed)[0] for feed in feeds])


@contextmanager
def team() -> Iterator[Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]]:
    """Yields a `map` that runs on all cores, this thread's among them."""
    # A pool that outlived the call would hang in a forked worker.
    with ThreadPoolExecutor(usable_cores(), "rpdmw") as pool:

        def spread(work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
            results, waiting = [None] * len(parts), iter(range(len(parts)))

            def take_parts() -> None:
                try:
                    for index in waiting:
                        results[index] = work(parts[index])
                finally:
                    deque(waiting, maxlen=0)  # after an error or Ctrl-C, the others stop too

            helpers = [pool.submit(take_parts) for _ in range(min(usable_cores(), len(parts)) - 1)]
            take_parts()
            for helper in helpers:
                helper.result()
            return results

        yield spread


def is_large(parts: list[list[Ids]]) -> bool:
    """Whether there are chunks enough to keep each core busy on its own."""
    return len(parts) >= 4 * usable_cores()


def chunks(windows: list[Ids], tokens: int) -> Iterator[list[Ids]]:
    """Runs of windows, each ending with the one that brings it to `tokens`."""
    first = filled = 0
    for count, window in enumerate(windows, 1):
        filled += len(window)
        if filled >= tokens or count == len(windows):
            yield windows[first:count]
            first, filled = count, 0


def pack(windows: list[Ids]) -> dict[str, Ids]:
    """The inputs of a fused graph."""
    lengths = [len(window) for window in windows]
    bounds = np.array([0, *itertools.accumulate(lengths)], np.int32)
    positions = np.arange(bounds[-1], dtype=np.int32) - np.repeat(bounds[:-1], lengths)
    return {"ids": np.concatenate(windows), "positions": positions, "bounds": bounds}


def _run(session: InferenceSession, windows: list[Ids]) -> Logits:
    return session.run(None, pack(windows))[0]
