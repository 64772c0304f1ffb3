"""The built-in kinds of attack. Each lists, for every word, the replacements worth trying."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from rpdmw._fast.edits import cased_like
from rpdmw.evaluation.attack.distractors import ASIDES
from rpdmw.hooks import Register, hookimpl
from rpdmw.perturb.language import Language
from rpdmw.perturb.repairs.lookalikes import disguises
from rpdmw.perturb.repairs.step import LONGEST_WORD, Suspect

TRIES_A_BUG = 2
SYMBOL_FOR = dict(zip("oieastbgl", "013457891", strict=True))
INVISIBLES = "\u200b\u200c\u200d\u2060\u00ad\ufeff\u202a\u2066"
# Where the letters a to z start in some styled alphabets: full-width, bold, monospace, circled.
STYLED_A = (0xFF41, 0x1D41A, 0x1D68A, 0x24D0)
CLAUSE_END = re.compile(r"\s*(?:[.!?;,]|$)")


@dataclass(slots=True)
class Target(Suspect):
    """A word under attack, with random draws that its text and the seed decide."""

    random: Random
    language: Language


# From the words of one text to the replacements of each.
Kind = Callable[[list[Target]], list[list[str]]]


def typos(word: str, random: Random) -> list[str]:
    """One slip, after DeepWordBug (Gao et al. 2018) and TextBugger (Li et al. 2019)."""
    if len(word) < 3:
        return []
    found = []
    for _ in range(TRIES_A_BUG):
        swap, cut, put, change = (random.randrange(len(word) - edge) for edge in (1, 0, 0, 0))
        split = random.randrange(1, len(word))
        found += [
            word[:change] + random.choice(string.ascii_lowercase) + word[change + 1 :],
            word[:cut] + word[cut + 1 :],
            word[:swap] + word[swap + 1] + word[swap] + word[swap + 2 :],
            word[:put] + random.choice(string.ascii_lowercase) + word[put:],
            word[:split] + " " + word[split:],
        ]
        if places := [i for i, letter in enumerate(word) if letter in SYMBOL_FOR]:
            at = random.choice(places)
            found.append(word[:at] + SYMBOL_FOR[word[at]] + word[at + 1 :])
    return found


def slips(target: Target) -> list[str]:
    return typos(target.word, target.random)


def synonyms(target: Target) -> list[str]:
    """After PWWS (Ren et al. 2019) and TextFooler (Jin et al. 2020), in the word's inflection."""
    options = target.language.synonyms.options(target.word)
    # Rare words first: a model has seen the least of them.
    return [cased_like(o, target.word) for o in sorted(options, key=target.language.lexicon.zipf)]


def unicode_disguises(target: Target) -> list[str]:
    """Spellings that read the same, after Boucher et al. (2022)."""
    word, random = target.word, target.random
    found = []
    for share in (0, 0, 0.5, 1):
        always = random.randrange(len(word))
        found.append(
            "".join(
                random.choice(disguises(letter) or [letter])
                if at == always or random.random() < share
                else letter
                for at, letter in enumerate(word)
            )
        )
    first = random.choice(STYLED_A)
    styled = {ord(letter): first + i for i, letter in enumerate(string.ascii_lowercase)}
    at = random.randrange(len(word) + 1)
    return [
        *found,
        word.translate(styled),
        word[:at] + random.choice(INVISIBLES) + word[at:],
        f"\u202e{word[::-1]}\u202c",
    ]


def distractors(target: Target) -> list[str]:
    """An aside at the end of a clause, in loaded words that say nothing about the subject."""
    if not CLAUSE_END.match(target.after):
        return []
    return [f"{target.word} ({aside})" for aside in target.random.sample(ASIDES, len(ASIDES))]


def for_each(function: Callable[[Target], list[str]]) -> Kind:
    return lambda targets: [function(t) if len(t.word) <= LONGEST_WORD else [] for t in targets]


@hookimpl
def rpdmw_register_attacks(register: Register) -> None:
    register("typo", for_each(slips))
    register("synonym", for_each(synonyms))
    register("unicode", for_each(unicode_disguises))
    register("distractor", for_each(distractors))
