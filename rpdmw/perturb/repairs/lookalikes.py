"""Which ASCII letters a character can pass for, by Unicode's own tables."""

import unicodedata
from functools import cache, lru_cache

import regex
from anyascii import anyascii

STYLES = ("<font>", "<wide>", "<circle>", "<square>")
STYLED_NAME = regex.compile(
    r"(?:LATIN (?:LETTER SMALL CAPITAL|SMALL LIGATURE F)|(?:NEGATIVE \w+|PARENTHESIZED) LATIN).*"
)
VARIANT_NAME = regex.compile(r"(?:MODIFIER LETTER|SUPERSCRIPT|LATIN) (?!.*TURNED)")
APOSTROPHES = "’‘ʼ`´′՚ʹ"
RESEMBLANCES = {
    "и": "nu", "п": "n", "я": "r", "г": "r", "ш": "w", "щ": "w", "ц": "u", "ч": "y", "д": "a",
    "б": "b", "ь": "b", "є": "e", "э": "e", "ε": "e", "η": "n", "π": "n", "ω": "w", "δ": "d",
    "μ": "u", "µ": "u", "ς": "cs", "λ": "a", "ß": "b", "þ": "pb", "∂": "d", "€": "e", "£": "el",
    "¢": "c", "¥": "y", "¡": "i", "†": "t", "§": "s", "©": "c", "®": "r", "°": "o", "∩": "n",
    "₳": "a", "฿": "b", "₵": "c", "₣": "f", "₲": "g", "₭": "k", "₥": "m", "₦": "n", "₱": "p",
    "₴": "s", "₮": "t", "₩": "w", "³": "e", "¹": "i", "⁰": "o", "⭕": "o", "❗": "i", "💲": "s",
}  # fmt: skip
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


def resemblances(character: str) -> list[str]:
    """The ASCII letters that people read `character` as, though it does not pass for them."""
    found = [*RESEMBLANCES.get(character.lower(), "")]
    if len(capital := character.upper()) == 1 and capital != character:
        found += map(str.lower, letters_behind(capital))
    if VARIANT_NAME.match(unicodedata.name(character, "")):
        found.append(anyascii(character))
    return [
        letter for letter in found if len(letter) == 1 and letter.isascii() and letter.isalpha()
    ]
