"""Repairs invisible characters, styled letters and look-alikes from other scripts."""

import string
import unicodedata
from itertools import islice, product

import regex
from anyascii import anyascii

from rpdmw._fast.suspects import UnusualCharacters
from rpdmw.perturb.repairs.lookalikes import passes_for, unstyled
from rpdmw.perturb.repairs.step import LONGEST_WORD, Places, Step, Suspect

# These scripts spell with joiners, zero-width spaces and variation selectors.
_NEEDS_INVISIBLES = (
    r"[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}\u0900-\u109F\p{Khmer}\p{Mongolian}\p{Han}]"
)
_EMOJI = (
    r"[#*0-9]\uFE0F?\u20E3|\U0001F3F4[\U000E0061-\U000E007A]{4,6}\U000E007F"
    r"|(?:\p{Extended_Pictographic}\p{Emoji_Modifier}?[\uFE0E\uFE0F]?"
    r"(?:\u200D(?=\p{Extended_Pictographic}))?)"
)
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Cc}\uFFF9-\uFFFB]"
INVISIBLE = regex.compile(
    rf"(?:{_EMOJI}|{_INVISIBLE}?{_NEEDS_INVISIBLES}{_INVISIBLE}{{0,2}})(*SKIP)(*FAIL)|{_INVISIBLE}"
)
ANY_INVISIBLE = regex.compile(_INVISIBLE)
RIGHT_TO_LEFT = regex.compile(r"[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}]{2}")
REVERSED_RUN = regex.compile(r"\u202E([!-~]+)(?:\u202C|$)")
# Strokes and underlines, or more accents on a Latin letter than any language uses.
DECORATION = regex.compile(r"(?<=[!-~])(?:[\u0332-\u0338]+|[\u0300-\u036F\u0489]{3,})")
EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
SYMBOL = regex.compile(r"[\u2100-\u214F\p{Extended_Pictographic}]")  # ℝ, Ⓜ️
TOKEN = regex.compile(r"(?:[\p{L}\p{M}\p{Nl}]|(?<=\p{L})(?![!-~])[\p{Nd}\p{Sm}](?=\p{L}))+")
# The letters of living Latin alphabets end where the phonetic ones begin.
ALPHABET_LETTER = regex.compile(r"[\u00C0-\u024F\u0259\u1E00-\u1EFF]")
GREEK_AT_EDGE = regex.compile(r"^\p{Greek}|\p{Greek}$")
MOST_READINGS = 64
PLAIN_PUNCTUATION = str.maketrans("", "", "‘’“”–—…´")


def _without_styles(chunk: str) -> str:
    """Styled letters as plain ones. Styled numbers and lone symbols stay."""
    letters = [c for c in chunk if unstyled(c).isalpha()]
    styled = [c for c in letters if unstyled(c) != c]
    if not styled or (len(letters) == 1 and SYMBOL.match(styled[0])):
        return chunk
    return "".join(map(unstyled, chunk))


class Characters(Step):
    def find(self, texts: list[str]) -> Places:
        return UnusualCharacters(not self.bold)(texts)

    def fix_one(self, suspect: Suspect) -> str | None:
        chunk = suspect.word
        rest = chunk.translate(PLAIN_PUNCTUATION)
        is_terminal_code = "\x1b[" in chunk and not self.bold
        if is_terminal_code or (rest.isascii() and rest.isprintable()):
            return None
        if ANY_INVISIBLE.search(chunk):
            chunk = self._without_invisibles(chunk, suspect)
        chunk = DECORATION.sub("", chunk)
        chunk = chunk if EAST_ASIAN.search(chunk) else _without_styles(chunk)
        if chunk.isascii():
            return chunk
        return TOKEN.sub(lambda token: self._unmasked(token[0], suspect), chunk)

    def _without_invisibles(self, chunk: str, suspect: Suspect) -> str:
        # Direction marks have real work to do beside right-to-left text.
        if not self.bold and RIGHT_TO_LEFT.search(suspect.before + chunk + suspect.after):
            return regex.sub(rf"(?<=[A-Za-z]){_INVISIBLE}+(?=[A-Za-z])", "", chunk)
        chunk = REVERSED_RUN.sub(lambda run: max(run[1], run[1][::-1], key=self.zipf), chunk)
        pieces = [piece for piece in INVISIBLE.split(chunk) if piece]
        words = [piece.strip(string.punctuation) for piece in pieces]
        # An invisible character may also stand in the place of a space.
        apart = self.zipf("".join(words)) < 0 and all(
            len(w) > 2 and self.zipf(w) > 3 for w in words
        )
        return (" " if apart else "").join(pieces)

    def _unmasked(self, token: str, suspect: Suspect) -> str:
        if token.isascii() or len(token) > LONGEST_WORD or self.zipf(token) >= 0:
            return token
        accented = ALPHABET_LETTER.search(unicodedata.normalize("NFC", token)) is not None
        if accented and not self.bold:
            return token
        options = [self._letters_for(character, accented) for character in token]
        readings = ["".join(letters) for letters in islice(product(*options), MOST_READINGS)]
        if not readings:
            return token
        best = max(readings, key=self.zipf)
        plain_letters = sum(map(str.isascii, token))
        if plain_letters == 0:
            passes = self.zipf(best) >= 3 and self._stands_in_english(token, suspect)
        elif accented or GREEK_AT_EDGE.search(token):  # TNFα and κB are what they seem
            passes = self.zipf(best) >= 3 and (self.bold or not token[:2].isupper())
        else:
            passes = self.zipf(best) >= 0 or 2 * plain_letters >= len(token)
        if not passes:
            return token
        # Cyrillic Ь passes for b, and the like: the plain letters tell the case.
        return best[0] + best[1:].lower() if best[1:] != best[1:].upper() else best

    def _letters_for(self, character: str, accented: bool) -> list[str]:
        if character.isascii():
            return [character]
        if accented and (ALPHABET_LETTER.match(character) or unicodedata.combining(character)):
            return [anyascii(character)]
        return list(passes_for(character))

    def _stands_in_english(self, token: str, suspect: Suspect) -> bool:
        """Whether a word made wholly of look-alikes has no real word of its script nearby."""
        if len(token) == 1 and (GREEK_AT_EDGE.match(token) or token.isnumeric()):
            return False
        letters = [c for c in suspect.before + suspect.after if c.isalpha()]
        others = [c for c in letters if not c.isascii()]
        return len(others) < len(letters) and all(
            passes_for(c) or unstyled(c) != c or ALPHABET_LETTER.match(c) for c in others
        )
