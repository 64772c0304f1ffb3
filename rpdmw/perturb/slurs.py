"""The words that no perturbation, repair or generated example may bring into a text."""

import re
from functools import cache

from rpdmw.perturb.shipped import by_language

WORD = re.compile(r"[^\W\d_]+")


@cache
def slurs(language: str = "en") -> frozenset[str]:
    """In lower case. The list is model-written; `zcat` shows it."""
    lists = by_language("slurs.txt.gz")
    return frozenset(f"{lists['*']} {lists.get(language, '')}".split())


def brings_slur(original: str, new: str, language: str = "en") -> bool:
    """Whether `new` holds a slur that `original` does not."""
    found = slurs(language).intersection(WORD.findall(new.lower()))
    return bool(found and found.difference(WORD.findall(original.lower())))
