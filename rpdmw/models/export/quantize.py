"""Rounds an encoder's linear layers to int8, and lists its arrays for `models/int8.py`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rpdmw._fast import avx512
from rpdmw.models.export.builder import WeightFile
from rpdmw.models.export.encoder import Affine, Encoder, Floats, side_by_side

TINY = np.float32(1e-12)


def fits_kernels(encoder: Encoder) -> bool:
    width, inner = encoder.layers[0].up.weight.shape
    head = width // encoder.heads
    return not (width % avx512.COLUMNS or inner % avx512.COLUMNS or head % avx512.HEAD_COLUMNS)


def write_int8(
    path: Path, weights: WeightFile, encoder: Encoder, samples: Iterable[Floats]
) -> None:
    """`samples` has inputs of each layer, attention's mix and the feed-forward, then the pooler."""
    inputs = iter(samples)
    layers = []
    for layer in encoder.layers:
        hidden, attended, normed = next(inputs), next(inputs), next(inputs)
        layers.append(
            {
                "query": _rounded(layer.query, hidden),
                "key_value": _rounded(side_by_side(layer.key, layer.value), hidden),
                "mix": _rounded(layer.mix, attended),
                "attention_norm": layer.attention_norm,
                "up": _rounded(layer.up, normed),
                "down": _rounded(layer.down, None),
                "output_norm": layer.output_norm,
            }
        )
    model = vars(encoder) | {"layers": layers, "pooler": _rounded(encoder.pooler, next(inputs))}

    def stored(array: Floats) -> dict[str, Any]:
        return {"offset": weights.place(array), "shape": array.shape, "dtype": array.dtype.str}

    path.write_text(json.dumps(model, default=stored), encoding="utf-8")


def _rounded(layer: Affine, sample: Floats | None) -> dict[str, Any]:
    """A few channels dwarf the rest. With a sample they are centred, and part of their size moves
    to the weights (SmoothQuant, Xiao et al. 2023). The sample sets no range, so nothing is clipped.
    """
    weight, bias = layer
    centre, size = np.zeros(len(weight), np.float32), np.ones(len(weight), np.float32)
    if sample is not None:
        centre = sample.mean(axis=0)
        inputs = np.mean(np.square(np.square(sample - centre)), axis=0) ** 0.25
        size = np.sqrt(_floored(inputs) / _floored(np.sqrt(np.mean(weight**2, axis=1))))
    scaled = weight.T * size
    steps = np.maximum(np.abs(scaled).max(axis=1) / 127, TINY)
    return {
        "levels": np.rint(scaled / steps[:, None]).astype(np.int8),
        "steps": steps,
        "bias": bias + np.einsum("i,ij", centre, weight),
        "centre": centre,
        "gain": 1 / size,
    }


def _floored(sizes: Floats) -> Floats:
    """A channel that happens to be quiet in the sample must not be blown up."""
    return np.maximum(sizes, np.median(sizes) / 2) + TINY
