"""A transformer's arithmetic in int8. setup.py compiles it once for each instruction set."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__
from numpy.typing import NDArray

# What each needs, the fastest first.
INSTRUCTION_SETS = {
    "avx512": ("AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL", "AVX512VNNI", "FMA3"),
    "avx2": ("AVX2", "FMA3"),
    "neon": ("ASIMDDP",),
}
NOISE = {"avx512": 1.0, "avx2": 1.4, "neon": 1.0}  # AVX2 rounds inputs to 7 bits
BLOCK = 64  # the sizes of linear layers must be multiples of this
PANEL = 16  # outputs whose weights lie together
FINER = 32  # steps of the weights' second rounding in one of the first
SPARE_OFFSETS = 32  # that attention may read past each end of those that a text has


def usable() -> list[str]:
    """The instruction sets that this CPU and this build have, the fastest first."""
    return [
        name
        for name, features in INSTRUCTION_SETS.items()
        if all(map(__cpu_features__.get, features)) and find_spec(f"{__name__}.linear_{name}")
    ]


def step(kind: str, instruction_set: str) -> Any:
    """The class `Linear`, `Attention` or `Norm`."""
    return getattr(import_module(f"{__name__}.{kind.lower()}_{instruction_set}"), kind)


def in_panels(levels: NDArray[np.int8]) -> dict[str, NDArray[Any]]:
    """`Linear`'s arguments for levels of the shape (roundings, inputs, outputs)."""
    roundings, inputs, outputs = levels.shape
    panels = np.empty((roundings, outputs // PANEL, inputs // 4, PANEL * 4), np.int8)
    for first in range(4):
        panels[..., first::4] = (
            levels[:, first::4].reshape(roundings, inputs // 4, -1, PANEL).swapaxes(1, 2)
        )
    return {"levels": panels, "sums": levels.sum(axis=1, dtype=np.int32).astype(np.float32)}
