"""`shield`: repair a text, then try the other ways in which it may have been meant."""

import math
from dataclasses import dataclass

import numpy as np

from rpdmw.defense.catching import Catching
from rpdmw.defense.hearing import Hearing
from rpdmw.defense.passages import without_padding
from rpdmw.defense.toolkit import Toolkit, Verdict, with_repairs
from rpdmw.defense.weighing import weigh
from rpdmw.errors import Error
from rpdmw.limits import checked_count, checked_fraction
from rpdmw.models.classifier import Probabilities
from rpdmw.stages import stage

MOST_SAMPLES = 100
# A reading must lead by the written text's own lead, plus BAR, less ODDS_WEIGHT for each power of
# ten by which it is the likelier wording. All are log odds of the model.
BAR, ODDS_WEIGHT = 4.6, 3.0
# In fewer words than this, one word is most of what was said.
FEW_WORDS, FEW_WORDS_WEIGHT = 10, 4.0
DETECTOR_SYNONYM, DETECTOR_TYPO = -2.0, 0.0
DETECTOR_REACH = 3.0


@dataclass(slots=True)
class Challenge:
    """Another reading of a text, and the lead that the model must give it."""

    row: int
    text: str
    need: float
    replaced: tuple[str, ...]


@dataclass(frozen=True)
class Shield:
    """The repaired text decides, unless a likely other reading of it clearly says otherwise.

    Attributes:
        sure_margin: A reading that would need a greater lead, in log odds, is not tried.
            With infinity, every text also gets random readings.
        samples: The most readings to try, and the number of random ones.
        suspicion: Powers of ten taken off the odds of each word as written.
        noise: Where a `Defense` names perturbations or weights, a doubtful text gets random
            readings, and each of their words is edited with this chance.
    """

    sure_margin: float = 5.0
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
            read = list(map(without_padding, repaired))
        if toolkit.watch:
            hearing = Catching(self, toolkit, toolkit.watch, texts).run(read)
        else:
            hearing = weigh(self, toolkit, texts, read)
        return with_repairs(hearing.verdicts(), repaired, counts)

    @property
    def is_strong(self) -> bool:
        return self.sure_margin == math.inf

    def challenges(
        self, toolkit: Toolkit, texts: list[str], holds: list[float], detector: bool = False
    ) -> list[Challenge]:
        """The readings worth a model call, given the lead that each written text holds."""
        found = []
        for row, readings in enumerate(toolkit.readings.others(texts, self.samples)):
            words = texts[row].count(" ") + 1
            base = BAR + holds[row] - ODDS_WEIGHT * self.suspicion
            if not detector:
                base += FEW_WORDS_WEIGHT * max(0, math.log(FEW_WORDS / words))
            for reading in readings:
                lead = reading.lead
                reach = self.sure_margin
                if detector:
                    lead += DETECTOR_TYPO if reading.is_typo else DETECTOR_SYNONYM
                    reach += DETECTOR_REACH - 5
                if (need := base - ODDS_WEIGHT * lead) < reach:
                    found.append(Challenge(row, reading.text, need, reading.replaced))
        return found

    def takes_samples(self, toolkit: Toolkit, margin: float) -> bool:
        is_named = not toolkit.perturber.is_default
        return self.samples > 0 and (self.is_strong or (is_named and margin < self.sure_margin))

    def sampled(self, hearing: Hearing, rows: list[int], texts: list[str]) -> Probabilities:
        """The mean scores of each text's random readings."""
        if not rows:
            return hearing.scores[:0]
        perturber, samples = hearing.toolkit.perturber, range(self.samples)
        with stage("perturb"):
            drawn = hearing.toolkit.readings.sample(
                texts, perturber.secret, samples, self.suspicion
            )
            columns = [list(column) for column in zip(*drawn, strict=True)]
            for sample in () if perturber.is_default else samples:
                drawer = perturber.reseeded(perturber.secret + bytes([sample]))
                columns[sample] = [
                    v for [v] in drawer.perturb_by_word(columns[sample], self.noise, 1)
                ]
        scored = hearing.hear(rows * self.samples, [text for column in columns for text in column])
        by_sample = scored.reshape(self.samples, len(rows), -1)
        return by_sample.mean(0, np.float64).astype(np.float32)
