"""Runs an encoder on rpdmw's own int8 kernels. Import it only if the CPU has them."""

import json
import math
import os
import threading
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rpdmw._fast import kernels
from rpdmw._fast.kernels.program import THREADS, Embed, Pool, Program, Step
from rpdmw._fast.threads import team, usable_cores
from rpdmw.cancellation import check_cancelled
from rpdmw.models.encoder import Floats, Layer, Norm, forward
from rpdmw.models.runners import CHUNK_TOKENS, chunks, is_large, pack
from rpdmw.models.tokenizer import Ids
from rpdmw.models.transformer import Logits

DTYPES = {"<f4": np.float32, "|i1": np.int8}
# Threads that share a pass wait awake, so only one call of each process has them at a time.
_SHARING: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


def read_index(index: Path, weights: Path) -> Any:
    """The encoder that `index` lists. Its arrays stay in their file, which processes share."""
    stored = np.memmap(weights, mode="r")

    def restore(entry: dict[str, Any]) -> Any:
        if "offset" not in entry:
            return SimpleNamespace(**entry)
        # Unlike np.ndarray, frombuffer also refuses an offset before the file's start.
        shape, dtype = entry["shape"], DTYPES[entry["dtype"]]
        return np.frombuffer(stored, dtype, math.prod(shape), entry["offset"]).reshape(shape)

    return json.loads(index.read_bytes(), object_hook=restore)


class Steps(list[Step]):
    """The forward pass's operations as steps of a `Program`."""

    def __init__(self, instruction_set: str) -> None:
        self._kernel = partial(kernels.step, instruction_set=instruction_set)

    def _add(self, step: Step) -> Step:
        self.append(step)
        return step

    def embed(self, words: Floats, positions: Floats | None) -> Step:
        return self._add(Embed(words, positions))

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

    def firsts(self, rows: Step) -> Step:
        return self._add(Pool(rows, mean=False))

    def means(self, rows: Step) -> Step:
        return self._add(Pool(rows, mean=True))


class Int8Runner:
    """Cores take whole chunks in a large call, and share each step in a small one."""

    def __init__(self, encoder: Any, labels: int, instruction_set: str) -> None:
        steps = Steps(instruction_set)
        forward(steps, encoder)
        self._program, self._labels = Program(steps), labels

    def __call__(self, windows: list[Ids], fine: bool = False) -> Logits:
        parts, threads = list(chunks(windows, CHUNK_TOKENS)), min(usable_cores(), THREADS)
        sharing = _SHARING[os.getpid()]
        if is_large(parts) or len(parts) > THREADS < usable_cores() or not sharing.acquire(False):
            with team() as spread:
                return np.concatenate(spread(partial(self._logits, fine, 1), parts))
        try:
            return np.concatenate([self._logits(fine, threads, part) for part in parts])
        finally:
            sharing.release()

    def _logits(self, fine: bool, threads: int, windows: list[Ids]) -> Logits:
        check_cancelled()
        inputs = pack(windows)
        return self._program(inputs["ids"], inputs["bounds"], fine, threads)[:, : self._labels]
