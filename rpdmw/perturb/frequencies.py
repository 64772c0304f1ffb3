"""How often people write each word of a language. English ships; wordfreq has the others."""

import unicodedata
from collections.abc import Callable
from functools import cache, cached_property, lru_cache, partial
from statistics import fmean

from rpdmw._fast.decoder import Glyphs, Novelty, Trie
from rpdmw._fast.lexicon import Lexicon, Role
from rpdmw.errors import Error, import_extra, unknown
from rpdmw.perturb.alphabet import Alphabet
from rpdmw.perturb.shipped import by_language, shipped
from rpdmw.perturb.slurs import slurs

ENGLISH = "en"
# wordfreq cuts these into words, or into smaller parts, with a tokenizer.
UNSPACED = ("ja", "ko", "zh")
STANDARD_ZIPF = 3.0  # with no dictionary to ask, words this common are taken for correct
RUDE_ZIPF = 2.0  # the least for a rude word: they are disguised more often than they are printed
LETTERS_SAMPLE = 3000  # the commonest words, which show the alphabet
COMPOUNDS_SAMPLE, PART_LETTERS, PART_ZIPF = 5000, 4, 3.5


def checked_language(code: object) -> str:
    """The code of a language that has word frequencies: `de` for "de", "DE" and "de-AT"."""
    if code is None:
        return ENGLISH
    if not isinstance(code, str):
        raise Error(f"language must be a code such as 'de', not {code!r}.")
    short = code.lower().replace("_", "-").partition("-")[0]
    if short in UNSPACED:
        raise Error(f"Repair does not support {code!r}: its word list is not parted by spaces.")
    if short != ENGLISH:
        covered = import_extra("wordfreq", "languages").available_languages().keys() - UNSPACED
        if short not in covered:
            raise unknown("language", code, covered)
    return short


def ranked_words(code: str) -> list[tuple[float, list[str]]]:
    """wordfreq's words in groups of one Zipf frequency, the commonest first."""
    wordfreq = import_extra("wordfreq", "languages")
    groups = wordfreq.read_cBpack(wordfreq.available_languages()[code])
    return [(9 - rank / 100, words) for rank, words in enumerate(groups) if words]


def group(zipf: float, roles: int, words: list[str]) -> str:
    """Words as `Lexicon` reads them."""
    return "\n".join([f" {round(100 * zipf)} {int(roles)}", *words, ""])


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class Frequencies:
    def __init__(self, code: str) -> None:
        self.code, self.rarest = code, 1.0
        self.fold: Callable[[str], str] = _fold
        if code == ENGLISH:
            lines = shipped("english_usage.txt.gz")
        else:
            preprocess = import_extra("wordfreq.preprocess", "languages").preprocess_text
            self.fold, ranked = partial(preprocess, language=code), ranked_words(code)
            self.rarest = ranked[-1][0]
            lines = "".join(
                group(zipf, Role.STANDARD * (zipf >= STANDARD_ZIPF), words)
                for zipf, words in ranked
            )
        rude = by_language("rude_words.txt.gz").get(code, "").split()
        self.usage = Lexicon(
            lines
            + group(RUDE_ZIPF, Role.RUDE, [self.fold(word) for word in rude])
            + group(
                RUDE_ZIPF, Role.RUDE | Role.SLUR | Role.STANDARD, [*map(self.fold, slurs(code))]
            )
        )
        sample = "".join(lines[: 20 * LETTERS_SAMPLE].split()[:LETTERS_SAMPLE])
        self.glyphs = Glyphs(Alphabet(sample, self.fold).describe)

    def zipf(self, word: str) -> float:
        return self.usage.listed_zipf(self.fold(word))

    @cached_property
    def trie(self) -> Trie:
        return Trie(self.usage, self.glyphs)

    @cached_property
    def novelty(self) -> Novelty:
        return Novelty(self.usage, self.glyphs, self.rarest)

    @cached_property
    def share_of_compounds(self) -> float:
        """Of the listed words, those that are two common ones: 22% in German, 2% in Spanish."""
        words = [word for _, own in ranked_words(self.code) for word in own]
        sample, zipf = words[:: len(words) // COMPOUNDS_SAMPLE + 1], self.usage.listed_zipf
        cuts = ((word, range(PART_LETTERS, len(word) - PART_LETTERS + 1)) for word in sample)
        return fmean(
            any(zipf(word[:at]) > PART_ZIPF < zipf(word[at:]) for at in own) for word, own in cuts
        )

    @cached_property
    def elsewhere(self) -> Lexicon:
        """The commonest words of the other languages that are written in Latin letters."""
        lists = by_language("common_words.txt.gz")
        return Lexicon("".join(lines for code, lines in lists.items() if code != self.code))


@cache
def _english() -> Frequencies:
    return Frequencies(ENGLISH)


_other = lru_cache(4)(Frequencies)


def frequencies(code: str) -> Frequencies:
    return _english() if code == ENGLISH else _other(code)
