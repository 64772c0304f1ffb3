"""The words and phrases that are common enough to leave the text they came from."""

from collections.abc import Hashable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rpdmw._fast.vocabulary import Vocabulary, all_words
from rpdmw.training.corpus import Example, members
from rpdmw.training.names import safe_to_keep

# A word in fewer texts may be a name or a record number.
MIN_TEXTS = 3
MAX_WORDS = 50_000

Counts = NDArray[np.int64]


def common_words(examples: Sequence[Example], labels: Sequence[str]) -> tuple[list[str], Counts]:
    """`common_phrases` of one word, without the names and identifiers."""
    words, counts, totals = common_phrases(examples, labels)
    kept = safe_to_keep(words, counts, totals, class_sizes(examples, labels), examples)
    return list(compress(words, kept)), counts[kept]


def common_phrases(
    examples: Sequence[Example], labels: Sequence[str], length: int = 1
) -> tuple[list[str], Counts, Counts]:
    """The commonest runs of `length` words, with the sources that hold each: by label, and all."""
    words, ids, offsets = all_words([example.with_variants() for example in examples])
    rows = np.arange(len(examples)).repeat(np.diff(offsets))
    starts = np.flatnonzero(rows[: len(rows) - length + 1] == rows[length - 1 :])
    runs, first = np.zeros(len(starts), np.int64), starts
    for place in range(length):
        keys = runs * (len(words) + 1) + ids[starts + place]
        _, first, runs = np.unique(keys, return_index=True, return_inverse=True)
    held = csr_array((np.ones_like(runs), (rows[starts], runs)), (len(examples), len(first)))
    totals = _merged(held, [example.source for example in examples]).sum(0)
    kept = np.argsort(-totals, kind="stable")[: min((totals >= MIN_TEXTS).sum(), MAX_WORDS)]
    found = ids[starts[first[kept], None] + np.arange(length)].tolist()
    phrases = [" ".join(words[number - 1] for number in row) for row in found]
    return phrases, _by_label(held[:, kept], examples, labels), totals[kept]


def word_counts(words: Vocabulary, texts: Sequence[str]) -> csr_array:
    """A row a text. Column 0, for unknown words, is empty."""
    ids, offsets = words.encode(texts)
    counts = csr_array((np.sign(ids), ids, offsets), (len(texts), len(words.words) + 1))
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def label_counts(words: Vocabulary, examples: Sequence[Example], labels: Sequence[str]) -> Counts:
    """How many sources of each label hold each word."""
    held = word_counts(words, [example.with_variants() for example in examples])
    return _by_label(held, examples, labels)[1:]


def class_sizes(examples: Sequence[Example], labels: Sequence[str]) -> Counts:
    return _by_label(csr_array(np.ones((len(examples), 1), int)), examples, labels)[0]


def _by_label(held: csr_array, examples: Sequence[Example], labels: Sequence[str]) -> Counts:
    keys = [(example.source, example.label) for example in examples]
    return _merged(held, keys).T @ members([label for _, label in dict.fromkeys(keys)], labels)


def _merged(held: csr_array, keys: Sequence[Hashable]) -> csr_array:
    """For each distinct key, a 1 in the columns that any of its rows holds."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    places = [numbers[key] for key in keys], np.arange(len(keys))
    return (csr_array((np.ones(len(keys), int), places)) @ held).sign()
