"""Rounds an encoder's linear layers to int8, and lists its arrays for `models/int8.py`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.kernels import BLOCK, FINER, in_panels
from rpdmw.models.encoder import Dense, Encoder, Floats
from rpdmw.models.export.builder import WeightFile

TINY = np.float32(1e-12)
HADAMARD = (-1) ** np.bitwise_count(np.arange(BLOCK) & np.arange(BLOCK)[:, None]).astype("f4")
# AVX2 adds 8 products with inputs of 7 bits in 16 bits. So 8 levels' positive parts, and their
# negative ones, may come to 258, of which rounding may take 8.
RUN_TOTAL = 250
# A run takes inputs 0 and 1, or 2 and 3, of four fours.
RUNS = np.kron(np.eye(BLOCK // 16), np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], 4)).astype(np.float32)
DIRECTIONS = 48
AT_ONCE = 32


def fits_kernels(encoder: Encoder) -> bool:
    sizes = (*encoder.layers[0].up.weight.shape, *encoder.layers[0].query.weight.shape)
    return not any(size % BLOCK for size in (*sizes, len(encoder.pooler.bias)))


def write_int8(
    path: Path, weights: WeightFile, encoder: Encoder, samples: Mapping[Dense, Floats]
) -> None:
    """`samples` has some of each linear layer's inputs."""

    def stored(part: Any) -> dict[str, Any]:
        if isinstance(part, np.ndarray):
            return {"offset": weights.place(part), "shape": part.shape, "dtype": part.dtype.str}
        if isinstance(part, Dense):
            is_head = part in (encoder.pooler, encoder.classifier)
            return rounded(part, samples[part]) | {"always_fine": is_head}
        return vars(part)

    path.write_text(json.dumps(encoder, default=stored), encoding="utf-8")


def rounded(dense: Dense, sample: Floats) -> dict[str, Any]:
    """The arguments of the kernel `Linear`, whose outputs are filled up to whole blocks.

    A few inputs dwarf the rest. Each is centred, part of its size moves to the weights
    (SmoothQuant, Xiao et al. 2023), and a rotation spreads what is left (QuaRot, Ashkboos et al.
    2024). The sample sets no range, so nothing is clipped.
    """
    spare = (0, -len(dense.bias) % BLOCK)
    weight = np.pad(dense.weight, ((0, 0), spare)) if spare[1] else dense.weight
    centre = sample.mean(axis=0)
    sample = sample - centre
    size = np.sqrt(_sizes(sample.T) / _sizes(weight))
    size *= np.random.default_rng(0).choice([-1, 1], len(size))
    mixed = _mixed(weight, size / BLOCK)
    steps = _steps(mixed)
    levels = _levels(mixed, steps, _mixed(_directions(sample / size), np.full_like(size, 1 / 8)))
    bias = np.pad(dense.bias, spare) + centre @ weight
    return in_panels(levels) | {"steps": steps, "bias": bias, "centre": centre, "gain": 1 / size}


def _sizes(rows: Floats) -> Floats:
    """With a floor, since an input that happens to be quiet in the sample must not be blown up."""
    sizes = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.maximum(sizes, np.median(sizes) / 2) + TINY


def _mixed(rows: Floats, factors: Floats) -> Floats:
    blocks = rows.reshape(-1, BLOCK, rows.shape[1])
    return (HADAMARD * factors.reshape(-1, 1, BLOCK) @ blocks).reshape(rows.shape)


def _steps(weight: Floats) -> Floats:
    steps = np.full(weight.shape[1], TINY)
    for block in weight.reshape(-1, BLOCK, weight.shape[1]):
        sizes = np.abs(block)
        totals = (RUNS @ sizes + np.abs(RUNS @ block)) / 2
        steps = np.max([steps, sizes.max(axis=0) / 126, totals.max(axis=0) / RUN_TOTAL], axis=0)
    return steps


def _directions(sample: Floats) -> Floats:
    """Those in which the sample varies most, each as long as its spread is beyond the others'."""
    start = sample[np.linspace(0, len(sample) - 1, DIRECTIONS).astype(int)].T
    basis = np.linalg.qr(sample.T @ (sample @ start))[0]
    along = sample @ basis
    variances, turn = np.linalg.eigh(along.T @ along)
    total = np.vdot(sample, sample)
    rest = max(total - variances.sum(), total / 20, TINY) / sample.shape[1]
    return basis @ turn * np.sqrt(np.maximum(variances, 0) / rest)


def _levels(weight: Floats, steps: Floats, directions: Floats) -> NDArray[np.int8]:
    """Rounds a few inputs' weights at a time, up or down so as to undo the error so far in the
    `directions` (as GPTQ does in all: Frantar et al. 2023). The second rounding holds the rest.
    """
    levels = np.empty((2, *weight.shape), np.int8)
    error = np.zeros((directions.shape[1], len(steps)), np.float32)
    ahead = np.eye(len(error)) + directions.T.astype(float) @ directions
    for start in range(0, len(weight), AT_ONCE):
        own, exact = directions[start : start + AT_ONCE], weight[start : start + AT_ONCE] / steps
        push = np.linalg.solve(ahead, own.T).T.astype(np.float32) @ error
        first = np.rint(exact - push.clip(-0.499, 0.499))
        exact -= first
        levels[:, start : start + AT_ONCE] = first, np.rint(exact * FINER)
        error -= own.T @ exact
        ahead -= own.T.astype(float) @ own
    return levels
