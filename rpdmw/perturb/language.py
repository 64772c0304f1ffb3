"""The words that perturbations and repairs draw on: a language's, the user's and the model's."""

import copy
import math
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, lru_cache

from rpdmw._fast.decoder import Trie
from rpdmw._fast.edits import WordSwap
from rpdmw._fast.lexicon import Lexicon, Role, WordPairs
from rpdmw._fast.spelling import Speller
from rpdmw.perturb.frequencies import (
    ENGLISH,
    STANDARD_ZIPF,
    Frequencies,
    checked_language,
    frequencies,
    group,
    ranked_words,
)
from rpdmw.perturb.shipped import shipped, symspell_file
from rpdmw.perturb.slurs import slurs
from rpdmw.perturb.word_files import Dictionary, Synonyms, read_dictionary, read_synonyms
from rpdmw.perturb.word_tables import table_lines

PAIRS_TOTAL = 2.26e13  # symspellpy's listed pairs, scaled up for those it leaves out
FREQUENCY_TOTAL = 5.4e11  # the sum of the counts in symspellpy's dictionary
# A model's words may be offered as corrections, but after common English ones.
MODEL_WORD_ZIPF = 2.0
# A training set overstates how common the words that it happens to hold are.
SMALL_SAMPLE = 0.5
TYPO_ZIPF = 1.5  # the words of a frequency list that are rarer than this are mostly slips
BUILT = ("speller", "synonyms", "pairs", "added_words")


def frequency_list() -> str:
    return symspell_file("frequency_dictionary_en_82_765.txt")


def word_pairs() -> str:
    return symspell_file("frequency_bigramdictionary_en_243_342.txt")


def english_words() -> str:
    """A word a line, the common ones followed by their counts."""
    return f"{frequency_list()}\n{shipped('rare_words.txt.gz')}"


def _speller(code: str, added: dict[str, float]) -> Speller:
    if code == ENGLISH:
        lines = english_words()
    else:  # rarer words are known, but not offered as corrections
        ranked = ((zipf, words) for zipf, words in ranked_words(code) if zipf > TYPO_ZIPF)
        lines = "".join(group(zipf * (zipf >= STANDARD_ZIPF), 0, words) for zipf, words in ranked)
    return Speller(Lexicon(lines, FREQUENCY_TOTAL, added), slurs(code))


@lru_cache(4)
def _shared_speller(code: str) -> Speller:
    return _speller(code, {})


def _pairs(lexicon: Lexicon) -> WordPairs:
    return WordPairs(lexicon, word_pairs(), PAIRS_TOTAL)


@cache
def _english_pairs() -> WordPairs:
    return _pairs(_shared_speller(ENGLISH).lexicon)


@cache
def _english_synonyms() -> WordSwap:
    return WordSwap(shipped("synonyms.tsv.gz"))


class Language:
    """A dictionary adds to the language's words; synonyms take the place of WordNet's."""

    def __init__(
        self,
        dictionary: Dictionary | None = None,
        synonyms: Synonyms | None = None,
        *,
        language: str | None = None,
    ) -> None:
        self.code = checked_language(language)
        self.user_words = {} if dictionary is None else read_dictionary(dictionary)
        self.model_words = dict[str, float]()
        self._synonym_lines = (
            None
            if synonyms is None
            else table_lines(read_synonyms(synonyms), lower_keys=True, never=slurs(self.code))
        )

    @property
    def has_own_synonyms(self) -> bool:
        return self._synonym_lines is not None

    def with_user_words(self, words: Mapping[str, float]) -> "Language":
        """This language itself, with its built tables, if it has those words already."""
        if words.items() <= self.user_words.items():
            return self
        other = copy.copy(self)
        other.user_words = self.user_words | dict(words)
        return other

    def with_model_words(self, words: Iterable[str]) -> "Language":
        """`words` may map each word to its share of the model's training words."""
        other = copy.copy(self)  # through __getstate__, so without the built tables
        shares = words if isinstance(words, Mapping) else dict.fromkeys(words, 0)
        # Sorted, since the order of words settles ties between corrections.
        other.model_words = {
            word.lower(): max(MODEL_WORD_ZIPF, math.log10(shares[word] or 1e-9) + 9 - SMALL_SAMPLE)
            for word in sorted(shares)
        }
        return other

    @cached_property
    def speller(self) -> Speller:
        added = self.model_words | self.user_words
        return _speller(self.code, added) if added else _shared_speller(self.code)

    @property
    def lexicon(self) -> Lexicon:
        return self.speller.lexicon

    @cached_property
    def synonyms(self) -> WordSwap:
        if self._synonym_lines is None and self.code == ENGLISH:
            return _english_synonyms()
        return WordSwap(self._synonym_lines or "")

    @cached_property
    def pairs(self) -> WordPairs:
        """Only English has counts of word pairs."""
        if self.code != ENGLISH:
            return WordPairs(Lexicon(""), "", 1)
        return _pairs(self.lexicon) if self.model_words or self.user_words else _english_pairs()

    @property
    def frequencies(self) -> Frequencies:
        return frequencies(self.code)

    @cached_property
    def added_words(self) -> Trie:
        """The model's and the user's words, for the decoder."""
        known = self.frequencies
        lines = [
            group(zipf, Role.STANDARD | role, [known.fold(word)])
            for role, words in ((Role.MODELLED, self.model_words), (Role.GIVEN, self.user_words))
            for word, zipf in words.items()
            if word.isprintable() and " " not in word
        ]
        return Trie(Lexicon("".join(lines)), known.glyphs, known.usage)

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in vars(self).items() if k not in BUILT}


def as_language(
    language: str | Language | None, dictionary: Dictionary | None, synonyms: Synonyms | None = None
) -> Language:
    """A defence passes one `Language` to all its parts, so that they share its tables."""
    if isinstance(language, Language):
        return language
    return Language(dictionary, synonyms, language=language)
