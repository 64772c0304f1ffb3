"""Scoring predictions against the true labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rpdmw.errors import Error
from rpdmw.evaluation.labels import FLAGGED, NOT_FLAGGED, is_guarded, match_labels

if TYPE_CHECKING:
    from rpdmw.defense.decision import Decision

Z_95 = 1.959963984540054


def wilson_interval(successes: float, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    if not trials:
        return 0.0, 1.0
    square = Z_95**2
    centre = successes + square / 2
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + square / 4)
    low, high = (centre - spread) / (trials + square), (centre + spread) / (trials + square)
    return max(low, 0.0), min(high, 1.0)


@dataclass(frozen=True)
class Metrics:
    """`confusion[true, predicted]` counts rows, both in the order of `labels`.

    Abstentions are counted apart, and no figure but `coverage` includes them.
    """

    labels: tuple[str, ...]
    confusion: NDArray[np.int64]
    abstained: int = 0
    facets: dict[str, "Metrics"] = field(default_factory=dict)  # a multi-label model's own labels

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / max(self.rows, 1)

    @property
    def coverage(self) -> float:
        return self.rows / (self.rows + self.abstained)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(int(self.confusion.trace()), self.rows)

    @property
    def micro_f1(self) -> float:
        """With one label a row, each error is one false positive and one false negative."""
        return self.accuracy

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are true or predicted at least once."""
        mentions = self.confusion.sum(axis=0) + self.confusion.sum(axis=1)
        seen = mentions > 0
        return (
            float(np.mean(2 * self.confusion.diagonal()[seen] / mentions[seen]))
            if self.rows
            else 0.0
        )

    def classes(self) -> dict[str, dict[str, Any]]:
        """Each label's figures. One with nothing to divide by is None."""
        hits, actual = self.confusion.diagonal().tolist(), self.confusion.sum(1).tolist()
        rows = zip(self.labels, hits, actual, self.confusion.sum(0).tolist(), strict=True)
        own = {
            label: {
                "rows": true,
                "precision": _share(right, said),
                "recall": _share(right, true),
                "recall_interval": list(wilson_interval(right, true)),
                "false_positive_rate": _share(said - right, self.rows - true),
            }
            for label, right, true, said in rows
        }
        return own | {label: facet.classes()[FLAGGED] for label, facet in self.facets.items()}

    def summary(self) -> dict[str, object]:
        return {
            "rows": self.rows + self.abstained,
            "coverage": self.coverage,
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.interval),
            "micro_f1": self.micro_f1,
            "macro_f1": self.macro_f1,
            "classes": self.classes(),
        }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def measure(
    truth: Iterable[object],
    predicted: Iterable[str | None],  # None for an abstention
    labels: Sequence[str],
    counts: Iterable[int] = (),  # of rows, where a pair stands for several
) -> Metrics:
    """Score a model's `predicted` labels against `truth`, which `label_matcher` reads."""
    position = {label: index for index, label in enumerate(labels)}
    confusion = np.zeros((len(labels), len(labels)), dtype=np.int64)
    abstained, repeats = 0, chain(counts, repeat(1))
    for true, guess in zip(match_labels(truth, labels), predicted, strict=True):
        if guess is None:
            abstained += next(repeats)
        else:
            confusion[position[true], position[guess]] += next(repeats)
    if not confusion.any() and not abstained:
        raise Error("There are no rows to score.")
    return Metrics(tuple(labels), confusion, abstained)


def measure_answers(decision: "Decision", counts: Mapping[tuple[str, str | None], int]) -> Metrics:
    """Score a defence, given how many rows had each pair of a true label and an `answer_of`.

    A multi-label model is right when it flags a row, by any label, that has a guarded one. Each
    guarded label that the rows name also gets figures of its own.
    """
    if not decision.multi_label:
        truth, answers = [pair[0] for pair in counts], [pair[1] for pair in counts]
        return measure(truth, answers, decision.labels, counts.values())

    def of(guard: tuple[str, ...]) -> Metrics:
        rule, sides = replace(decision, guard=guard), (NOT_FLAGGED, FLAGGED)
        truth = [sides[is_guarded(rule, true)] for true, _ in counts]
        answers = [answer and sides[is_guarded(rule, answer)] for _, answer in counts]
        return measure(truth, answers, sides, counts.values())

    named = {name for true, _ in counts for name in true.split("|")}
    facets = {label: of((label,)) for label in decision.guard if label in named}
    return replace(of(decision.guard), facets=facets)
