"""What both halves of `shield` share: its settings, at work on one batch."""

import math
from dataclasses import dataclass

from rpdmw.defense.hearing import Hearing
from rpdmw.defense.toolkit import Toolkit
from rpdmw.models.classifier import Probabilities
from rpdmw.perturb.secret import make_secret
from rpdmw.stages import stage

PUBLIC_KEY = make_secret("shield")


@dataclass(frozen=True)
class Inquiry:
    toolkit: Toolkit
    sent: list[str]
    repairs: list[int]
    sure_margin: float
    samples: int
    suspicion: float
    noise: float

    @property
    def is_strong(self) -> bool:
        return self.sure_margin == math.inf

    @property
    def is_random(self) -> bool:
        """By default the readings are fixed, so that servers with different seeds agree."""
        return self.is_strong or not self.toolkit.perturber.is_default

    def hear_samples(
        self, hearing: Hearing, rows: list[int], texts: list[str], samples: range
    ) -> tuple[list[list[str]], Probabilities]:
        """Drawn readings of each text, and their scores by text, sample and label."""
        perturber = self.toolkit.perturber
        key = perturber.secret if self.is_random else PUBLIC_KEY
        with stage("perturb"):
            drawn = self.toolkit.readings.sample(texts, key, samples, self.suspicion)
            for at, sample in enumerate(() if perturber.is_default else samples):
                drawer = perturber.reseeded(perturber.secret + bytes([sample]))
                edited = drawer.perturb_by_word([own[at] for own in drawn], self.noise, 1)
                for own, [variant] in zip(drawn, edited, strict=True):
                    own[at] = variant
        owners = [row for row in rows for _ in samples]
        scored = hearing.hear(owners, [variant for own in drawn for variant in own])
        return drawn, scored.reshape(len(rows), len(samples), -1)


def brevity(text: str, enough: int) -> float:
    """Above 0 for a text of fewer words than `enough`, where one word is most of what was said."""
    return max(0, math.log(enough / (text.count(" ") + 1)))
