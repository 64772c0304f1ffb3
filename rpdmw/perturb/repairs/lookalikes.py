"""Which ASCII letters a character can pass for, by Unicode's own tables."""

import unicodedata
from functools import cache, lru_cache

import regex
from anyascii import anyascii

STYLES = ("<font>", "<wide>", "<circle>", "<square>")
STYLED_NAME = regex.compile(
    r"(?:LATIN (?:LETTER SMALL CAPITAL|SMALL LIGATURE F)|(?:NEGATIVE \w+|PARENTHESIZED) LATIN).*"
)
CACHED_CHARACTERS = 1 << 14


@lru_cache(CACHED_CHARACTERS)
def unstyled(character: str) -> str:
    """The plain form of a full-width, bold, circled or small-capital character; else itself."""
    if unicodedata.decomposition(character).startswith(STYLES):
        plain = unicodedata.normalize("NFKC", character)
        return plain if len(plain) == 1 and plain.isascii() else character
    if STYLED_NAME.fullmatch(name := unicodedata.name(character, "")):
        plain = anyascii(character).strip("()")
        return (plain.lower() if "SMALL" in name else plain) or character
    return character


@cache
def _confusables() -> dict[str, list[dict[str, str]]]:
    from confusable_homoglyphs.confusables import confusables_data  # 10 ms, so only when needed

    return confusables_data


@lru_cache(CACHED_CHARACTERS)
def letters_behind(character: str) -> tuple[str, ...]:
    """The ASCII letters that `character` may stand for (Unicode Technical Standard 39)."""
    if character.isascii():
        return (character,)
    twins = [unstyled(character), *(twin["c"] for twin in _confusables().get(character, ()))]
    if "l" in twins and not character.islower():  # the standard files what looks like I under l
        twins.insert(1 if character.isupper() else len(twins), "I")
    letters = (t for t in twins if t.isascii() and t.isalpha() and (len(t) == 1 or t == twins[0]))
    return tuple(dict.fromkeys(letters))


@cache
def disguises(letter: str) -> list[str]:
    """The characters that pass for an ASCII letter."""
    twins = (twin["c"] for twin in _confusables().get(letter, ()))
    return [twin for twin in twins if len(twin) == 1 and not twin.isascii()]


@cache
def joiner_lookalikes() -> dict[int, str]:
    """A translation of what passes for an apostrophe or a hyphen."""
    return {ord(twin): mark for mark in "'-" for twin in disguises(mark)}
