"""Repairs misspellings, and leaves names, technical terms and other languages alone."""

import re
from functools import lru_cache

from rpdmw._fast.edits import cased_like
from rpdmw.perturb.language import Language
from rpdmw.perturb.repairs.context import CACHED_WORDS, EnglishStep, starts_sentence
from rpdmw.perturb.repairs.step import LONGEST_WORD, Suspect

# Skips the first halves of compounds such as "parieto-occipital", and what follows an apostrophe.
PART = re.compile(r"(?<![\w'’])[^\W\d_]+(?:['’]t)?(?!\w)(?!(?<=o)-)|(?<=[^\w]['’])[^\W\d_]+")
PREFIXES = ("un", "non", "re", "pre", "post", "sub", "de", "peri", "intra", "inter", "extra")
SUFFIXES = ("s", "es", "d", "ed", "ly", "al", "ic", "ing", "ness", "able", "ized", "less")
CONTRACTED = ("n't", "'s", "'re", "'ve", "'ll")
LATIN_ENDING = re.compile(r"\w{4}[aio]$")
STRETCH = re.compile(r"(.)\1{2,}")
# The pieces of a starred word, as in "b*tter", are not misspelt.
STARS_BEFORE, STARS_AFTER = re.compile(r"\w\*+$"), re.compile(r"\*+\w")
LONGEST_ACRONYM = 4
CLEAR_LEAD = 2.0
CHEAP_SLIP = 2.3  # a doubled, swapped or missing letter
# By length: the least Zipf frequency minus slip cost that makes a word a typo. Short strings are
# near some word by chance; long ones are not.
LEAST_SCORE = {3: 3.5, 4: 1.8, 5: 0.9, 6: 0.5, 7: 0.2}
LEAST_SCORE_OF_LONG_WORDS = -0.6
LEAST_LENGTH_FOR_TWO_SLIPS = 8


class Spelling(EnglishStep):
    def __init__(self, language: Language, bold: bool) -> None:
        super().__init__(language, bold)
        self._correction = lru_cache(CACHED_WORDS)(self._find_correction)

    def fix_one(self, suspect: Suspect) -> str | None:
        word = suspect.word
        if len(word) > LONGEST_WORD or not (word.isascii() or self.language.user_words):
            return None
        if word.isupper() and len(word) <= LONGEST_ACRONYM:
            return None
        if STARS_BEFORE.search(suspect.before[-8:]) or STARS_AFTER.match(suspect.after):
            return None
        capitalised = not word.islower()
        if capitalised and not self.bold and not self._is_no_name(suspect):
            return None
        fixed = self._rejoined(word) or PART.sub(
            lambda part: self._corrected(part[0], capitalised), word
        )
        if fixed == word or self.looks_foreign(suspect):
            return None
        return fixed

    def _rejoined(self, word: str) -> str | None:
        """`ter-rible`, whose halves are not both words."""
        joined = word.replace("-", "")
        return joined if word.count("-") == 1 and self.zipf(joined) >= 3 else None

    def _is_no_name(self, suspect: Suspect) -> bool:
        """A capital at the start of a sentence, on a word that does not act like a name."""
        word = suspect.word
        if word.isupper():  # shouted along with its neighbours
            return (suspect.before[-8:] + suspect.after[:8]).isupper()
        return (
            word[1:].islower()
            and word.isalpha()
            and starts_sentence(suspect)
            and not suspect.after.lstrip()[:1].isupper()
            and word not in suspect.before + suspect.after
        )

    def _corrected(self, part: str, capitalised: bool) -> str:
        correction = self._correction(part.lower().replace("’", "'"), capitalised)
        return cased_like(correction, part) if correction else part

    def _find_correction(self, word: str, capitalised: bool) -> str | None:
        if len(word) < 3 or self.zipf(word) >= 0:
            return None
        if STRETCH.search(word):  # baaaad
            shortened = max((STRETCH.sub(r"\1" * n, word) for n in (1, 2)), key=self.zipf)
            if self.zipf(shortened) >= 3 and len(shortened) > 2:
                return shortened
        # The nearest words to "dont" and "didn" are "done" and "did", which say the opposite.
        if self.zipf(f"{word}'t") > 0:
            return None
        for contraction in (f"{word[:-1]}'{word[-1]}", f"{word[:-2]}'{word[-2:]}"):
            if contraction.endswith(CONTRACTED) and self._is_contraction(contraction):
                return contraction
        candidates = self.language.speller.candidates(word, edits := 1)
        if not candidates and len(word) >= LEAST_LENGTH_FOR_TWO_SLIPS:
            candidates = self.language.speller.candidates(word, edits := 2)
        if word.endswith("'t"):
            candidates = {c: found for c, found in candidates.items() if c.endswith("'t")}
        if not candidates:
            return None
        best = max(sorted(candidates), key=lambda c: candidates[c][0] - candidates[c][1])
        zipf, cost = candidates[best]
        if self.bold:
            # Between near-equal corrections only the context can choose, as `Readings` does.
            rivals = (z - c for other, (z, c) in candidates.items() if other != best)
            is_open = edits == 1 and max(rivals, default=-9) > zipf - cost - CLEAR_LEAD
            return best if zipf - cost > -3 and not is_open else None
        if capitalised and (cost > CHEAP_SLIP or zipf < 4 or len(word) < 6 or word[:-1] == best):
            return None
        if LATIN_ENDING.search(word) and best.startswith(word[:-1]):  # parametria, immuno
            return None
        if cost >= 2 and self._is_made_of_known_words(word, cost):
            return None
        return (
            best if zipf - cost >= LEAST_SCORE.get(len(word), LEAST_SCORE_OF_LONG_WORDS) else None
        )

    def _is_contraction(self, word: str) -> bool:
        return "'" in word and word in self.language.speller.candidates(word, 1)

    def _is_made_of_known_words(self, word: str, cost: float) -> bool:
        """ "spiculated", "uninked" and "mainstem" are coined, not mistyped."""
        stems = [word.removesuffix(suffix) for suffix in SUFFIXES]
        stems += [word.removeprefix(prefix) for prefix in PREFIXES]
        if any(len(stem) > 4 and self.zipf(stem) >= 0 for stem in stems) and cost > 2:
            return True
        if len(word) < 6 and word.endswith("s") and self.zipf(word[:-1]) >= 0:  # mins
            return True
        halves = ((word[:i], word[i:]) for i in range(4, len(word) - 3))
        return cost > 4 and any(min(map(self.zipf, pair)) > 3 for pair in halves)
