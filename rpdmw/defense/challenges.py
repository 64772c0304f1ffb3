"""Which other readings of a text are worth a model call, and what each must show."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import attrgetter

import numpy as np

from rpdmw.defense.hearing import Hearing
from rpdmw.defense.toolkit import Toolkit
from rpdmw.models.classifier import Probabilities
from rpdmw.perturb.readings import LONG_WORDS, Corrections, Reading
from rpdmw.perturb.secret import make_secret
from rpdmw.stages import stage

# In the model's log odds, a reading must lead by the written text's own lead, plus BAR, less
# ODDS_WEIGHT for each power of ten by which it is the likelier wording.
BAR, ODDS_WEIGHT = 5.5, 3.0
# In fewer words than this, one word is most of what was said.
FEW_WORDS, FEW_WORDS_WEIGHT = 10, 4.0
# A detector's low score is only an absence of evidence, so any flagged reading counts, and the
# odds alone must keep calls and false alarms rare. Less likely ones must raise the score more.
DETECTOR_LEAD, DETECTOR_RISE = 0.2, 1.5
PUBLIC_KEY = make_secret("shield")
USUAL_REACH = 4.0  # how far the default sure_margin lies past the default bar
LEAST_LEAD = -2.2


@dataclass(slots=True)
class Passage:
    """A repaired text, or a part of one."""

    row: int
    text: str
    lead: float  # in log odds, of the answer that a reading would overturn


@dataclass(slots=True)
class Challenge:
    """Another reading of a passage, and the lead that the model must give it."""

    row: int
    passage: int
    reading: Reading
    need: float


@dataclass(frozen=True)
class Challenger:
    """`Shield`'s settings, at work on one batch."""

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

    def challenges(self, passages: list[Passage], detector: bool = False) -> list[Challenge]:
        """At most `samples` for each row. The passages come in the order of their rows."""
        found = []
        with stage("perturb"):
            for row, own in groupby(enumerate(passages), lambda pair: pair[1].row):
                corrections = cache(partial(self._corrections, row, detector))
                challenges = [
                    Challenge(row, at, reading, need)
                    for at, passage in own
                    for reading, need in self._readings(passage, corrections, detector)
                ]
                found += sorted(challenges, key=attrgetter("need"))[: self.samples]
        return found

    def _readings(
        self, passage: Passage, corrections: Callable[[], Corrections], detector: bool
    ) -> Iterator[tuple[Reading, float]]:
        words = passage.text.count(" ") + 1
        bar = BAR - ODDS_WEIGHT * self.suspicion
        if detector:
            least = DETECTOR_LEAD + (bar - self.sure_margin + USUAL_REACH) / ODDS_WEIGHT
        else:
            bar += passage.lead + FEW_WORDS_WEIGHT * max(0, math.log(FEW_WORDS / words))
            least = (bar - self.sure_margin) / ODDS_WEIGHT
        least = max(least, LEAST_LEAD)
        known = corrections() if words <= LONG_WORDS else {}
        for reading in self.toolkit.readings.others(
            passage.text, known, least, self.samples, detector
        ):
            if detector:
                yield reading, max(0, DETECTOR_RISE - reading.lead) - passage.lead
            else:
                yield reading, bar - ODDS_WEIGHT * reading.lead

    def _corrections(self, row: int, detector: bool) -> Corrections:
        if not self.repairs[row]:
            return {}
        repairer = self.toolkit.bold_repairer
        return self.toolkit.readings.corrections(repairer, self.sent[row], detector)

    def sampled(
        self, hearing: Hearing, passages: list[Passage]
    ) -> tuple[list[Passage], Probabilities]:
        """The passages that get random readings, and the mean scores of those."""
        is_asked = self.is_strong or not self.toolkit.perturber.is_default
        passages = [p for p in passages if is_asked and abs(p.lead) < self.sure_margin]
        if not (passages and self.samples):
            return [], hearing.scores[:0]
        rows, texts = [p.row for p in passages], [p.text for p in passages]
        _, scored = self.hear_samples(hearing, rows, texts, range(self.samples))
        return passages, scored.mean(1, np.float64).astype(np.float32)

    def hear_samples(
        self, hearing: Hearing, rows: list[int], texts: list[str], samples: range
    ) -> tuple[list[list[str]], Probabilities]:
        """Random readings of each text, and their scores by text, sample and label."""
        perturber = self.toolkit.perturber
        # By default the readings are fixed, so that servers with different seeds agree.
        key = perturber.secret if self.is_strong or not perturber.is_default else PUBLIC_KEY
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
