"""What the surroundings say of a suspect word: is it a name, and is the text English?"""

import re

from rpdmw.perturb.language import Language
from rpdmw.perturb.repairs.step import Suspect

WORD = re.compile(r"[^\W\d_]+")
SENTENCE_START = re.compile(r"(?:^|(?<![A-Z])(?<![A-Z][a-z])(?<!Mrs)[.!?]|[\n>])[\s\"'“‘(]*$")
CLAUSE_BREAK = re.compile(r"[.!?\"“”«»():\n]")
# Frequent in other languages that use Latin letters, and seldom a whole word in English.
FOREIGN_MARKERS = frozenset(
    """
    le la les des du de et est une un je il elle nous vous pas que qui ce cette ces dans pour avec
    sur mais au aux sont ne moi mon bien el los las del es una muy por para con pero esta este lo
    su se como fue en y di che non della sono questo questa gli molto uno nel ma da um uma em foi
    muito dos das der und ist nicht ein eine ich sie zu mit auf den dem sehr auch aber sich wir
    dieser diese es im von het een van niet ik zijn voor dit dat och att det som inte jag og er
    ikke jeg av nie jest jak ale na za od bir ve bu yang ini itu tidak dan saya ja ei oli az egy
    nem hogy cu si nu ang ng mga ad ut sed quod
    """.split()  # noqa: SIM905
)
COMMON_ZIPF = 4.3


def starts_sentence(suspect: Suspect) -> bool:
    return SENTENCE_START.search(suspect.before[-12:]) is not None


def looks_foreign(suspect: Suspect, language: Language, nearby_only: bool) -> bool:
    """Whether the words around a suspect point to another language more than to English.

    A short foreign quotation shows only in its own clause, which `nearby_only` judges as well.
    """
    before, after = suspect.before, suspect.after
    if outweighs_english(f"{before} {after}", language):
        return True
    clause = f"{CLAUSE_BREAK.split(before[-30:])[-1]} {CLAUSE_BREAK.split(after[:30])[0]}"
    return nearby_only and outweighs_english(clause, language)


def outweighs_english(passage: str, language: Language, odds: float = 2) -> bool:
    """Whether foreign-looking words, counted `odds` times, match the English ones in number."""
    foreign = english = 0.0
    for word in WORD.findall(passage):
        lower = word.lower()
        zipf = language.lexicon.zipf(word)
        if lower in language.user_words:
            english += 1
        elif lower in FOREIGN_MARKERS:
            foreign += not word.isupper()
        elif zipf >= COMMON_ZIPF:
            english += 1 if len(word) > 2 else 0.5
        elif zipf <= 0 and len(word) > 2 and not word[0].isupper():
            # An attack's typos are one slip from a common word; foreign words seldom are.
            foreign += not word.isascii() or not _near_common_word(lower, language)
    return foreign > 0 and odds * foreign >= english


def _near_common_word(word: str, language: Language) -> bool:
    return any(zipf >= 3 for zipf, _ in language.speller.candidates(word, 1).values())
