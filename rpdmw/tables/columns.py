"""Finding the text and the label among columns that people name in many ways."""

import re
from collections.abc import Iterable
from typing import Any

from rpdmw.errors import Error

Row = dict[str, Any]

_USUAL_NAMES = {
    "text": {
        *("texts", "review", "reviews", "reviewtext", "sentence", "sentences", "content", "body"),
        *("comment", "commenttext", "message", "tweet", "document", "report", "input", "inputs"),
    },
    "label": {"labels", "class", "category", "sentiment", "target", "gold", "polarity"},
}
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0*")


def plain_name(column: str) -> str:
    return re.sub(r"[\s_-]", "", column).casefold()


def candidates(columns: Iterable[str], role: str, chosen: str | None) -> list[str]:
    """The columns that best fit `role` ("text" or "label"), or the name that the user chose."""
    columns = list(columns)
    wanted = role if chosen is None else chosen
    if wanted in columns:
        return [wanted]
    alike = [column for column in columns if plain_name(column) == plain_name(wanted)]
    if alike or chosen is not None:
        return alike
    return [column for column in columns if plain_name(column) in _USUAL_NAMES[role]]


def find_column(file: str, columns: Iterable[str], role: str, chosen: str | None) -> str:
    columns = list(columns)
    found = candidates(columns, role, chosen)
    if len(found) == 1:
        return found[0]
    names = ", ".join(repr(name[:40]) for name in (found or columns)[:20])
    if found:
        problem = f"each of the columns {names} could be the {role}"
    else:
        problem = f"no column is named {chosen or role!r}; its first row has {names}"
    raise Error(f"{file}: {problem}. Name the right one with --{role}-column.")


def label_name(value: object) -> str:
    """A label as text. Spreadsheets and data frames turn 1 into 1.0, so those are the same."""
    name = str(value).strip()
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] if number else name
