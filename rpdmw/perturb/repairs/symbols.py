"""Repairs digits and symbols that stand for letters, and words split by dots."""

import re
import string
from itertools import islice, product

from rpdmw._fast.suspects import SymbolsAmongLetters
from rpdmw.perturb.repairs.context import starts_sentence
from rpdmw.perturb.repairs.step import LONGEST_WORD, Places, Step, Suspect

STAND_INS = {
    "0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "9": "g",
    "@": "a", "$": "s", "!": "i", "|": "li", "+": "t", "I": "il",
}  # fmt: skip
MOST_READINGS = 64
DOTTED_LETTERS = re.compile(r"(?<![\w.-])[A-Za-z]([.*_-])(?:[A-Za-z]\1){1,38}[A-Za-z](?!\w)")
DOTTED_WORD = re.compile(r"(?<![\w.])[A-Za-z][a-z]*(?:[._][a-z]+){1,3}(?![\w(])")
STARRED_WORD = re.compile(r"(?<![\w*])(?=[\w*]{5})[A-Za-z][a-z]*\*[a-z]+(?![\w*(])")
TOKEN = re.compile(r"[A-Za-z0-9@$|+]+(?:![A-Za-z0-9@$|+]+)*")
NUMBER_THEN_LETTERS = re.compile(r"(\$?\d+)([A-Za-z]+)")
LETTERS_THEN_NUMBER = re.compile(r"([A-Za-z]+)([\d+]+)")
SHORT_CODE = re.compile(r"[a-z]?[A-Z]\d+[a-z]{1,2}")  # T3a, pN1mi
ABBREVIATIONS = frozenset({"aka", "bid", "tid", "qid", "asap", "rip", "pin", "sos", "dob"})
ENDINGS_OF_NAMES = frozenset(
    "com org net edu gov io co us uk de es it in me ly ai al py js ts go rs sh md c h r s".split()  # noqa: SIM905
)
NUMERONYMS = ("a11y", "l10n", "i18n", "o11y", "k8s")
UNITS = frozenset("mm cm km mg kg ml cc lb oz ft am pm st nd rd th gb mb hz hr min sec".split())  # noqa: SIM905
COMMON_ZIPF = 3.0


def is_spelt_out_word(letters: str, zipf: float) -> bool:
    """Whether letters written apart make a word, unlike `a b c` and `b.i.d`."""
    lower = letters.lower()
    return (
        zipf >= COMMON_ZIPF and lower not in string.ascii_lowercase and lower not in ABBREVIATIONS
    )


class Symbols(Step):
    def find(self, texts: list[str]) -> Places:
        return SymbolsAmongLetters(not self.bold)(texts)

    def fix_one(self, suspect: Suspect) -> str | None:
        chunk = DOTTED_LETTERS.sub(self._joined_letters, suspect.word)
        chunk = DOTTED_WORD.sub(self._joined_word, chunk)
        chunk = STARRED_WORD.sub(self._with_vowel, chunk)
        return TOKEN.sub(lambda token: self._as_letters(token[0], suspect), chunk)

    def _joined_letters(self, match: re.Match[str]) -> str:
        letters = match[0][::2]
        closed = match.string.startswith(".", match.end())
        is_acronym = letters.isupper() and match[1] in ".*" and (closed or len(letters) < 5)
        if is_spelt_out_word(letters, self.zipf(letters)) and (self.bold or not is_acronym):
            return letters
        return match[0]

    def _joined_word(self, match: re.Match[str]) -> str:
        parts = re.split("[._]", match[0])
        joined = "".join(parts)
        is_name = parts[-1] in ENDINGS_OF_NAMES and not self.bold
        in_pieces = min(map(self.zipf, parts)) < COMMON_ZIPF <= self.zipf(joined)
        return joined if in_pieces and len(joined) > len(parts) and not is_name else match[0]

    def _with_vowel(self, match: re.Match[str]) -> str:
        """`t*rrible`, unlike the product `rows*cols` and the undecided `b*tter`."""
        found = [match[0].replace("*", vowel) for vowel in "aeiou"]
        words = [word for word in found if self.zipf(word) >= COMMON_ZIPF]
        is_product = min(map(self.zipf, match[0].split("*"))) >= COMMON_ZIPF + 1
        return words[0] if len(words) == 1 and not is_product else match[0]

    def _as_letters(self, token: str, suspect: Suspect) -> str:
        if not 2 < len(token) <= LONGEST_WORD or self.zipf(token) >= 0 or self._is_code(token):
            return token
        in_capitals = token.isupper()
        options = [STAND_INS.get(c, c) if c != "I" or not in_capitals else c for c in token]
        readings = ("".join(letters) for letters in islice(product(*options), MOST_READINGS))
        best = max(readings, key=self.zipf)
        if not best.isalpha() or self.zipf(best) < (2 if len(best) > 5 else COMMON_ZIPF):
            return token
        if in_capitals:
            return best.upper() if self.bold or len(token) > 4 else token
        if best[1:] != best[1:].lower():
            return best if self.bold else token
        may_be_name = token[0].isupper() and not starts_sentence(suspect)  # P!nk
        if may_be_name and not self.bold and not re.search(r"\d|I", token):
            return token
        return best

    def _is_code(self, token: str) -> bool:
        """Whether the digits are a number, as in `80s`, `5star`, `top5` and `mp3`."""
        if match := NUMBER_THEN_LETTERS.fullmatch(token):
            number, letters = match.groups()
            shortest = 2 if self.bold or number == "0" else 3
            if letters.lower() in UNITS:
                return True
            return len(number) > 1 or len(letters) < shortest or self.zipf(letters) >= 4
        if match := LETTERS_THEN_NUMBER.fullmatch(token):
            letters, number = match.groups()
            is_word = len(letters) < 3 or self.zipf(letters) >= COMMON_ZIPF
            return len(number) > 1 or (is_word and not self.bold) or not letters[1:].islower()
        if SHORT_CODE.fullmatch(token) or token in NUMERONYMS:
            return True
        letters = sum(map(str.isalpha, token))
        return letters == 0 or (letters == 1 and not token[0].isalpha())
