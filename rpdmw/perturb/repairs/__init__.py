"""Repair steps. The built-in ones are named here, each by the tricks that it undoes."""

from dataclasses import dataclass

from rpdmw._fast.decoder import Trick
from rpdmw.hooks import Register, hookimpl

GUESSES = Trick.SLIP | Trick.VOWELS | Trick.APOSTROPHE | Trick.RESPELT | Trick.REVERSED
BUILT_IN = {
    "characters": Trick.LOOKALIKE | Trick.ACCENT | Trick.CASE,
    "symbols": Trick.STAND_IN | Trick.MASK | Trick.SEPARATOR,
    "spaced-letters": Trick.SPACED,
    "split-words": Trick.JOIN | Trick.SPLIT,
    "spelling": GUESSES | Trick.DOUBLED | Trick.STRETCH,
}


@dataclass(frozen=True)
class Tricks:
    undone: int


@hookimpl
def rpdmw_register_repairs(register: Register) -> None:
    for name, tricks in BUILT_IN.items():
        register(name, Tricks(tricks))
