"""Turns a mapping of replacements into the lines that the engine's tables read."""

import math
from collections.abc import Iterable, Mapping

from rpdmw.errors import Error

Replacements = Mapping[str, str | Iterable[str] | Mapping[str, float]]


def weighted(key: str, options: object) -> dict[str, float]:
    """One key's replacements, given as a string, several strings, or strings with weights."""
    if isinstance(options, str):
        options = [options]
    if not isinstance(options, Iterable):
        raise Error(f"The replacements of {key!r} must be strings, not {options!r}.")
    pairs = options.items() if isinstance(options, Mapping) else [(text, 1) for text in options]
    for text, weight in ((key, 1), *pairs):
        if not isinstance(text, str) or "\t" in text or "\n" in text:
            raise Error(f"{text!r}, under {key!r}, must be a string without tabs or line breaks.")
        if not isinstance(weight, int | float) or not 0 <= weight < math.inf:
            raise Error(f"The weight of {text!r}, under {key!r}, must be a number from 0 up.")
    return {text: weight for text, weight in pairs if weight}


def table_lines(table: Replacements, lower_keys: bool = False, resolution: int = 10**6) -> str:
    merged: dict[str, dict[str, float]] = {}
    for key, options in table.items():
        if (weights := weighted(key, options)) and key:
            merged.setdefault(key.lower() if lower_keys else key, {}).update(weights)
    lines = []
    for key, weights in merged.items():
        scale = resolution / max(weights.values())
        fields = (
            f"\t{math.ceil(weight * scale - 1e-9) or 1} {text}" for text, weight in weights.items()
        )
        lines.append(f"{key}{''.join(fields)}\n")
    return "".join(lines)
