"""`shield`: repair a text, read it back through likely edits, and vote where doubt remains."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rpdmw.defense.toolkit import Toolkit, Verdict, with_repairs
from rpdmw.errors import Error
from rpdmw.limits import checked_count, checked_fraction
from rpdmw.stages import stage

MOST_SAMPLES = 100
SHORT_CHARACTERS = 400


@dataclass(frozen=True)
class Shield:
    """The likeliest reading casts the first vote, and the text as written the second.

    While the winner leads by less than `sure_margin` (in log odds), rounds of 2, 4, 8... sampled
    readings follow, up to `samples`. `suspicion` shifts them away from the words as written.
    Where a `Defense` names its own perturbations or weights, they edit each word of a sample with
    the chance `noise`.
    """

    sure_margin: float = 4.0
    samples: int = 6
    suspicion: float = 1.2
    noise: float = 0.1

    def __post_init__(self) -> None:
        checked_count("samples", self.samples, 0, MOST_SAMPLES)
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
        doubtful, drawn = self._hear_the_written(toolkit, texts, repaired, verdicts), 0
        while doubtful and drawn < self.samples:
            samples = range(drawn, min(2 * drawn + 2, self.samples))
            with stage("perturb"):
                variants = self._samples(toolkit, [repaired[row] for row in doubtful], samples)
            toolkit.add_votes([verdicts[row] for row in doubtful], variants)
            drawn = samples.stop
            # Several readings that agree need less of a lead than one.
            doubtful = [
                row
                for row in doubtful
                if margin(verdicts[row].mean_probabilities()) < self.sure_margin / 2
            ]
        return with_repairs(verdicts, repaired, counts)

    def _hear_the_written(
        self, toolkit: Toolkit, texts: list[str], repaired: list[str], verdicts: list[Verdict]
    ) -> list[int]:
        """Add the votes of the texts as written, and return the rows still in doubt.

        A reading can be wrong, and one wrong word can turn a short text. A text that reads
        better as written, or in another language, gets no samples to outvote it.
        """
        margins = [margin(verdict.probabilities[0]) for verdict in verdicts]
        with stage("repair"):
            foreign = [toolkit.readings.is_foreign(text) for text in texts]
            rows = [
                row
                for row, text in enumerate(texts)
                if len(text) <= SHORT_CHARACTERS or foreign[row] or margins[row] < self.sure_margin
            ]
            # Bold repair is safe only in English, and where it knows the model's own words.
            wary = [
                row for row in rows if foreign[row] or not toolkit.repairer.language.model_words
            ]
            plain = dict(zip(wary, toolkit.repairer.repair([texts[r] for r in wary]), strict=True))
        written = [[plain.get(row, repaired[row])] for row in rows]
        toolkit.add_votes([verdicts[row] for row in rows], written)
        doubtful = []
        for row in rows:
            verdict = verdicts[row]
            written_is_surer = margin(verdict.probabilities[-1]) > max(
                margins[row], self.sure_margin
            )
            is_sure = margin(verdict.mean_probabilities()) >= self.sure_margin
            if not (is_sure or written_is_surer or foreign[row]):
                doubtful.append(row)
        return doubtful

    def _samples(self, toolkit: Toolkit, texts: list[str], samples: range) -> list[list[str]]:
        perturber = toolkit.perturber
        drawn = toolkit.readings.sample(texts, perturber.secret, samples, self.suspicion)
        if perturber.is_default:
            return drawn
        columns = [
            perturber.reseeded(perturber.secret + bytes([sample])).perturb_by_word(
                column, self.noise, 1
            )
            for sample, column in zip(samples, zip(*drawn, strict=True), strict=True)
        ]
        return [[variant for [variant] in row] for row in zip(*columns, strict=True)]


def margin(probabilities: NDArray[np.floating]) -> float:
    """How far the best label leads the next, in log odds."""
    second, first = np.sort(probabilities)[-2:].tolist()
    return math.log(first / max(second, 1e-12))
