"""Runs windows through ONNX sessions, on all the cores that the process may use."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np

from rpdmw._fast.threads import team, usable_cores
from rpdmw.batches import batched
from rpdmw.cancellation import check_cancelled
from rpdmw.models.session import Session, cpu_session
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
        feeds = list(map(pack, batched(windows, size=CHUNK_TOKENS)))
        if len(feeds) < 4 * usable_cores():
            return np.concatenate([_run(self._shared, feed) for feed in feeds])
        with team() as spread:
            return np.concatenate(spread(partial(_run, self._single), feeds))


def one_by_one(session: Session, windows: list[Ids]) -> Logits:
    """Runs a generic export, which takes one unpadded window at a time."""
    return np.concatenate([_run(session, {"ids": ids[None].astype(np.int64)}) for ids in windows])


def pack(windows: list[Ids]) -> dict[str, Ids]:
    """The inputs of a fused graph."""
    lengths = [len(window) for window in windows]
    bounds = np.array([0, *itertools.accumulate(lengths)], np.int32)
    positions = np.arange(bounds[-1], dtype=np.int32) - np.repeat(bounds[:-1], lengths)
    return {"ids": np.concatenate(windows), "positions": positions, "bounds": bounds}


def _run(session: Session, feed: dict[str, np.ndarray]) -> Logits:
    check_cancelled()
    return session.run(None, feed)[0]
