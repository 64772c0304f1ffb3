"""Words and patterns that must never change."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from rpdmw._fast.phrases import Phrases
from rpdmw.errors import Error
from rpdmw.hooks import listed

Protected = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]
Spans = list[tuple[int, int]]


class Protection:
    """A string is a whole word or phrase in any case; a compiled pattern matches as it is."""

    def __init__(self, *groups: Protected) -> None:
        self.terms = [term for group in groups for term in listed(group)]
        self.patterns = [term for term in self.terms if not isinstance(term, str)]
        for pattern in self.patterns:
            if not isinstance(getattr(pattern, "pattern", None), str):
                raise Error(f"protect takes strings and compiled patterns, not {pattern!r}.")

    def __bool__(self) -> bool:
        return bool(self.terms)

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases([term.strip() for term in self.terms if isinstance(term, str)])

    def spans(self, text: str) -> Spans:
        """Where the protected terms stand in `text`, sorted and without overlaps."""
        return self.spans_of([text])[0] if self else []

    def spans_of(self, texts: Sequence[str]) -> list[Spans]:
        """The same for each text; an empty list if nothing is protected."""
        found = self._phrases.covered(texts) if self else []
        strings = list(texts) if self.patterns else []
        for pattern in dict.fromkeys(self.patterns):
            for row, first in enumerate(map(pattern.search, strings)):
                if first:
                    matches = pattern.finditer(strings[row], first.start())
                    found[row] = _merged([*found[row], *(match.span() for match in matches)])
        return found

    def __getstate__(self) -> dict[str, object]:
        return {"terms": self.terms, "patterns": self.patterns}


def _merged(spans: Spans) -> Spans:
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif end > start:
            merged.append((start, end))
    return merged
