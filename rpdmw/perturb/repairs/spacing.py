"""Repairs words split by spaces."""

import re

from rpdmw._fast import suspects as finders
from rpdmw.perturb.language import MODEL_WORD_ZIPF
from rpdmw.perturb.repairs.context import looks_foreign
from rpdmw.perturb.repairs.step import Places, Step, Suspect
from rpdmw.perturb.repairs.symbols import COMMON_ZIPF, is_spelt_out_word

LONGEST_PIECE = 20
WORD_BEFORE = re.compile(r"(?<![^\s\"“(>])[A-Za-z]+ $")
WORD_AND_NEXT = re.compile(r"(?<![^\s\"“(>])[A-Za-z]+ [a-z]+(?![\w'’-])")


class SpacedLetters(Step):
    """`a g r e a t` becomes `a great`."""

    def find(self, texts: list[str]) -> Places:
        return finders.SpacedLetters(not self.bold)(texts)

    def fix_one(self, suspect: Suspect) -> str | None:
        letters = suspect.word[::2]
        # For each length: the best log probability of that much as words, and the last start.
        best = {0: (0.0, 0)}
        for end in range(1, len(letters) + 1):
            options = [
                (best[start][0] + zipf - 9, start)
                for start in range(max(0, end - LONGEST_PIECE), end)
                if start in best and (zipf := self._zipf_as_piece(letters[start:end]))
            ]
            if options:
                best[end] = max(options)
        words, end = [], len(letters)
        while end and end in best:
            words.append(letters[best[end][1] : end])
            end = best[end][1]
        if end or len(letters) < 2 * len(words) or max(map(len, words)) < 3:
            return None
        return " ".join(reversed(words))

    def _zipf_as_piece(self, letters: str) -> float:
        zipf = self.zipf(letters)
        if len(letters) < 3:
            return zipf if zipf > 5.5 else 0
        return zipf if is_spelt_out_word(letters, zipf + (len(letters) > 5)) else 0


class SplitWords(Step):
    """`ter rible` becomes `terrible`."""

    def find(self, texts: list[str]) -> Places:
        below = COMMON_ZIPF + 1 if self.bold else MODEL_WORD_ZIPF + 0.01
        places = []
        for row, start, end in finders.RareWords(not self.bold, self.language.lexicon, below)(
            texts
        ):
            text, pairs = texts[row], []
            if before := WORD_BEFORE.search(text, max(0, start - LONGEST_PIECE), start):
                pairs.append((before.start(), end))
            if after := WORD_AND_NEXT.match(text, start):
                pairs.append((start, after.end()))
            gains = [(self._gain(*text[a:b].split(" ")), a, b) for a, b in pairs]
            if gains and (best := max(gains))[0] > 0:
                places.append((row, best[1], best[2]))
        return sorted(set(places))

    def _gain(self, left: str, right: str) -> float:
        """How much likelier the two are as one word, in powers of ten; at most 0 to leave them."""
        joined = self.zipf(left + right)
        if (
            joined < (0.1 if self.bold else 2)
            or not right.islower()
            or (left.isupper() and not self.bold)
        ):
            return 0
        rarer, commoner = sorted((self.zipf(left), self.zipf(right)))
        if self.bold:
            return joined - max(rarer, 1) - (commoner > 5.5 and rarer >= 0) - 0.5
        if rarer < 0:
            return joined - 2
        if {left.lower(), right} <= self.language.model_words:
            return 0
        # Both are listed words, if only as abbreviations: "vitamin b and" must stay.
        return joined - 3.5 if len(left + right) > 4 and commoner < 5.5 else 0

    def fix_one(self, suspect: Suspect) -> str | None:
        if looks_foreign(suspect, self.language, not self.bold):
            return None
        return suspect.word.replace(" ", "")
