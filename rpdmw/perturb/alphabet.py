"""Describes a character to the decoder: what it is in a language, and what it may stand for."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

import regex
from anyascii import anyascii

from rpdmw._fast.decoder import Trait, Trick
from rpdmw.perturb.repairs import characters
from rpdmw.perturb.repairs.costs import INNER_MARKS, RESPELLINGS, STAND_INS
from rpdmw.perturb.repairs.lookalikes import APOSTROPHES, letters_behind, resemblances, unstyled

# What is meant, its first letter without accents, what else it takes up, trick, cost, upper case.
Reading = tuple[str, str, str, int, float, bool]

UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Yi}"
    r"\p{Tangut}\p{Cuneiform}\p{Egyptian_Hieroglyphs}\p{Anatolian_Hieroglyphs}]"
)
# Living Latin alphabets use only a few of the phonetic letters.
LIVING_LATIN = regex.compile(r"[A-Za-z\u00C0-\u024F\u1E00-\u1EFFəɓɔɖɗɛɲ]")
EVERYDAY = regex.compile(r"[A-Za-zА-яΑ-ω\p{Lm}\p{Nd}]")
GREEK = regex.compile(r"[α-ωµ]")
TRAITS = {
    Trait.MARKUP: regex.compile(r"[*~|_`]"),
    Trait.MASKING: regex.compile(r"[*#]"),
    Trait.BARRIER: regex.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]"),
    **characters.TRAITS,
}
ACCENT_RARITY, EVERYDAY_RARITY, ODD_RARITY, MARK_RARITY = 0.7, 1.0, 3.0, 4.0
LOOKALIKE_COST, GREEK_COST, RESEMBLANCE_COST = 0.5, 1.0, 1.5


def _script(letter: str) -> str:
    if LIVING_LATIN.match(letter):
        return "LATIN"
    return unicodedata.name(letter, "").partition(" ")[0].replace("LATIN", "PHONETIC")


def _base(letter: str) -> str:
    plain = anyascii(letter) if LIVING_LATIN.match(letter) else ""
    return plain if len(plain) == 1 else unicodedata.normalize("NFD", letter)[:1] or "\0"


def _is_letter(character: str) -> bool:
    """Or a sign that passes for one."""
    if unicodedata.category(character)[0] in "LM":
        return not characters.INVISIBLE.match(character)
    return character > "×" and bool(letters_behind(character))


class Alphabet:
    def __init__(self, sample: str, fold: Callable[[str], str]) -> None:
        """`sample` is a run of common words, and `fold` writes a text as the word lists do."""
        counts = Counter(c for c in sample if unicodedata.category(c)[0] in "LM")
        self.script = _script(counts.most_common(1)[0][0])
        self.letters = {c for c, n in counts.items() if n > 2 and _script(c) == self.script}
        self.fold = fold

    def describe(self, character: str) -> tuple[int, str, float, tuple[Reading, ...]]:
        traits: int = sum(trait for trait, kind in TRAITS.items() if kind.match(character))
        category = unicodedata.category(character)
        own, rarity = "'" if character in APOSTROPHES else self.fold(character), 0.0
        if character == "ſ":  # it folds to s, but is read as f
            own = character
        is_alien = UNSPACED.match(character) or category in ("Cn", "Co", "Cs")
        if is_alien and not letters_behind(character):
            kind = Trait.LETTER | Trait.ALIEN if category[0] in "LM" else 0
            return traits | kind, "?", ODD_RARITY, (("\ufffd", "\ufffd", "", 0, 0, False),)
        if character.isspace():
            traits, own = traits | Trait.GAP, " "
        elif character in "0123456789":
            traits |= Trait.DIGIT
        elif own != "'" and _is_letter(character):
            traits |= Trait.LETTER | Trait.UPPER * character.isupper()
            if _script(character) != self.script:
                traits |= Trait.ALIEN
                rarity = EVERYDAY_RARITY if EVERYDAY.match(character) else ODD_RARITY
            elif not (character.isascii() or self.letters.issuperset(own)):
                traits, rarity = traits | Trait.ACCENTED, ACCENT_RARITY
        else:
            rarity, own = INNER_MARKS.get(own, MARK_RARITY), own if len(own) == 1 else character
        readings = {(own, ""): (0, 0.0, False)}
        for meant, follows, trick, cost in self._disguised(character, traits):
            for letters in self._in_own_letters(meant):
                readings.setdefault((self.fold(letters), follows), (trick, cost, letters.isupper()))
        sound = (anyascii(own).lower() if traits & Trait.LETTER else own)[:1]
        return (
            traits,
            sound if sound and sound.isascii() else "?",
            rarity,
            tuple((key, _base(key[:1]), more, *rest) for (key, more), rest in readings.items()),
        )

    def _disguised(self, character: str, traits: int) -> Iterator[tuple[str, str, int, float]]:
        """The Latin letters that it may stand for, alone or with the characters after it."""
        if characters.SYMBOL.match(character) and unstyled(character) != character:
            return  # the layer of styles has left it, so it is meant
        for trick, table in ((Trick.STAND_IN, STAND_INS), (Trick.RESPELT, RESPELLINGS)):
            for written, options in table.items():
                if written[0] in (character, character.lower()) and not traits & Trait.ALIEN:
                    yield from ((new, written[1:], trick, cost) for new, cost in options.items())
        if traits & Trait.ALIEN or not (character.isascii() or traits & Trait.LETTER):
            trick = Trick.LOOKALIKE if traits & Trait.LETTER else Trick.STAND_IN
            cost = GREEK_COST if GREEK.match(character) else LOOKALIKE_COST
            yield from ((twin, "", trick, cost) for twin in letters_behind(character))
            yield from ((twin, "", trick, RESEMBLANCE_COST) for twin in resemblances(character))
        elif traits & Trait.ACCENTED:
            yield from ((t, "", Trick.LOOKALIKE, GREEK_COST) for t in letters_behind(character))
            yield from ((t, "", Trick.ACCENT, RESEMBLANCE_COST) for t in resemblances(character))

    def _in_own_letters(self, latin: str) -> list[str]:
        return [latin] if self.script == "LATIN" else self._twins.get(latin, [])

    @cached_property
    def _twins(self) -> dict[str, list[str]]:
        """For an alphabet that is not Latin: its letters, under the Latin ones they look like."""
        twins: dict[str, list[str]] = {}
        for find in (letters_behind, resemblances):
            for letter in sorted(self.letters) + sorted(map(str.upper, self.letters)):
                for latin in find(letter) if len(letter) == 1 else ():
                    twins.setdefault(latin, []).append(letter)
        return twins
