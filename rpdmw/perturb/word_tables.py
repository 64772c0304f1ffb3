"""Turns a mapping of replacements into the lines that the engine's tables read."""

import math
from collections.abc import Iterable, Mapping, Set
from numbers import Real

from rpdmw.errors import Error

Replacements = Mapping[str, str | Iterable[str] | Mapping[str, float]]


def weighted(key: str, options: object) -> dict[str, float]:
    """One key's replacements, given as a string, several strings, or strings with weights."""
    if isinstance(options, str):
        options = [options]
    if isinstance(options, Set):  # whose order differs from one process to the next
        options = sorted(options, key=str)
    if not isinstance(options, Iterable):
        raise Error(f"The replacements of {key!r} must be strings, not {options!r}.")
    pairs = options.items() if isinstance(options, Mapping) else [(text, 1) for text in options]
    for text, weight in ((key, 1), *pairs):
        if not isinstance(text, str) or "\t" in text or "\n" in text:
            raise Error(f"{text!r}, under {key!r}, must be a string without tabs or line breaks.")
        if not isinstance(weight, int | float | Real) or not 0 <= float(weight) < math.inf:
            raise Error(f"The weight of {text!r}, under {key!r}, must be a number from 0 up.")
    return {text: float(weight) for text, weight in pairs if weight}


def word_key(word: str) -> str:
    """A word as the engine looks it up."""
    return " ".join(word.lower().replace("’", "'").split())


def table_lines(
    table: Replacements,
    lower_keys: bool = False,
    resolution: int = 10**6,
    never: Set[str] = frozenset(),
) -> str:
    """No word of `never` is offered as a replacement."""
    if not isinstance(table, Mapping):
        raise Error(f"A table maps strings to their replacements; got a {type(table).__name__}.")
    merged: dict[str, dict[str, float]] = {}
    for key, options in table.items():
        weights = {t: w for t, w in weighted(key, options).items() if t.lower() not in never}
        if weights and (word_key(key) if lower_keys else key):
            merged.setdefault(word_key(key) if lower_keys else key, {}).update(weights)
    lines = []
    for key, weights in merged.items():
        scale = resolution / max(weights.values())
        fields = (
            f"\t{math.ceil(weight * scale - 1e-9) or 1} {text}" for text, weight in weights.items()
        )
        lines.append(f"{key}{''.join(fields)}\n")
    return "".join(lines)
