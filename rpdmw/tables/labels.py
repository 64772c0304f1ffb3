"""The one spelling of a label that files write in many ways."""

import re
import unicodedata
from collections.abc import Iterable

from rpdmw.tables.formulas import unguard

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0*")
# NumPy prints an array without commas: ['a' 'b'] or [0 1].
_BETWEEN_LABELS = re.compile(r"""[,;|]|(?<=['"])\s+(?=['"])""")
_ARRAY_OF_NUMBERS = re.compile(r"\[(?:[\d.\s]|True|False)*\]")


def label_name(value: object) -> str:
    """A label as text. Spreadsheets turn 1 into 1.0, and é may be stored as two characters."""
    name = unicodedata.normalize("NFC", unguard(str(value).strip()))
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] if number else name


def label_names(value: object) -> list[str]:
    """A row's several labels, from a list or from a cell such as `a,b` or `['a', 'b']`."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(label_name, value))
    cell = label_name(value)
    parts = cell[1:-1].split() if _ARRAY_OF_NUMBERS.fullmatch(cell) else _BETWEEN_LABELS.split(cell)
    return [label_name(part.strip(" []'\"")) for part in parts]


def label_key(value: object) -> str:
    """Equal for two spellings of one label."""
    return label_name(value).casefold()
