"""What a `Defense` returns."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from rpdmw.defense.decision import Decision
from rpdmw.defense.toolkit import Verdict


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one text.

    Attributes:
        label: The label that the decision rule chose.
        score: That label's entry in `scores`.
        scores: Each label's probability.
        votes: How many of the scored variants gave each label.
        calls: The different variants that the model scored.
        agreement: The share of the votes that gave this answer.
        repairs: The changes that repair made.
        abstained: Whether the answer is too unsure to use.
        flagged: The guarded labels whose score reaches their threshold.
        hidden: The texts that were hidden in this one, decoded.
    """

    label: str
    score: float
    scores: dict[str, float]
    votes: dict[str, int]
    calls: int
    agreement: float
    repairs: int
    abstained: bool
    flagged: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Repair:
    start: int
    end: int
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Vote:
    """A variant that the model scored. It stands for `count` votes, and `changes` lead to it
    from the text as sent, or from the part of that between `start` and `end`."""

    text: str
    label: str
    score: float
    count: int
    flagged: list[str]
    changes: list[Repair]
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Reason:
    """A word as the model read it, and its place in the text as sent. Leaving it out lowers the
    label's log odds by `weight`."""

    word: str
    start: int
    end: int
    weight: float


@dataclass(frozen=True, slots=True)
class Explanation:
    prediction: Prediction
    repaired: str
    repairs: list[Repair]
    variants: list[Vote]
    words: list[Reason]


def predictions_of(
    verdicts: list[Verdict],
    decision: Decision,
    min_score: float | None,
    min_agreement: float | None,
) -> list[Prediction]:
    labels, rows = decision.labels, np.arange(len(verdicts))
    sizes = [len(verdict.votes) for verdict in verdicts]
    owners = rows.repeat(sizes)
    each = np.concatenate([verdict.probabilities for verdict in verdicts])
    weights = np.array([count for verdict in verdicts for count in verdict.votes])
    scores = np.array([verdict.final_scores() for verdict in verdicts], np.float64)

    choices, winners = decision.winners(each), decision.winners(scores)
    votes = np.zeros(scores.shape, np.int64)
    np.add.at(votes, (owners, choices), weights)
    if not decision.thresholds:  # a threshold is about scores, which a count of votes is not
        by_majority = [verdict.by_majority for verdict in verdicts]
        winners = np.where(by_majority, (votes + scores / 2).argmax(1), winners)
    flags = decision.flags(scores, winners)
    if decision.multi_label:  # the highest label of a harmless text means nothing
        agrees = decision.flags(each).any(1) == flags[owners].any(1)
    else:
        agrees = choices == winners[owners]
    agreements = np.bincount(owners, weights * agrees) / votes.sum(1)
    is_unsure = scores[rows, winners].astype(np.float32) < np.float32(min_score or 0)
    is_unsure |= agreements < (min_agreement or 0)

    columns = (array.tolist() for array in (winners, scores, votes, agreements, is_unsure, flags))
    return [
        Prediction(
            label=labels[winner],
            score=row[winner],
            scores=dict(zip(labels, row, strict=True)),
            votes=dict(zip(labels, counts, strict=True)),
            calls=len(verdict.votes),
            agreement=agreement,
            repairs=verdict.repairs,
            abstained=verdict.abstain or unsure,
            flagged=list(compress(labels, flagged)),
            hidden=list(verdict.hidden),
        )
        for verdict, winner, row, counts, agreement, unsure, flagged in zip(
            verdicts, *columns, strict=True
        )
    ]
