"""Keeps people's names and identifiers out of what is saved."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from rpdmw.perturb.language import Language
from rpdmw.training.corpus import Example

# One patient's few reports share a label, which must not pass for signal.
LEAST_TEXTS, LEAST_CLASS_SHARE = 10, 0.4
MOST_CHANCE = 1e-3
TERM_PURITY, TERM_CHANCE = 0.85, 0.05  # either will do for jargon
ENGLISH_SHARE = 0.6  # of the words written in lower case

ADDRESS = re.compile(r"[@_]|://|www\.")
LETTERS = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")
IDENTIFIER = re.compile(r"\d(?:\D*\d){4}")
SHORT_CODE = re.compile(r"\d\d?[a-z]{0,2}|[a-z]{1,2}\d[a-z]?|\W|[^\0-\u303f]")  # 5mm, pt3a, 好


def safe_to_keep(
    words: Sequence[str],
    counts: NDArray[np.int64],
    totals: NDArray[np.int64],
    sizes: NDArray[np.int64],
    examples: Sequence[Example],
) -> NDArray[np.bool_]:
    """Ordinary words, and those of the others that carry signal.

    `counts[word, label]` of `sizes[label]` texts hold each word, and `totals[word]` in all.
    """
    ordinary, terms = _lower_case_words(examples)
    chance = bdtrc(counts - 1, counts.sum(1)[:, None], sizes / sizes.sum()).min(1) * len(sizes)
    telling = (chance < MOST_CHANCE) & (
        (totals >= LEAST_TEXTS) | (counts > LEAST_CLASS_SHARE * sizes).any(1)
    )
    leans = (counts.max(1) >= TERM_PURITY * totals) | (chance < TERM_CHANCE)
    return np.array(
        [
            word in ordinary
            or bool(SHORT_CODE.fullmatch(word))
            or (leans[at] and word in terms)
            or (telling[at] and not IDENTIFIER.search(word))
            for at, word in enumerate(words)
        ],
        bool,
    )


def _lower_case_words(examples: Sequence[Example]) -> tuple[set[str], set[str]]:
    """The ordinary words of the language, and the jargon that its lack of a capital sets apart."""
    texts = [text for example in examples for text in (example.text, *example.variants)]
    if 2 * sum(map(str.isupper, texts)) > len(texts):
        texts = [text.lower() for text in texts]
    written = Counter[str]()
    for chunk, count in Counter(chunk for text in texts for chunk in text.split()).items():
        for word in () if ADDRESS.search(chunk) else LETTERS.findall(chunk):
            if word == word.lower():
                written[word] += count
    lexicon = Language().lexicon
    english = {word for word in written if word in lexicon}
    if sum(written[word] for word in english) <= ENGLISH_SHARE * written.total():
        return set(written), set()
    has_capitals = 2 * sum(map(str.islower, texts)) < len(texts)
    return english, written.keys() - english if has_capitals else set()
