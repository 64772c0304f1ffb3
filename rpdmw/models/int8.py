"""Runs a BERT-family model on rpdmw's own int8 kernels. Import it only if the CPU has them."""

import itertools
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.avx512.attention import add_norm, attend
from rpdmw._fast.avx512.linear import Linear
from rpdmw._fast.threads import team, usable_cores
from rpdmw.models.runners import CHUNK_TOKENS, chunks, is_large, pack
from rpdmw.models.tokenizer import Ids
from rpdmw.models.transformer import Logits

Floats = NDArray[np.float32]

MOST_ROWS = 192  # of one product, so that its inputs stay in the core's cache
LEAST_ROWS = 24  # that are worth another thread
TILE_ROWS = 6
DTYPES = {"<f4": np.float32, "|i1": np.int8}


class Int8Runner:
    """Cores take whole chunks in a large call, and share the rows of each layer in a small one."""

    def __init__(self, index: Path, weights: Path) -> None:
        stored = np.memmap(weights, mode="r")

        def restore(entry: dict[str, Any]) -> Any:
            if "offset" in entry:
                # Unlike np.ndarray, frombuffer also refuses an offset before the file's start.
                shape, dtype = entry["shape"], DTYPES[entry["dtype"]]
                flat = np.frombuffer(stored, dtype, math.prod(shape), entry["offset"])
                return flat.reshape(shape)
            return Linear(**entry) if "levels" in entry else SimpleNamespace(**entry)

        self._model = json.loads(index.read_bytes(), object_hook=restore)

    def __call__(self, windows: list[Ids]) -> Logits:
        parts = list(chunks(windows, CHUNK_TOKENS))
        with team() as spread:
            if is_large(parts):
                return np.concatenate(spread(partial(self._logits, map, 1), parts))
            return self._logits(spread, usable_cores(), windows)

    def _logits(self, spread: Callable[..., Any], threads: int, windows: list[Ids]) -> Logits:
        model, inputs = self._model, pack(windows)

        def normalise(rows: Floats, addends: Floats, norm: tuple[Floats, Floats]) -> None:
            add_norm(rows, addends, *norm, model.epsilon)

        hidden = model.words[inputs["ids"]]
        normalise(hidden, model.positions[inputs["positions"]], model.norm)
        texts = np.stack([inputs["bounds"][:-1], inputs["bounds"][1:]], axis=1)
        spans = np.repeat(texts, np.diff(inputs["bounds"]), axis=0)
        keys_values, following = np.empty((2, len(hidden), 2 * hidden.shape[1]), np.float32)

        def project(layer: Any, rows: slice) -> None:
            layer.key_value(hidden[rows], following[rows])

        def advance(layer: Any, next_layer: Any, rows: slice) -> None:
            own = hidden[rows]
            attended = attend(layer.query(own), keys_values, spans[rows], model.heads)
            normalise(own, layer.mix(attended), layer.attention_norm)
            normalise(own, layer.down(layer.up(own, gelu=True)), layer.output_norm)
            if next_layer:
                project(next_layer, rows)

        list(spread(partial(project, model.layers[0]), _shares(len(hidden), threads)))
        for layer, next_layer in itertools.zip_longest(model.layers, model.layers[1:]):
            keys_values, following = following, keys_values
            if not next_layer:  # the head reads only each text's first token
                hidden, spans = hidden[texts[:, 0]], texts
            list(spread(partial(advance, layer, next_layer), _shares(len(hidden), threads)))
        pooled = model.pooler(hidden)
        pooled = np.tanh(pooled) if model.pooler_activation == "Tanh" else np.maximum(pooled, 0)
        weight, bias = model.classifier
        # Unlike BLAS, einsum starts no threads and adds in the same order for any batch.
        return np.einsum("ti,il->tl", pooled, weight) + bias


def _shares(rows: int, threads: int) -> list[slice]:
    threads = max(1, min(threads, rows // LEAST_ROWS))
    count = -(-rows // (MOST_ROWS * threads)) * threads
    size = -(-rows // (count * TILE_ROWS)) * TILE_ROWS
    return [slice(start, start + size) for start in range(0, rows, size)]
