"""The stated limits, and the checks that every public entry makes on its texts and numbers."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from rpdmw.errors import Error

MAX_TEXT_CHARACTERS = 2_000_000
MAX_REPLICATES = 10_000
MAX_PERTURB_CHARACTERS = 2_000_000_000  # of all the variants that one call returns
MAX_VOTE_CHARACTERS = 250_000_000  # of all the variants that vote on one text


def checked_texts(texts: Iterable[str], first_position: int = 0) -> list[str]:
    """`texts` as a list. One string counts as one text, not as its letters."""
    if isinstance(texts, str):
        texts = [texts]
    # A table iterates over its column names, which would be classified without a murmur.
    if isinstance(texts, bytes | Mapping) or hasattr(texts, "columns"):
        raise Error(f"Expected a list or a column of texts, not a {type(texts).__name__}.")
    try:
        iterator = iter(texts.to_pylist() if hasattr(texts, "to_pylist") else texts)  # Arrow
    except TypeError:
        raise Error(f"Expected a list of texts, not {type(texts).__name__}.") from None
    batch = list(iterator)
    if set(map(type, batch)) <= {str} and max(map(len, batch), default=0) <= MAX_TEXT_CHARACTERS:
        return batch
    return [_checked_text(text, position) for position, text in enumerate(batch, first_position)]


def _checked_text(text: object, position: int) -> str:
    if not isinstance(text, str):
        missing = text is None or str(text) in ("nan", "<NA>", "NaT")
        problem = "is missing" if missing else f"is a {type(text).__name__}, not a string"
        raise Error(f"The text at position {position} {problem}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Error(
            f"The text at position {position} has {len(text):,} characters; "
            f"the limit is {MAX_TEXT_CHARACTERS:,}."
        )
    return str.__str__(text)


def checked_count(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise Error(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def checked_fraction(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise Error(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def check_votes(texts: Iterable[str], copies: int) -> None:
    """Refuse a method's settings that would make too many `copies` of the longest text."""
    if (size := max(map(len, texts), default=0) * copies) > MAX_VOTE_CHARACTERS:
        raise Error(
            f"{copies:,} variants of the longest text may hold {size:,} characters; the limit is "
            f"{MAX_VOTE_CHARACTERS:,}. Ask for fewer votes."
        )
