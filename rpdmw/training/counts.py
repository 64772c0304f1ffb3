"""The words and phrases that are common enough to leave the text they came from."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.vocabulary import Vocabulary, all_words
from rpdmw.training.corpus import Example
from rpdmw.training.linear import word_counts
from rpdmw.training.names import safe_to_keep

# A word in fewer texts may be a name or a record number.
MIN_TEXTS = 3
MAX_WORDS = 50_000


def common_words(
    examples: Sequence[Example], labels: Sequence[str]
) -> tuple[list[str], NDArray[np.int64]]:
    """`common_phrases` of one word, without the names and identifiers."""
    words, counts = common_phrases(examples, labels)
    kept = safe_to_keep(words, counts, examples, labels)
    return list(compress(words, kept)), counts[kept]


def label_counts(
    words: Vocabulary, examples: Sequence[Example], labels: Sequence[str]
) -> NDArray[np.int64]:
    """How many texts of each label hold each word, themselves or in a variant."""
    distinct = {example.source: example for example in examples}.values()
    held = word_counts(words, ["\n".join([e.text, *e.variants]) for e in distinct]).sign()
    return (held.T @ np.array([[e.label == label for label in labels] for e in distinct]))[1:]


def common_phrases(
    examples: Sequence[Example], labels: Sequence[str], length: int = 1
) -> tuple[list[str], NDArray[np.int64]]:
    """The commonest runs of `length` words, and how many texts of each label hold each.

    A text, its copies and its variants count as one.
    """
    owners = [example for example in examples for _ in range(1 + len(example.variants))]
    words, ids, offsets = all_words([t for e in examples for t in (e.text, *e.variants)])
    label_of = {example.source: labels.index(example.label) for example in examples}
    numbers = {source: number for number, source in enumerate(label_of)}
    sources = np.repeat([numbers[owner.source] for owner in owners], np.diff(offsets))

    starts = np.arange(max(len(ids) - length + 1, 0))
    starts = starts[sources[starts] == sources[starts + length - 1]]
    runs, first = np.zeros(len(starts), np.int64), starts
    for place in range(length):
        keys = runs * (len(words) + 1) + ids[starts + place]
        _, first, runs = np.unique(keys, return_index=True, return_inverse=True)
    run, source = np.divmod(np.unique(runs * len(numbers) + sources[starts]), len(numbers))

    totals = np.bincount(run, minlength=len(first))
    kept = np.argsort(-totals, kind="stable")[: min((totals >= MIN_TEXTS).sum(), MAX_WORDS)]
    rank = np.full(len(totals), len(kept))
    rank[kept] = np.arange(len(kept))
    counts = np.zeros((len(kept) + 1, len(labels)), np.int64)
    np.add.at(counts, (rank[run], np.array(list(label_of.values()))[source]), 1)
    found = ids[starts[first[kept], None] + np.arange(length)].tolist()
    return [" ".join(words[number - 1] for number in row) for row in found], counts[:-1]
