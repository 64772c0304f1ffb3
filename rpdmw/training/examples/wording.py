"""The fixed wording of offline examples, in two sets that share no entry."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rpdmw.errors import unknown

SETS = ("test", "training")


@dataclass(frozen=True)
class Wording:
    negations: list[str]
    affirmations: list[str]
    asides: list[str]
    openings: list[str]
    rewordings: dict[str, list[str]]
    rewordable: re.Pattern[str]
    synonyms: dict[str, list[str]]


@cache
def wording(name: str) -> Wording:
    if name not in SETS:
        raise unknown("set of templates", name, SETS)
    stored = tomllib.loads((Path(__file__).with_name("data") / "wording.toml").read_text("utf-8"))
    rewordings: dict[str, list[str]] = {}
    for group in stored["equivalents"]:
        # Each set rewords into its own half of the group.
        half = group[SETS.index(name) :: 2]
        for phrase in group:
            others = [other for other in half if other != phrase]
            if others and phrase not in stored["ambiguous"]:
                rewordings[phrase] = others
    longest_first = "|".join(map(re.escape, sorted(rewordings, key=len, reverse=True)))
    pattern = re.compile(rf"\b(?:{longest_first})\b", re.IGNORECASE | re.ASCII)
    groups = [group.split() for group in stored["synonyms"]]
    synonyms = {word: [o for o in group if o != word] for group in groups for word in group}
    return Wording(**stored[name], rewordings=rewordings, rewordable=pattern, synonyms=synonyms)
