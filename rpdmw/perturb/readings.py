"""What a text may have said before an attacker swapped in synonyms and typos."""

from collections.abc import Sequence
from functools import cached_property

from rpdmw._fast.pairs import WordPairs
from rpdmw._fast.reader import Reader
from rpdmw._fast.sources import Sources
from rpdmw.perturb.language import Language, symspell_file
from rpdmw.perturb.protection import Protection
from rpdmw.perturb.repairs.context import Foreignness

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
PAIRS_TOTAL = 2.26e13  # symspellpy's listed pairs, scaled up for those it leaves out
LANGUAGE_SAMPLE_WORDS = 24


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
        pairs = symspell_file("frequency_bigramdictionary_en_243_342.txt")
        return Reader(sources, WordPairs(language.lexicon, pairs, PAIRS_TOTAL))

    @cached_property
    def _foreignness(self) -> Foreignness:
        return Foreignness(self.language)

    def likeliest(self, texts: Sequence[str]) -> list[str]:
        return list(self._reader.likeliest(texts, self._untouchable(texts)))

    def sample(
        self, texts: Sequence[str], secret: bytes, samples: range, suspicion: float
    ) -> list[list[str]]:
        drawn = self._reader.sample(texts, secret, samples, suspicion, self._untouchable(texts))
        return drawn.groups(len(samples))

    def is_foreign(self, text: str) -> bool:
        """Whether the text seems to be in another language, where readings mean nothing."""
        # From all over the text, so that a foreign preface does not decide.
        words = text.split()
        sample = words[:: 1 + len(words) // LANGUAGE_SAMPLE_WORDS]
        return self._foreignness.of(" ".join(sample), odds=1)

    def _untouchable(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        return [self.protection.spans(text) for text in texts] if self.protection else []

    def __getstate__(self) -> dict[str, object]:
        return {"language": self.language, "protection": self.protection}
