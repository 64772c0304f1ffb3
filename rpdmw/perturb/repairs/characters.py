"""Repairs invisible characters, styled letters and look-alikes from other scripts."""

import string
import unicodedata
from itertools import groupby, islice, product

import regex
from anyascii import anyascii

from rpdmw._fast.suspects import UnusualCharacters
from rpdmw.perturb.repairs.lookalikes import joiner_lookalikes, letters_behind, unstyled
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
# The letters of living Latin alphabets end where the phonetic ones begin.
ACCENTED = regex.compile(r"(?![×÷])[\u00C0-\u024F\u0259\u0300-\u036F\u1E00-\u1EFF]")
GREEK_AT_EDGE = regex.compile(r"^\p{Greek}|\p{Greek}$")
MOST_READINGS = 256
PLAIN_PUNCTUATION = str.maketrans("", "", "‘’“”–—…")


def _may_be_letter(character: str) -> bool:
    if character.isascii():
        return character.isalpha()
    return unicodedata.category(character)[0] in "LM" or bool(letters_behind(character))


def _without_styles(chunk: str, original: str) -> str:
    """Styled characters as plain ones, where letters were styled. Numbers and lone symbols stay."""
    letters = [c for c in original if unstyled(c).isalpha()]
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
        if chunk.isascii() or EAST_ASIAN.search(chunk):
            return chunk
        if self.bold:
            chunk = chunk[0] + chunk[1:-1].translate(joiner_lookalikes()) + chunk[1:][-1:]
        runs = ("".join(run) for _, run in groupby(chunk, key=_may_be_letter))
        unmasked = "".join(self._unmasked(run, suspect) for run in runs)
        return _without_styles(unmasked, chunk)

    def _without_invisibles(self, chunk: str, suspect: Suspect) -> str:
        # Direction marks have real work to do beside right-to-left text.
        if not self.bold and RIGHT_TO_LEFT.search(suspect.before + chunk + suspect.after):
            return regex.sub(rf"(?<=[A-Za-z]){_INVISIBLE}+(?=[A-Za-z])", "", chunk)
        chunk = REVERSED_RUN.sub(lambda run: run[1][::-1], chunk)
        pieces = [piece for piece in INVISIBLE.split(chunk) if piece]
        words = [piece.strip(string.punctuation) for piece in pieces]
        # An invisible character may also stand in the place of a space.
        apart = (
            "-" not in chunk
            and self.zipf("".join(words)) < 0
            and all(len(w) > 2 and self.zipf(w) > 3 for w in words)
        )
        return (" " if apart else "").join(pieces)

    def _unmasked(self, token: str, suspect: Suspect) -> str:
        if token.isascii() or len(token) > LONGEST_WORD or self.zipf(token) >= 0:
            return token
        options = (letters_behind(c) or (anyascii(c),) * bool(ACCENTED.match(c)) for c in token)
        readings = ["".join(letters) for letters in islice(product(*options), MOST_READINGS)]
        best = max(readings, key=self.zipf, default="")
        if not (best.isalpha() and self._is_disguise(token, self.zipf(best), suspect)):
            return token
        # Cyrillic Ь passes for b, and the like: the other letters tell the case.
        plain = "".join(c for c in map(unstyled, token) if c.isascii() and c != "I") or best
        if plain.isupper() and len(plain) > 1:
            return best.upper()
        return best[0] + best[1:].lower()

    def _is_disguise(self, token: str, zipf: float, suspect: Suspect) -> bool:
        """Whether `token` hides a word of this frequency, and is not just itself."""
        odd = [c for c in token if not unstyled(c).isascii()]
        styled = any(unstyled(c) != c for c in token)
        if styled and len(token) > 1:
            return True
        if not odd:
            return False
        if all(map(ACCENTED.match, odd)):
            return self.bold and zipf >= (0 if all(map(letters_behind, odd)) else 3)
        if len(odd) == len(token):
            return (zipf >= 3 or self.bold) and self._stands_in_english(token, suspect)
        if GREEK_AT_EDGE.search(token) and (len(token) < 3 or token.strip("".join(odd)).isupper()):
            return self.bold and zipf >= 4  # TNFα and κB are what they seem
        if zipf >= 0:
            return True
        is_marked = GREEK_AT_EDGE.search(token) or not token.isalpha()  # αvβ, a×b
        return (self.bold or not is_marked) and 2 * len(odd) <= len(token)

    def _stands_in_english(self, token: str, suspect: Suspect) -> bool:
        """Whether a word made wholly of look-alikes has no real word of its script nearby."""
        if token.isnumeric() or (
            len(token) == 1 and (GREEK_AT_EDGE.match(token) or not token.isalpha())
        ):
            return False
        letters = [c for c in suspect.before + suspect.after if c.isalpha()]
        others = [c for c in letters if not c.isascii()]
        return len(others) < len(letters) and all(
            letters_behind(c) or ACCENTED.match(c) for c in others
        )
