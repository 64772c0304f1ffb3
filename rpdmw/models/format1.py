"""Reads the int8.json of the first model folders as today's kernels need it."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rpdmw._fast.kernels import BLOCK, FINER, in_panels
from rpdmw.models.encoder import Attention, Encoder, Floats, Layer, Norm
from rpdmw.models.int8 import read_index


def read_first_index(index: Path, weights: Path) -> Encoder:
    """Its weights are not mixed, have one rounding, and may overflow AVX2's sums."""
    old = read_index(index, weights)

    def dense(own: Any) -> Any:
        return SimpleNamespace(**vars(own) | in_panels(own.levels.T[None]), mixes=False)

    def norm(own: list[Floats]) -> Norm:
        return Norm(own[0], own[1], old.epsilon)

    layers = [
        Layer(
            query=dense(own.query),
            key_value=dense(own.key_value),
            attention=Attention(old.heads, (old.heads / max(len(own.query.bias), 1)) ** 0.5),
            mix=dense(own.mix),
            attention_norm=norm(own.attention_norm),
            up=dense(own.up),
            down=dense(own.down),
            output_norm=norm(own.output_norm),
        )
        for own in old.layers
    ]
    head = dense(old.pooler), old.pooler_activation.lower(), _classifier(*old.classifier)
    return Encoder(old.words, old.positions, norm(old.norm), layers, *head)


def _classifier(weight: Floats, bias: Floats) -> Any:
    """It was stored in fp32, which two roundings nearly equal."""
    spare = (0, -len(bias) % BLOCK)
    weight = np.pad(weight, ((0, 0), spare))
    steps = np.abs(weight).max(axis=0) / 127 + np.float32(1e-12)
    first = np.rint(weight / steps)
    levels = np.array([first, np.rint((weight / steps - first) * FINER)], np.int8)
    zeros = np.zeros(len(weight), np.float32)
    vectors = {"steps": steps, "bias": np.pad(bias, spare), "centre": zeros, "gain": zeros + 1}
    return SimpleNamespace(**in_panels(levels), **vectors, mixes=False, always_fine=True)
