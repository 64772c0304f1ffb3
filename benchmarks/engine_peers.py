"""RPD as a user could assemble it: nltk, symspellpy and WordNet, with every look-up cached.

Needs NLTK's `punkt_tab`, `wordnet` and `omw-1.4` data.
"""

import random
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import nltk
import numpy as np
from nltk.corpus import wordnet
from symspellpy import SymSpell, Verbosity

from rpdmw.models.classifier import Probabilities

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


def rpd(texts: Sequence[str], classify: Callable[[Sequence[str]], Probabilities]) -> list[int]:
    """The majority label of each text, with all variants in one call to `classify`."""
    rng = random.Random(0)
    variants = [rpd_variants(text, rng) for text in texts]
    votes = classify([variant for own in variants for variant in own]).argmax(1)
    by_text = np.split(votes, np.cumsum([len(own) for own in variants])[:-1])
    return [int(np.bincount(own).argmax()) for own in by_text]
