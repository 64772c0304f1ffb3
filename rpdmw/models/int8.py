"""Runs an encoder on rpdmw's own int8 kernels. Import it only if the CPU has them."""

import heapq
import json
import math
import mmap
import os
import threading
import weakref
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rpdmw._fast import kernels
from rpdmw._fast.kernels.program import THREADS, Embed, Neighbours, Pool, Program, Step
from rpdmw._fast.threads import team, usable_cores
from rpdmw.batches import batched
from rpdmw.cancellation import check_cancelled
from rpdmw.models.encoder import Encoder, Floats, Layer, Norm, forward
from rpdmw.models.runners import CHUNK_TOKENS, pack
from rpdmw.models.tokenizer import Ids
from rpdmw.models.transformer import Logits

DTYPES = {"<f4": np.float32, "|i1": np.int8}
SHARED_SPEED = 0.85  # of cores that share each step, beside cores that work alone
PASS_TOKENS = 16  # take as long as a core waits for the weights in a pass of its own
# Threads that share a pass wait awake, so only one call of each process has them at a time.
_SHARING: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


class Stored(np.ndarray):
    """A view of the file of weights."""

    place: tuple[int, int]  # the file's descriptor, which closes with the last view, and the offset


def read_index(index: Path, weights: Path) -> Any:
    """The encoder that `index` lists, whose linear layers hold the arguments of their kernel.

    Its arrays stay in their file, which processes share.
    """
    descriptor = os.open(weights, os.O_RDONLY)
    stored = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    weakref.finalize(stored, os.close, descriptor)

    def restore(entry: dict[str, Any]) -> Any:
        if "offset" not in entry:
            return SimpleNamespace(**entry)
        # Unlike np.ndarray, frombuffer also refuses an offset before the file's start.
        shape, dtype = entry["shape"], DTYPES[entry["dtype"]]
        array = np.frombuffer(stored, dtype, math.prod(shape), entry["offset"])
        if not array.flags.aligned:
            raise ValueError("an array starts at an odd offset")
        view = array.reshape(shape).view(Stored)
        view.place = descriptor, entry["offset"]
        return view

    return json.loads(index.read_bytes(), object_hook=restore)


class Steps(list[Step]):
    """The forward pass's operations as steps of a `Program`."""

    def __init__(self, instruction_set: str) -> None:
        self._kernel = partial(kernels.step, instruction_set=instruction_set)

    def _add(self, step: Step) -> Step:
        self.append(step)
        return step

    def embed(self, words: Any, positions: Floats | None) -> Step:
        return self._add(Embed(words, positions, words.place))

    def norm(self, rows: Step, norm: Norm) -> Step:
        return self._add(self._kernel("Norm")(rows, **vars(norm)))

    def linear(
        self,
        rows: Step,
        dense: Any,
        activation: str | None = None,
        times: Step | None = None,
        plus: Step | None = None,
    ) -> Step:
        return self._add(self._kernel("Linear")(rows, activation, times, plus, **vars(dense)))

    def attend(self, rows: Step, layer: Layer, only_firsts: bool) -> Step:
        keys_values = self.linear(rows, layer.key_value)
        queries = self.linear(self.firsts(rows) if only_firsts else rows, layer.query)
        return self._add(self._kernel("Attention")(queries, keys_values, **vars(layer.attention)))

    def neighbours(self, rows: Step) -> Step:
        return self._add(Neighbours(rows))

    def firsts(self, rows: Step) -> Step:
        return self._add(Pool(rows, mean=False))

    def means(self, rows: Step) -> Step:
        return self._add(Pool(rows, mean=True))


class Int8Runner:
    """Cores take whole texts where that keeps them all busy, and else share each step."""

    def __init__(self, encoder: Encoder, labels: int, instruction_set: str) -> None:
        steps = Steps(instruction_set)
        forward(steps, encoder)
        self._program, self._labels = Program(steps), labels

    def __call__(self, windows: list[Ids], fine: bool = False) -> Logits:
        sizes, cores = [len(window) for window in windows], usable_cores()
        hands = _deal(sizes, cores * math.ceil(sum(sizes) / (cores * CHUNK_TOKENS)))
        loads = [sum(sizes[row] for row in hand) for hand in hands]
        alone = max(sum(loads[at] for at in own) for own in _deal(loads, cores)) + PASS_TOKENS
        threads, sharing = min(cores, THREADS), _SHARING[os.getpid()]
        if alone * threads * SHARED_SPEED < sum(sizes) or not sharing.acquire(blocking=False):
            parts = [[windows[row] for row in hand] for hand in hands]
            with team() as spread:
                logits = np.concatenate(spread(partial(self._logits, fine, 1), parts))
            return logits[np.argsort(np.concatenate(hands))]
        try:
            chunks = batched(windows, size=CHUNK_TOKENS)
            return np.concatenate([self._logits(fine, threads, chunk) for chunk in chunks])
        finally:
            sharing.release()

    def _logits(self, fine: bool, threads: int, windows: list[Ids]) -> Logits:
        check_cancelled()
        inputs = pack(windows)
        return self._program(inputs["ids"], inputs["bounds"], fine, threads)[:, : self._labels]


def _deal(sizes: list[int], count: int) -> list[list[int]]:
    """Positions in up to `count` hands of nearly equal size, the largest first."""
    hands: list[tuple[int, list[int]]] = [(0, []) for _ in range(min(count, len(sizes)))]
    for position in sorted(range(len(sizes)), key=lambda position: -sizes[position]):
        size, hand = hands[0]
        hand.append(position)
        heapq.heapreplace(hands, (size + sizes[position], hand))
    return [hand for _, hand in sorted(hands, reverse=True)]
