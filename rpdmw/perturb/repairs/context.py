"""What the surroundings say of a suspect word: is it a name, and is the text English?"""

import re
from functools import lru_cache

from rpdmw.perturb.language import Language
from rpdmw.perturb.repairs.step import Step, Suspect

WORD = re.compile(r"[^\W\d_]{1,40}")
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
FOREIGN = -1
CACHED_WORDS = 1 << 15


def starts_sentence(suspect: Suspect) -> bool:
    return SENTENCE_START.search(suspect.before[-12:]) is not None


class Foreignness:
    """Weighs the words that point to another language against those that point to English."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._evidence = lru_cache(CACHED_WORDS)(self._weigh)

    def around(self, suspect: Suspect) -> bool:
        """Judge a suspect's surroundings. A short quotation shows only in its own clause."""
        before, after = suspect.before, suspect.after
        if self.of(f"{before} {after}") or self._lacks_english(f"{before} {after}"):
            return True
        clause = f"{CLAUSE_BREAK.split(before[-30:])[-1]} {CLAUSE_BREAK.split(after[:30])[0]}"
        return self.of(clause)

    def _lacks_english(self, passage: str) -> bool:
        """Whether there are other words, and none is English or a long typo of English."""
        words = WORD.findall(passage)
        return bool(words) and not any(
            self._evidence(word) > 0 or (len(word) > 5 and self._is_near_common(word))
            for word in words
        )

    def _is_near_common(self, word: str) -> bool:
        return any(zipf >= 3 for zipf, _ in self._language.speller.candidates(word, 1).values())

    def of(self, passage: str, odds: float = 2) -> bool:
        """Whether the foreign-looking words, counted `odds` times, match the English ones."""
        evidence = list(map(self._evidence, WORD.findall(passage)))
        foreign = evidence.count(FOREIGN)
        return foreign > 0 and odds * foreign >= sum(evidence) - FOREIGN * foreign

    def _weigh(self, word: str) -> float:
        lower, zipf = word.lower(), self._language.lexicon.zipf(word)
        if lower in self._language.user_words:
            return 1
        if lower in FOREIGN_MARKERS:
            return 0 if word.isupper() else FOREIGN
        if zipf >= COMMON_ZIPF:
            return 1 if len(word) > 2 else 0.5 * (zipf > 6)
        if zipf > 0 or len(word) < 3 or word[0].isupper():
            return 0
        # An attack's typos are one slip from a common word; foreign words seldom are.
        if not (word.isascii() or self._language.user_words):
            return FOREIGN
        return 0 if self._is_near_common(word) else FOREIGN


class EnglishStep(Step):
    """A step that holds back in other languages, unless it is bold: an attacker can fake them."""

    def __init__(self, language: Language, bold: bool) -> None:
        super().__init__(language, bold)
        self._foreignness = Foreignness(language)

    def looks_foreign(self, suspect: Suspect) -> bool:
        return not self.bold and self._foreignness.around(suspect)
