"""Pathology words for rpdmw. Using either `clinical` table turns on the protection and lexicon."""

from pathlib import Path

import rpdmw
from rpdmw.plugins import Register
from rpdmw_clinical.protected import PROTECTED
from rpdmw_clinical.words import ABBREVIATIONS, SYNONYMS

LEXICON = Path(__file__).with_name("lexicon.txt")


def _interchangeable() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for group in (*SYNONYMS, *ABBREVIATIONS.items()):
        for word in group:
            if " " not in word:
                table.setdefault(word, []).extend(other for other in group if other != word)
    return table


SWAP = rpdmw.WordTable(_interchangeable(), PROTECTED, LEXICON)
EXPAND = rpdmw.WordTable(ABBREVIATIONS, PROTECTED, LEXICON)


@rpdmw.hookimpl
def rpdmw_register_perturbations(register: Register) -> None:
    register("clinical", SWAP)


@rpdmw.hookimpl
def rpdmw_register_repairs(register: Register) -> None:
    register("clinical", EXPAND)
