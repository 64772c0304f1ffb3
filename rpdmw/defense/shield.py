"""`shield`: repair a text, read it back through likely edits, and vote where doubt remains."""

import math
from dataclasses import dataclass

import numpy as np

from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.errors import Error
from rpdmw.limits import checked_count, checked_fraction
from rpdmw.stages import stage

MOST_VOTES = 100


@dataclass(frozen=True)
class Shield:
    """The likeliest reading casts the first vote. While the winner leads by less than `sure_margin`
    (in log odds), rounds of sampled readings follow, of 2, 4, 8... votes, up to `most_votes`.

    Where a `Defense` names its own perturbations, they edit each word of a sample with the chance
    `noise`. The default three are left out, as they add nothing to the readings.
    """

    sure_margin: float = 4.0
    most_votes: int = 7
    suspicion: float = 1.2
    noise: float = 0.1

    def __post_init__(self) -> None:
        checked_count("most_votes", self.most_votes, 1, MOST_VOTES)
        checked_fraction("noise", self.noise)
        for name, most in (("sure_margin", math.inf), ("suspicion", 9)):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 <= value <= most:
                raise Error(f"{name} must be a number from 0 to {most}, not {value!r}.")

    def __call__(self, toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
        with stage("repair"):
            repaired, counts = toolkit.bold_repairer.repair_and_count(texts)
        with stage("perturb"):
            readings = toolkit.readings.likeliest(repaired)
        verdicts = toolkit.vote([[reading] for reading in readings])
        doubtful, cast = list(range(len(texts))), 1
        while cast < self.most_votes:
            doubtful = [row for row in doubtful if not self._is_sure(verdicts[row], cast)]
            if not doubtful:
                break
            samples = range(cast - 1, min(2 * cast, self.most_votes - 1))
            with stage("perturb"):
                variants = self._samples(toolkit, [repaired[row] for row in doubtful], samples)
            toolkit.add_votes([verdicts[row] for row in doubtful], variants)
            cast += len(samples)
        for verdict, text, count in zip(verdicts, repaired, counts, strict=True):
            verdict.repaired, verdict.repairs = text, count
        return verdicts

    def _samples(self, toolkit: Toolkit, texts: list[str], samples: range) -> list[list[str]]:
        perturber = toolkit.perturber
        drawn = toolkit.readings.sample(texts, perturber.secret, samples, self.suspicion)
        if perturber.is_default:
            return drawn
        perturber.perturb([])  # compiled before it is copied, so that the copies share its tables
        columns = [
            perturber.reseeded(perturber.secret + bytes([sample])).perturb_by_word(
                column, self.noise, 1
            )
            for sample, column in zip(samples, zip(*drawn, strict=True), strict=True)
        ]
        return [[variant for [variant] in row] for row in zip(*columns, strict=True)]

    def _is_sure(self, verdict: Verdict, cast: int) -> bool:
        second, first = np.sort(verdict.mean_probabilities())[-2:].tolist()
        # Each further round needs less of a lead, as it has seen more readings.
        return first * math.exp(-self.sure_margin / (1 if cast == 1 else 2)) > second
