"""What a text may have said before an attacker swapped in synonyms and typos."""

from collections.abc import Sequence
from functools import cache, cached_property

from rpdmw._fast.lexicon import WordPairs
from rpdmw._fast.reader import Reader, Sources
from rpdmw.perturb.frequencies import ENGLISH
from rpdmw.perturb.language import Language
from rpdmw.perturb.protection import Protection
from rpdmw.perturb.repairer import Repairer
from rpdmw.perturb.shipped import shipped
from rpdmw.perturb.slurs import slurs

# Odds in powers of ten, and frequencies on the Zipf scale.
CHANNEL = {
    "synonym": -1.0,  # that a word was swapped for a synonym
    "typo": -1.0,  # that it was mistyped
    "trusted_zipf": 5.5,  # words this common are taken as written
    "model_word_zipf": 3.0,  # a word that the model knows counts as at least this common
    "outside_model": -0.5,  # added to the frequency of a word that it does not know
    "unknown_zipf": -2.0,
    # Added to how often people write a dictionary word, or another, when that is the higher.
    "attested_word": -9.0,
    "attested_slang": -0.5,
    "alarming": 0.0,  # added to the frequency of an abusive word as the source of a typo
    "alarming_in_a_word": 0.0,  # the same, where leaving a letter out made another word
}
# Without a model's vocabulary, any ordinary word may be one that its label hangs on.
BLIND = {"trusted_zipf": 3.2, "outside_model": 0.0}
# To escape a detector, people disguise the alarming word. Any flagged reading counts there, so a
# synonym must be far likelier than the written word, or `slow` would be flagged as `dumb`.
ESCAPING = {
    "synonym": -2.8,
    "attested_word": 0.0,
    "attested_slang": 0.0,
    "alarming": 3.5,
    "alarming_in_a_word": 2.5,
    "trusted_zipf": 5.5,
}
# Only typos of what is no word, or a rare one that the model does not know.
MENDING = {"synonym": -99.0, "trusted_zipf": 2.0, "attested_slang": -2.0}
MODES = {"plain": {}, "escaping": ESCAPING, "mending": MENDING}
BROKEN_NEGATIONS = ("nt", "aint", "cant", "wont")
NEGATIONS = ("no", "not", "nor", "never", "none", "neither", "nothing", "without", "cannot")
Swap = tuple[float, int, int, str]  # a lead, a word's start and end, and its reading


class Readings:
    def __init__(self, language: Language, protection: Protection) -> None:
        self.language, self.protection = language, protection
        self._readers: dict[str, Reader] = {}

    def _reader(self, mode: str = "plain") -> Reader:
        if mode not in self._readers:
            self._readers[mode] = self._new_reader(mode)
        return self._readers[mode]

    def _new_reader(self, mode: str) -> Reader:
        language = self.language
        channel = CHANNEL | ({} if language.model_words else BLIND) | MODES[mode]
        # WordNet says nothing of a user's own words: German "die" is no synonym of "go".
        own_words = () if language.has_own_synonyms else language.user_words
        sources = Sources(
            language.speller,
            language.frequencies.usage,
            language.synonyms,
            language.model_words,
            (*NEGATIONS, *BROKEN_NEGATIONS, *own_words, *slurs(language.code)),
            alarming_words() if mode == "escaping" else (),
            channel,
        )
        pairs = language.pairs if language.code == ENGLISH else WordPairs(language.lexicon, "", 1)
        return Reader(sources, pairs)

    @cached_property
    def _repairer(self) -> Repairer:
        return Repairer(language=self.language)

    def likeliest(self, texts: list[str]) -> list[str]:
        return list(self._reader().likeliest(texts, self.protection.spans_of(texts)))

    def swaps(self, texts: list[str], least: float, escaping: bool = False) -> list[list[Swap]]:
        """For each text, the readings of single words that lead them by `least` or more."""
        reader = self._reader("escaping" if escaping else "plain")
        return reader.swaps(texts, least, self.protection.spans_of(texts))

    def are_suspect(self, texts: list[str], lead: float) -> list[bool]:
        """Whether another reading of some word leads it by this many powers of ten."""
        return list(map(bool, self.swaps(texts, lead)))

    def mended(self, texts: list[str]) -> list[str]:
        """Each text with its likeliest guess at the non-words that repair was unsure of."""
        guesses = self._reader("mending").likeliest(texts, self.protection.spans_of(texts))
        return [
            text if guess == text or self.is_foreign(text) else guess
            for text, guess in zip(texts, guesses, strict=True)
        ]

    def sample(
        self, texts: Sequence[str], secret: bytes, samples: range, suspicion: float
    ) -> list[list[str]]:
        drawn = self._reader().sample(
            texts, secret, samples, suspicion, self.protection.spans_of(texts)
        )
        return drawn.groups(len(samples))

    def is_foreign(self, text: str) -> bool:
        """Whether the text seems to be in another language, where readings mean nothing."""
        if self.language.code != ENGLISH and not self.language.has_own_synonyms:
            return True
        [spans] = self._repairer.foreign([text])
        return 2 * sum(end - at for at, end in spans) > len(text)

    def __getstate__(self) -> dict[str, object]:
        return {"language": self.language, "protection": self.protection, "_readers": {}}


@cache
def alarming_words() -> frozenset[str]:
    return frozenset(shipped("alarming_words.txt.gz").split())
