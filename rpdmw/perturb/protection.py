"""Words and patterns that must never change."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rpdmw.errors import Error
from rpdmw.hooks import listed

Protected = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]

BRANCHING_LETTERS = 4


def _any_of(phrases: Iterable[str], depth: int) -> str:
    """A pattern for the longest of `phrases`. It branches on their first `depth` letters, so that
    a long list costs little more than a short one."""
    if not depth:
        return "|".join(map(_literal, sorted(phrases, key=len, reverse=True)))
    rests = defaultdict(list)
    for phrase in phrases:
        first = phrase[:1]
        rests[first.lower() if len(first.lower()) == 1 else first].append(phrase[1:])
    return "|".join(
        first and f"{_literal(first)}(?:{_any_of(rests[first], depth - 1)})"
        for first in sorted(rests, reverse=True)  # the empty rest comes last
    )


def _literal(phrase: str) -> str:
    return re.escape(phrase).replace("\\ ", r"\s+").replace("'", "['’]")


class Protection:
    """A string is a whole word or phrase in any case; a compiled pattern matches as it is."""

    def __init__(self, *groups: Protected) -> None:
        terms = [term for group in groups for term in listed(group)]
        phrases = [term for term in terms if isinstance(term, str)]
        self.patterns = list({id(t): t for t in terms if not isinstance(t, str)}.values())
        for pattern in self.patterns:
            if not isinstance(getattr(pattern, "pattern", None), str):
                raise Error(f"protect takes strings and compiled patterns, not {pattern!r}.")
        spaced = {" ".join(phrase.replace("’", "'").split()) for phrase in phrases} - {""}
        self._phrases: re.Pattern[str] | None = None
        if spaced:
            choices = _any_of(spaced, BRANCHING_LETTERS)
            # In a look-ahead, so that phrases which overlap are all found.
            self._phrases = re.compile(rf"(?<!\w)(?=({choices})(?!\w))", re.IGNORECASE)

    def __bool__(self) -> bool:
        return bool(self.patterns or self._phrases)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the protected terms stand in `text`, sorted and without overlaps."""
        found = [match.span() for pattern in self.patterns for match in pattern.finditer(text)]
        if self._phrases:
            found += [match.span(1) for match in self._phrases.finditer(text)]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            elif end > start:
                merged.append((start, end))
        return merged
