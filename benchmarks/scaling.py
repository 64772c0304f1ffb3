"""Cost on hostile input: time at ten times the size, and memory over a million calls.

    python -m benchmarks.scaling

The model is a constant, so that the time is rpdmw's own.
"""

import itertools
import os
import random
import string
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import rpdmw
from benchmarks.common import print_table, race

SIZE = 100_000
METHODS = ("repair", "rpd", "ird", "shield", "shield-strong")
rng = random.Random(0)


def repeated(piece: str) -> Callable[[int], str]:
    return lambda size: piece * (size // len(piece))


def misspellings(size: int) -> str:
    words = ("".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(size // 10))
    return " ".join(words)


SHAPES: dict[str, Callable[[int], str]] = {
    "prose": repeated("The acting was dreadful, but I enjoyed the songs. "),
    "one endless word": repeated("a"),
    "only dots": repeated("."),
    "mixed punctuation": repeated("!?.,'\"<`(-"),
    "stacked combining marks": lambda size: "e" + "\u0301" * size,
    "all-distinct misspellings": misspellings,
    "one typo, repeated": repeated("the flim "),
    "single letters": repeated("a b "),
    "dotted letters": repeated("a."),
    "hyphens": repeated("ab-"),
    "leet, unbroken": repeated("b4d!"),
    "look-alikes, unbroken": repeated("bаd,"),
    "invisibles": repeated("a\u200b"),
    "tiny sentences": repeated("Go. "),
    "line breaks": repeated("a\n"),
}


def constant(texts: Sequence[str]) -> np.ndarray:
    return np.full((len(texts), 2), [0.6, 0.4])


def growth(defense: rpdmw.Defense) -> None:
    table = []
    for name, shape in SHAPES.items():
        cells = []
        for method in METHODS:
            predict = defense.replace(method=method).predict
            predict([shape(1000)])
            seconds = race({str(n): partial(predict, [shape(n * SIZE)]) for n in (1, 10)})
            cells.append(f"{seconds['10']:.2f} s, {seconds['10'] / seconds['1']:.0f}x")
        table.append([name, *cells])
    print_table(["A million characters; against 100,000", *METHODS], table)


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def leaks(defense: rpdmw.Defense) -> None:
    perturber = rpdmw.Perturber(["spell", "synonym", "drop", lambda sites: [None] * len(sites)])
    calls = itertools.cycle(
        [
            lambda text: perturber.perturb([text], 3, 2),
            lambda text: perturber.perturb_by_word([text], 0.3, 2),
            lambda text: rpdmw.repair([text]),
            rpdmw.split_sentences,
        ]
        * 5
        + [lambda text: defense.predict([text])]
    )
    for count in range(1_000_001):
        next(calls)(f"A grеat {misspellings(10)}. So dull.")
        if count % 250_000 == 0 and count:
            print(f"after {count:,} calls: {resident_megabytes():.1f} MB", flush=True)


if __name__ == "__main__":
    shield = rpdmw.Defense(constant, labels=["yes", "no"], seed=0)
    growth(shield)
    leaks(shield)
