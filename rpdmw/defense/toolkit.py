"""What a defence method works with, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.text import Texts
from rpdmw._fast.wordmap import number_distinct
from rpdmw.defense.decision import Decision
from rpdmw.defense.watch import Watch, watch_of
from rpdmw.models.classifier import Classifier, Probabilities, windower_of
from rpdmw.perturb import Perturber, Repairer
from rpdmw.perturb.readings import Readings
from rpdmw.stages import stage


@dataclass(slots=True)
class Verdict:
    """The variants of one text that the model scored."""

    variants: Sequence[str]
    probabilities: Probabilities  # a row a variant
    votes: Sequence[int]  # how many votes each variant stands for
    by_majority: bool = False  # otherwise the highest mean probability wins
    repaired: str | None = None
    repairs: int = 0
    abstain: bool = False
    scores: NDArray[np.floating] | None = None  # if the method chooses them; else the mean
    hidden: Sequence[str] = ()

    def final_scores(self) -> NDArray[np.floating]:
        if self.scores is not None:
            return self.scores
        return self.probabilities[0] if len(self.votes) == 1 else self.mean_probabilities()

    def mean_probabilities(self) -> NDArray[np.float64]:
        weighted = np.asarray(self.probabilities, np.float64).T * self.votes
        return weighted.sum(1) / sum(self.votes)


def with_repairs(verdicts: list[Verdict], repaired: list[str], counts: list[int]) -> list[Verdict]:
    for verdict, text, count in zip(verdicts, repaired, counts, strict=True):
        verdict.repaired, verdict.repairs = text, count
    return verdicts


@dataclass(frozen=True)
class Toolkit:
    model: Classifier
    decision: Decision
    perturber: Perturber
    repairer: Repairer
    bold_repairer: Repairer
    readings: Readings

    @cached_property
    def watch(self) -> Watch | None:
        """Found on first use, since it may take a model call."""
        return watch_of(self.model, self.decision)

    @property
    def is_transformer(self) -> bool:
        return windower_of(self.model) is not None

    def score(self, texts: Sequence[str], whole: bool = True) -> Probabilities:
        """The model's probabilities. Equal texts go through it once."""
        batch = texts if isinstance(texts, Texts) else Texts(texts)
        numbers = number_distinct(batch)
        distinct = batch.take({number: row for row, number in enumerate(numbers)}.values())
        with stage("classify"):
            return self.model.probabilities(distinct, whole=whole)[numbers]

    def vote(self, variants: Sequence[Sequence[str]], by_majority: bool = False) -> list[Verdict]:
        """A verdict for each text's variants, from one model call. Equal ones are scored once."""
        nothing = np.empty((0, len(self.model.labels)), np.float32)
        verdicts = [Verdict([], nothing, [], by_majority) for _ in variants]
        self.add_votes(verdicts, variants)
        return verdicts

    def add_votes(self, verdicts: list[Verdict], variants: Sequence[Sequence[str]]) -> None:
        """Let more variants vote in each verdict, scoring only those that it has not seen."""
        fresh: list[str] = []
        for verdict, more in zip(verdicts, variants, strict=True):
            tally = dict(zip(verdict.variants, verdict.votes, strict=True))
            for variant in more:
                tally[variant] = tally.get(variant, 0) + 1
            verdict.variants, verdict.votes = list(tally), list(tally.values())
            fresh += verdict.variants[len(verdict.probabilities) :]
        if fresh:
            scored = self.score(fresh)
            for verdict in verdicts:
                count = len(verdict.votes) - len(verdict.probabilities)
                verdict.probabilities = np.concatenate([verdict.probabilities, scored[:count]])
                scored = scored[count:]
