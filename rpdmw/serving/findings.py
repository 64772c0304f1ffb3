"""What the middleware does to a text that an app, not only a classifier, will read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from rpdmw.defense import Settings
from rpdmw.defense.config import read_config
from rpdmw.errors import unknown
from rpdmw.hooks import listed
from rpdmw.perturb.changes import Change, apart_from, applied
from rpdmw.perturb.hidden import hidden_texts

# Honest prompts hold slips, passwords such as "p4ssw0rd", and words spelled out as "c-a-t".
DEFAULT_STEPS = ("characters",)
_SETTINGS = ("repairs", "language", "protect", "dictionary")
_DOMAIN = re.compile(r"(?<![\w-])[\w-]++(?:(?:[.。．｡]|\[\.\])[\w-]++)++")


@dataclass(frozen=True, slots=True)
class Finding:
    field: str  # such as "messages.content"
    original: str
    text: str  # what the app gets
    changes: list[Change]  # start and end in `original`, and what stands there now
    hidden: list[str]


class Inspector:
    def __init__(
        self,
        config: str | PathLike[str] | None = None,
        bold: bool = False,
        vocabulary: Iterable[str] = (),
        **settings: Any,
    ) -> None:
        for name in settings.keys() - _SETTINGS:
            raise unknown("repair setting", name, [*_SETTINGS, "config", "bold", "vocabulary"])
        defaults: dict[str, Any] = {} if bold else {"repairs": DEFAULT_STEPS}
        words = Settings(**defaults | (read_config(config) if config else {}) | settings).words()
        self._repairer = words.knowing(listed(vocabulary)).repairer(bold)
        self._repairer.repair(["This first text loads the word tables."])

    def findings(self, fields: Sequence[str], texts: list[str]) -> dict[int, Finding]:
        """By row, for the texts that were changed or hid another."""
        findings = {}
        rows = zip(fields, texts, self._repairer.repair(texts), hidden_texts(texts), strict=True)
        for row, (field, text, repaired, hidden) in enumerate(rows):
            changes = []
            if repaired != text:
                changes = _outside_domains(self._repairer.changes(text), repaired)
                changes = [change for change in changes if not _is_lone_letter(text, *change)]
            if changes or hidden:
                findings[row] = Finding(field, text, applied(text, changes), changes, hidden)
        return findings


def _is_lone_letter(text: str, start: int, end: int, new: str) -> bool:
    """One letter hides no word. It is a symbol, or the subject of the question."""
    return len(new) == end - start and sum(map(str.isalpha, text[start:end])) == 1


def _outside_domains(changes: list[Change], repaired: str) -> list[Change]:
    """The changes that take no part in a domain name, since a look-alike would become real."""
    made, shift = [], 0
    for start, end, new in changes:
        made.append((start + shift, start + shift + len(new), (start, end, new)))
        shift += len(new) - (end - start)
    domains = [match.span() for match in _DOMAIN.finditer(repaired)]
    return [change for _, _, change in apart_from(made, domains)]
