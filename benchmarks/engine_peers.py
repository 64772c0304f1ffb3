"""RPD as a user could assemble it: nltk, symspellpy and WordNet, with every look-up cached.

Needs NLTK's `punkt_tab`, `wordnet` and `omw-1.4` data.
"""

import random
import threading
from functools import cache
from importlib.resources import files

import nltk
from nltk.corpus import wordnet
from symspellpy import SymSpell, Verbosity

WORDNET_LOCK = threading.Lock()  # nltk's reader shares one file position among threads


@cache
def symspell() -> SymSpell:
    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    return speller


def corrected(word: str) -> str:
    return symspell().lookup(word, Verbosity.TOP, include_unknown=True)[0].term


cached_correction = cache(corrected)


@cache
def synonyms(word: str) -> list[str]:
    with WORDNET_LOCK:
        return [name for synset in wordnet.synsets(word) for name in synset.lemma_names()] or [word]


def rpd_variants(text: str, rng: random.Random, k: int = 5, replicates: int = 7) -> list[str]:
    variants = []
    for sentence in nltk.sent_tokenize(text):
        original = sentence.split()
        for _ in range(replicates):
            words = original.copy()
            for _ in range(k):
                at, edit = int(rng.random() * len(words)), rng.random()
                if edit < 1 / 3:
                    words[at] = cached_correction(words[at])
                elif edit < 2 / 3:
                    words[at] = rng.choice(synonyms(words[at]))
                elif len(words) > 1:
                    del words[at]
            variants.append(" ".join(words))
    return variants
