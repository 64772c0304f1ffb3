"""Which of a word's synonyms fit a place, judging by how a corpus uses both."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from rpdmw._fast.edits import cased_like
from rpdmw._fast.vocabulary import all_words
from rpdmw.evaluation.attack import Target
from rpdmw.perturb.language import Language

LEAST_USES = 5  # of a word, for its neighbours to tell its sense
LEAST_LIKENESS = 0.13
# Boilerplate makes any two words look alike, so WordNet must be fairly sure too: each is among the
# other's first few synonyms, and one of the two has few senses.
FIRST_SYNONYMS, FEW_SYNONYMS = 3, 10
# A pair that is this common, and this much commoner than chance, is a term.
TERM_USES, TERM_LIFT = 3, 15
FUNCTION_WORD_ZIPF = 6
# These keep the same company as words that state another fact.
QUANTITY = re.compile(
    r"(one|two|three|four|five|six|seven|eight|nine|ten|dozen|hundred|thousand|[mb]illion"
    r"|second|minute|hour|day|week|month|year)s?"
)
BEFORE, AFTER = re.compile(r"(\w*) ?$"), re.compile(r" ?(\w*)")


class Usage:
    """WordNet lists every sense of a word. Its neighbours in the texts tell which is meant.

    `safe` has the synonyms that need no such evidence.
    """

    def __init__(self, texts: Sequence[str], safe: Mapping[str, list[str]]) -> None:
        self._texts, self._safe, self._language = texts, safe, Language()
        self._alike = cache(self._used_alike)

    def __call__(self, target: Target) -> list[str]:
        """Part of a term changes only to make another term that the texts use."""
        word = target.word.lower()
        safe, alike = self._safe.get(word, []), self._alike(word)
        if not (safe or alike):
            return []
        before, after = BEFORE.findall(target.before.lower()), AFTER.findall(target.after.lower())
        sides = f"<{before[0]}", f">{after[0]}"
        terms = [side for side in sides if self._is_term(word, side)]
        seen_here = [other for other in alike if self._neighbours[other].keys() & sides]
        return [
            cased_like(other, target.word)
            for other in dict.fromkeys(safe + seen_here)
            if all(side in self._neighbours[other] for side in terms)
            and (before[0] not in ("a", "an") or (word[0] in "aeiou") == (other[0] in "aeiou"))
        ]

    def _used_alike(self, word: str) -> list[str]:
        def synonyms(word: str) -> list[str]:
            return list(self._language.synonyms.options(word))

        if self._uses[word] < LEAST_USES or QUANTITY.fullmatch(word):
            return []
        return [
            other
            for other in synonyms(word)[:FIRST_SYNONYMS]
            if self._uses[other] >= LEAST_USES
            and word in synonyms(other)[:FIRST_SYNONYMS]
            and min(len(synonyms(word)), len(synonyms(other))) <= FEW_SYNONYMS
            and other[:3] != word[:3]  # another form of one word would break the grammar
            and self._likeness(word, other) >= LEAST_LIKENESS
        ]

    @cached_property
    def _neighbours(self) -> dict[str, dict[str, int]]:
        """How often each word has each other before it (`<`) and after it (`>`)."""
        words, ids, _ = all_words(self._texts)
        places = ids.astype(np.int64) - 1
        pairs, counts = np.unique(places[:-1] * len(words) + places[1:], return_counts=True)
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            first, second = words[pair // len(words)], words[pair % len(words)]
            found[first][f">{second}"] = found[second][f"<{first}"] = count
        return found

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter({word: sum(near.values()) // 2 for word, near in self._neighbours.items()})

    @cached_property
    def _size(self) -> int:
        return self._uses.total()

    def _lift(self, word: str, side: str) -> float:
        by_chance = self._uses[word] * self._uses[side[1:]] / max(self._size, 1)
        return self._neighbours[word].get(side, 0) / max(by_chance, 1e-9)

    def _is_term(self, word: str, side: str) -> bool:
        return (
            self._neighbours[word].get(side, 0) >= TERM_USES
            and self._lift(word, side) >= TERM_LIFT
            and self._language.lexicon.zipf(side[1:]) < FUNCTION_WORD_ZIPF
        )

    def _likeness(self, *words: str) -> float:
        """The cosine of two words' positive mutual information with their neighbours."""
        a, b = (
            {side: math.log(max(self._lift(word, side), 1)) for side in self._neighbours[word]}
            for word in words
        )
        shared = sum(weight * b.get(side, 0) for side, weight in a.items())
        return shared / (math.hypot(*a.values()) * math.hypot(*b.values()) or 1)
