"""Runs windows through ONNX sessions, on all the cores that the process may use."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
        if usable_cores() > 1:
            self._single = cpu_session(graph, threads=1, prepack=not seldom)

    def __call__(self, windows: list[Ids]) -> Logits:
        parts = list(chunks(windows, CHUNK_TOKENS))
        if len(parts) < 2 * usable_cores():
            return np.concatenate([_run(self._shared, part) for part in parts])
        return in_threads(lambda part: _run(self._single, part), parts)


class OneByOneRunner:
    """Runs a generic export, which takes one unpadded window at a time."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def __call__(self, windows: list[Ids]) -> Logits:
        feeds = ({"ids": window[None].astype(np.int64)} for window in windows)
        return np.concatenate([self._session.run(None, feed)[0] for feed in feeds])


def in_threads(run: Callable[[list[Ids]], Logits], parts: list[list[Ids]]) -> Logits:
    # A pool that outlived the call would hang in a forked worker.
    with ThreadPoolExecutor(usable_cores()) as pool:
        return np.concatenate(list(pool.map(run, parts)))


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
