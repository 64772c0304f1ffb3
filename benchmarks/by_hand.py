"""RPD as a careful user would assemble it: nltk, a cached symspellpy, and one model call."""

import random
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from nltk.corpus import wordnet
from nltk.tokenize import PunktSentenceTokenizer
from symspellpy import SymSpell, Verbosity

from rpdmw.models.classifier import Probabilities

EDITS = 5
REPLICATES = 7

_wordnet_lock = threading.Lock()  # nltk's reader shares one file position among threads
_punkt = PunktSentenceTokenizer()


@cache
def _speller() -> SymSpell:
    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    return speller


@cache
def _spelt(word: str) -> str:
    return _speller().lookup(word, Verbosity.TOP, include_unknown=True)[0].term


@cache
def _synonyms(word: str) -> list[str]:
    with _wordnet_lock:
        names = {name for synset in wordnet.synsets(word) for name in synset.lemma_names()}
    return sorted(name.replace("_", " ") for name in names - {word}) or [word]


def _replicate(sentence: str) -> str:
    words = sentence.split()
    for _ in range(EDITS):
        position, edit = random.randrange(len(words)), random.randrange(3)
        if edit == 0:
            words[position] = _spelt(words[position].lower())
        elif edit == 1:
            words[position] = random.choice(_synonyms(words[position].lower()))
        elif len(words) > 1:
            del words[position]
    return " ".join(words)


def variants(text: str) -> list[str]:
    return [_replicate(sentence) for sentence in _punkt.tokenize(text) for _ in range(REPLICATES)]


def rpd(classify: Callable[[Sequence[str]], Probabilities], texts: Sequence[str]) -> list[int]:
    """The column that most of each text's variants vote for."""
    groups = [variants(text) for text in texts]
    votes = classify([variant for group in groups for variant in group]).argmax(axis=1)
    ends = np.cumsum([len(group) for group in groups])
    return [int(np.bincount(own).argmax()) for own in np.split(votes, ends[:-1])]
