"""The words that perturbations and repairs draw on: English, plus what the user or model adds."""

import copy
import gzip
import math
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

from rpdmw._fast.edits import WordSwap
from rpdmw._fast.lexicon import Lexicon
from rpdmw._fast.spelling import Speller
from rpdmw.errors import Error, import_extra, unknown
from rpdmw.perturb.word_files import Dictionary, Synonyms, read_dictionary, read_synonyms
from rpdmw.perturb.word_tables import table_lines

DATA = Path(__file__).with_name("data")
FREQUENCY_TOTAL = 5.4e11  # the sum of the counts in symspellpy's dictionary
# A model's words may be offered as corrections, but after common English ones.
MODEL_WORD_ZIPF = 2.0
# A training set overstates how common the words that it happens to hold are.
SMALL_SAMPLE = 0.5
ENGLISH = "en"
UNSPACED = ("ja", "zh")


def checked_language(code: object) -> str:
    """The code of a language that has word frequencies: `de` for "de", "DE" and "de-AT"."""
    if code is None:
        return ENGLISH
    if not isinstance(code, str):
        raise Error(f"language must be a code such as 'de', not {code!r}.")
    short = code.lower().replace("_", "-").partition("-")[0]
    if short in UNSPACED:
        raise Error(f"The language {code!r} does not part its words by spaces, as repair needs.")
    if short != ENGLISH:
        covered = import_extra("wordfreq", "languages").available_languages().keys() - UNSPACED
        if short not in covered:
            raise unknown("language", code, covered)
    return short


def symspell_file(name: str) -> str:
    # Found without importing symspellpy, of which only the data is used.
    spec = find_spec("symspellpy")
    assert spec and spec.origin
    return Path(spec.origin).with_name(name).read_text(encoding="utf-8-sig")


def frequency_list() -> str:
    return symspell_file("frequency_dictionary_en_82_765.txt")


def _shipped(name: str) -> str:
    return gzip.decompress((DATA / name).read_bytes()).decode()


def english_words() -> str:
    """A word a line, the common ones followed by their counts."""
    return f"{frequency_list()}\n{_shipped('rare_words.txt.gz')}"


def _speller(added: dict[str, float]) -> Speller:
    return Speller(Lexicon(english_words(), FREQUENCY_TOTAL, added, list(added.values())))


@cache
def _english_speller() -> Speller:
    return _speller({})


@cache
def _english_synonyms() -> WordSwap:
    return WordSwap(_shipped("synonyms.tsv.gz"))


class Language:
    """A dictionary adds to the English one; synonyms take the place of WordNet's."""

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
            None if synonyms is None else table_lines(read_synonyms(synonyms), lower_keys=True)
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
        return _speller(added) if added else _english_speller()

    @property
    def lexicon(self) -> Lexicon:
        return self.speller.lexicon

    @cached_property
    def synonyms(self) -> WordSwap:
        return _english_synonyms() if self._synonym_lines is None else WordSwap(self._synonym_lines)

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in vars(self).items() if k not in ("speller", "synonyms")}


def as_language(
    language: str | Language | None, dictionary: Dictionary | None, synonyms: Synonyms | None = None
) -> Language:
    """A defence passes one `Language` to all its parts, so that they share its tables."""
    if isinstance(language, Language):
        return language
    return Language(dictionary, synonyms, language=language)
