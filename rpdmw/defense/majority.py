"""Finds the majority among variants of sentences while scoring few of them.

Variants of one sentence mostly agree, the more so the less of it was edited. Each sentence's
uncounted votes are modelled as a Pólya urn that holds its counted ones. Counting stops once the
lead is out of reach, or is expected to hold by `SAFE_DEVIATIONS` standard deviations. Until then
the next variants come from the sentences with the most doubt for their length.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.text import Texts
from rpdmw._fast.wordmap import number_distinct
from rpdmw.defense.toolkit import Toolkit, Verdict

SAFE_DEVIATIONS = 2.4
BYTES_A_WORD = 5.5
# The urn starts with this many votes, split evenly, plus more for the share of words edited.
BASE_DOUBT = 0.1
DOUBT_WHEN_ALL_EDITED = 1.5
# A round takes every sentence that is at least this useful, relative to its text's best.
ROUND_BREADTH = 0.4

Indices = NDArray[np.intp]


@dataclass
class Ballots:
    variants: Texts
    sentence_of: Indices
    sentences: Texts
    sentences_a_text: list[int]
    edits: int


def count_majority(toolkit: Toolkit, ballots: Ballots, early_stop: bool) -> list[Verdict]:
    # The forecast is about a count of votes. A threshold is about the mean score, which needs all.
    by_majority = not toolkit.decision.thresholds
    classes, sentence_of = len(toolkit.model.labels), ballots.sentence_of
    texts, sentences = len(ballots.sentences_a_text), len(ballots.sentences)
    text_of_sentence = np.arange(texts).repeat(ballots.sentences_a_text)
    # Equal variants of one text share a number, and numbers rise with the text.
    _, first, number_of, copies = np.unique(
        text_of_sentence[sentence_of] * len(sentence_of) + number_distinct(ballots.variants),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    probabilities = np.zeros((len(first), classes), np.float32)
    scored = np.zeros(len(first), bool)
    forecast = _Forecast(ballots, text_of_sentence)
    wanted = np.ones(sentences, bool)
    while wanted.any():
        waiting = np.flatnonzero(wanted[sentence_of] & ~scored[number_of])
        if early_stop and by_majority:
            waiting = waiting[np.unique(sentence_of[waiting], return_index=True)[1]]
        numbers = np.unique(number_of[waiting])
        probabilities[numbers] = toolkit.score(ballots.variants.take(first[numbers].tolist()))
        scored[numbers] = True
        cells = (sentence_of * classes + probabilities.argmax(1)[number_of])[scored[number_of]]
        votes = np.bincount(cells, minlength=sentences * classes).reshape(sentences, classes)
        wanted = forecast.worth_scoring(votes)

    numbers = np.flatnonzero(scored)
    bounds = np.searchsorted(text_of_sentence[sentence_of[first[numbers]]], np.arange(texts + 1))
    return [
        Verdict(
            ballots.variants.take(first[own].tolist()),
            probabilities[own],
            copies[own].tolist(),
            by_majority,
        )
        for own in (numbers[start:end] for start, end in pairwise(bounds))
    ]


class _Forecast:
    def __init__(self, ballots: Ballots, text_of_sentence: Indices) -> None:
        self.text_of = text_of_sentence
        self.starts = np.cumsum([0, *ballots.sentences_a_text[:-1]])
        self.cast = np.bincount(ballots.sentence_of, minlength=len(text_of_sentence))[:, None]
        words = 1 + np.array(ballots.sentences.sizes())[:, None] / BYTES_A_WORD
        self.cost = words[:, 0] + 2
        self.doubt = BASE_DOUBT + DOUBT_WHEN_ALL_EDITED * np.minimum(1, ballots.edits / words)

    def worth_scoring(self, votes: Indices) -> NDArray[np.bool_]:
        """Which sentences to score again, given each one's counted votes for each label."""
        counted = votes.sum(1, keepdims=True)
        left, urn = self.cast - counted, counted + self.doubt
        totals = self._by_text(votes)
        leader = totals.argmax(1)[:, None]
        own = np.take_along_axis(votes, leader[self.text_of], 1)
        # For each rival label: the mean and variance of what the uncounted votes add to the lead.
        drift = (own - votes) / urn
        variance = ((own + votes + self.doubt) / urn - drift**2) * left * (left + urn) / (urn + 1)
        lead = np.take_along_axis(totals, leader, 1) - totals
        expected = lead + self._by_text(left * drift)
        settled = (lead > self._by_text(left)) | (
            (lead > 0) & (expected >= SAFE_DEVIATIONS * np.sqrt(self._by_text(variance)))
        )
        np.put_along_axis(settled, leader, True, 1)
        use = np.where(settled[self.text_of], 0, variance).max(1) / self.cost
        return (use > 0) & (
            use >= ROUND_BREADTH * np.maximum.reduceat(use, self.starts)[self.text_of]
        )

    def _by_text(self, values: NDArray[np.number]) -> NDArray[np.float64]:
        return np.add.reduceat(values, self.starts)
