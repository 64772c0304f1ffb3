"""What a text may have said before an attacker swapped in synonyms and typos."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from rpdmw._fast.pairs import WordPairs
from rpdmw._fast.reader import Reader
from rpdmw._fast.sources import Sources
from rpdmw.perturb.frequencies import ENGLISH
from rpdmw.perturb.language import Language
from rpdmw.perturb.protection import Protection
from rpdmw.perturb.repairer import Repairer

# Odds in powers of ten, and frequencies on the Zipf scale.
CHANNEL = {
    "synonym": -1.0,  # that a word was swapped for a synonym
    "typo": -1.0,  # that it was mistyped
    "trusted_zipf": 5.5,  # words this common are taken as written
    "model_word_zipf": 3.0,  # a word that the model knows counts as at least this common
    "outside_model": -0.5,  # added to the frequency of a word that it does not know
    "unknown_zipf": -2.0,
}
# Without a model's vocabulary, any ordinary word may be one that its label hangs on.
BLIND_CHANNEL = CHANNEL | {"trusted_zipf": 3.2, "outside_model": 0.0}
BROKEN_NEGATIONS = ("nt", "aint", "cant", "wont")
NEGATIONS = ("no", "not", "nor", "never", "none", "neither", "nothing", "without", "cannot")
LEAST_LEAD = -2.2
# A longer text has rare words by chance, and each one counts for less.
SENTENCE_WORDS = 25
LONG_WORDS = 80
CORRECTION_LEAD = 0.5  # the text is known to be damaged there
LONG_LEAD = 0.4

_WORD = re.compile(r"\w+(?:'\w+)?")
Swap = tuple[float, int, int, str, bool]  # as `Reader.swaps` gives them

# For a word that repair chose, the others that it could have, and how much less likely each is.
Corrections = Mapping[str, Sequence[tuple[str, float]]]


@dataclass(slots=True)
class Reading:
    text: str
    lead: float  # powers of ten by which it is likelier than the text as written
    replaced: tuple[str, ...]  # the written words, in lower case
    is_typo: bool


class Readings:
    def __init__(self, language: Language, protection: Protection) -> None:
        self.language, self.protection = language, protection

    @cached_property
    def _reader(self) -> Reader:
        language = self.language
        channel = CHANNEL if language.model_words else BLIND_CHANNEL
        # WordNet says nothing of a user's own words: German "die" is no synonym of "go".
        own_words = () if language.has_own_synonyms else language.user_words
        fixed = (*NEGATIONS, *BROKEN_NEGATIONS, *own_words)
        sources = Sources(language.speller, language.synonyms, language.model_words, fixed, channel)
        pairs = language.pairs if language.code == ENGLISH else WordPairs(language.lexicon, "", 1)
        return Reader(sources, pairs)

    @cached_property
    def _repairer(self) -> Repairer:
        return Repairer(language=self.language)

    def likeliest(self, texts: Sequence[str]) -> list[str]:
        return list(self._reader.likeliest(texts, self._untouchable(texts)))

    def others(
        self, texts: Sequence[str], corrections: Sequence[Corrections], most: int
    ) -> list[list[Reading]]:
        """For each text, its likeliest readings that change one word, and its likeliest of all."""
        found = []
        swaps = self._reader.swaps(texts, LEAST_LEAD, self._untouchable(texts))
        for text, own, corrected in zip(texts, swaps, corrections, strict=True):
            own = own if own and not self.is_foreign(text) else []
            own += _corrected(text, corrected)
            found.append(_readings(text, sorted(own, reverse=True), most) if own else [])
        return found

    def sample(
        self, texts: Sequence[str], secret: bytes, samples: range, suspicion: float
    ) -> list[list[str]]:
        drawn = self._reader.sample(texts, secret, samples, suspicion, self._untouchable(texts))
        return drawn.groups(len(samples))

    def is_foreign(self, text: str) -> bool:
        """Whether the text seems to be in another language, where readings mean nothing."""
        if self.language.code != ENGLISH and not self.language.has_own_synonyms:
            return True
        [spans] = self._repairer.foreign([text])
        return 2 * sum(end - at for at, end in spans) > len(text)

    def _untouchable(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        return [self.protection.spans(text) for text in texts] if self.protection else []

    def __getstate__(self) -> dict[str, object]:
        return {"language": self.language, "protection": self.protection}


def _corrected(text: str, corrections: Corrections) -> list[Swap]:
    words = _WORD.finditer(text) if corrections else ()
    return [
        (CORRECTION_LEAD - cost, *word.span(), other, True)
        for word in words
        for other, cost in corrections.get(word[0], ())
    ]


def _readings(text: str, swaps: list[Swap], most: int) -> list[Reading]:
    """`swaps` come likeliest first."""
    words = text.count(" ") + 1
    chance = max(0, math.log10(words / SENTENCE_WORDS))
    best = {start: swap for swap in reversed(swaps) for start in [swap[1]] if swap[0] > 0}
    likeliest = sorted(best.values(), key=itemgetter(1))
    if words > LONG_WORDS:
        return [_reading(text, likeliest, LONG_LEAD)] if likeliest else []
    groups = [[swap] for swap in swaps[:most]] + [likeliest] * (len(likeliest) > 1)
    return [_reading(text, group, max(group)[0] - chance) for group in groups]


def _reading(text: str, swaps: list[Swap], lead: float) -> Reading:
    pieces, done = [], 0
    for _, start, end, word, _ in swaps:
        pieces += [text[done:start], word]
        done = end
    replaced = tuple(text[start:end].lower() for _, start, end, _, _ in swaps)
    return Reading("".join(pieces) + text[done:], lead, replaced, all(swap[4] for swap in swaps))
