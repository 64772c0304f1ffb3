"""Repairs words split by spaces."""

import re

from rpdmw._fast import suspects as finders
from rpdmw.perturb.language import MODEL_WORD_ZIPF
from rpdmw.perturb.repairs.context import EnglishStep
from rpdmw.perturb.repairs.step import Places, Step, Suspect
from rpdmw.perturb.repairs.symbols import is_spelt_out_word

LONGEST_PIECE = 20
WORD_START = re.compile(r"(?<![^\s\"“(>])")
STANDS_ALONE_ZIPF = 5.0  # "may be" and "a part" are two words
SPLIT_COST = 3.3


class SpacedLetters(Step):
    """`a g r e a t` becomes `a great`."""

    def find(self, texts: list[str]) -> Places:
        return finders.SpacedLetters(not self.bold)(texts)

    def fix_one(self, suspect: Suspect) -> str | None:
        letters = suspect.word[::2]
        if letters.isupper() and len(set(letters)) < 3:  # grades: A B A
            return None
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


class SplitWords(EnglishStep):
    """`ter rible` becomes `terrible`."""

    def find(self, texts: list[str]) -> Places:
        places: Places = []
        last_gain = 0.0
        for row, start, end in finders.JoinableWords(not self.bold, self.language.lexicon)(texts):
            text = texts[row]
            if not WORD_START.match(text, start) or (gain := self._gain(text[start:end])) <= 0:
                continue
            if places and places[-1][0] == row and places[-1][2] > start:  # both want one word
                if gain <= last_gain:
                    continue
                places.pop()
            places.append((row, start, end))
            last_gain = gain
        return places

    def _gain(self, pair: str) -> float:
        """How much likelier the two are as one word, in powers of ten; at most 0 to leave them."""
        left, right = pair.split(" ")
        joined = self.zipf(left + right)
        rarer, commoner = sorted((self.zipf(left), self.zipf(right)))
        if rarer >= STANDS_ALONE_ZIPF or (right[0].isupper() and not pair.isupper()):
            return 0
        if self.bold:
            by_chance = (max(rarer, 1.5) if rarer >= 0 else -2) + max(commoner, 1.5) - 9
            return joined - by_chance - SPLIT_COST if joined > 0 else 0
        if not right.islower() or left.isupper():
            return 0
        if rarer < 0:
            return joined - 2
        if rarer > MODEL_WORD_ZIPF or {left.lower(), right} <= self.language.model_words.keys():
            return 0
        # Both are listed words, if only as abbreviations: "vitamin b and" must stay.
        return joined - 3.5 if len(left + right) > 4 and commoner < 5.5 else 0

    def fix_one(self, suspect: Suspect) -> str | None:
        if self.looks_foreign(suspect):
            return None
        return suspect.word.replace(" ", "")
