"""Finding the text and the label among columns that people name in many ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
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


class UnclearColumn(Error):
    """None or several of the columns fit."""


def plain_name(column: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFC", column)).casefold()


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


def find_column(
    file: str, columns: Iterable[str], role: str, chosen: str | None, hint: str = ""
) -> str:
    columns = list(columns)
    found = candidates(columns, role, chosen)
    if len(found) == 1:
        return found[0]
    names = ", ".join(repr(name[:40]) for name in (found or columns)[:20])
    if found:
        problem = f"each of the columns {names} could be the {role}"
    else:
        problem = f"no column is named {chosen or role!r}; its first row has {names}"
    advice = f"Name the right one with --{role}-column. {hint}".strip()
    raise UnclearColumn(f"{file}: {problem}. {advice}")


def check_unique(file: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Error(f"{file}: two columns are named {name!r}. Rename one of them.")


def nested_names(row: Row) -> Iterator[str]:
    """Names such as review.text, of the fields within a row's fields."""
    for name, value in row.items():
        if isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in (*value, *nested_names(value)))


def value_of(row: Row, name: str) -> Any:
    """A column, or else a nested field. None if the row lacks it."""
    if name in row:
        return row[name]
    for outer, value in row.items():
        if isinstance(value, dict) and name.startswith(f"{outer}."):
            return value_of(value, name[len(outer) + 1 :])
    return None
