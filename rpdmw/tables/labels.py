"""The one spelling of a label that files write in many ways."""

import re
import unicodedata

from rpdmw.tables.formulas import unguard

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0*")


def label_name(value: object) -> str:
    """A label as text. Spreadsheets turn 1 into 1.0, and é may be stored as two characters."""
    name = unicodedata.normalize("NFC", unguard(str(value).strip()))
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] if number else name


def label_key(value: object) -> str:
    """Equal for two spellings of one label."""
    return label_name(value).casefold()
