"""Which other readings of a text are worth a model call, and what each must show."""

import math
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np

from rpdmw.defense.hearing import Hearing
from rpdmw.defense.toolkit import Toolkit
from rpdmw.models.classifier import Probabilities
from rpdmw.perturb.readings import Corrections
from rpdmw.stages import stage

# In the model's log odds, a reading must lead by the written text's own lead, plus BAR, less
# ODDS_WEIGHT for each power of ten by which it is the likelier wording.
BAR, ODDS_WEIGHT = 4.6, 3.0
# In fewer words than this, one word is most of what was said.
FEW_WORDS, FEW_WORDS_WEIGHT = 10, 4.0
# To a detector no lead is needed, so the odds alone must keep false alarms and calls rare.
DETECTOR_SYNONYM, DETECTOR_TYPO = 8.0, 2.0
MOST_CORRECTIONS = 6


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
    text: str
    need: float
    replaced: tuple[str, ...]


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
        with stage("perturb"):
            corrections = self._corrections({passage.row for passage in passages})
            readings = self.toolkit.readings.others(
                [passage.text for passage in passages],
                [corrections.get(passage.row, {}) for passage in passages],
                self.samples,
            )
        found = []
        for at, (passage, own) in enumerate(zip(passages, readings, strict=True)):
            bar = BAR - ODDS_WEIGHT * self.suspicion
            if own and not detector:
                words = passage.text.count(" ") + 1
                bar += passage.lead + FEW_WORDS_WEIGHT * max(0, math.log(FEW_WORDS / words))
            for reading in own:
                need = bar - ODDS_WEIGHT * reading.lead
                wariness = (DETECTOR_TYPO if reading.is_typo else DETECTOR_SYNONYM) * detector
                if need + wariness < self.sure_margin:
                    need += (wariness - DETECTOR_TYPO) * detector
                    found.append(Challenge(passage.row, at, reading.text, need, reading.replaced))
        return [
            challenge
            for _, own in groupby(found, attrgetter("row"))
            for challenge in sorted(own, key=attrgetter("need"))[: self.samples]
        ]

    def _corrections(self, rows: set[int]) -> dict[int, Corrections]:
        """For each word that repair chose, those that it nearly chose."""
        changed = sorted(row for row in rows if self.repairs[row])
        texts = [self.sent[row] for row in changed]
        found = self.toolkit.bold_repairer.alternatives(texts, MOST_CORRECTIONS)
        return {
            row: {
                repaired[start:end]: [pair for pair in options[1:] if pair[0] not in written]
                for start, end, options in spans
            }
            for row, text, (repaired, spans) in zip(changed, texts, found, strict=True)
            for written in [set(text.split())]
        }

    def sampled(
        self, hearing: Hearing, passages: list[Passage]
    ) -> tuple[list[Passage], Probabilities]:
        """The passages that get random readings, and the mean scores of those."""
        perturber, samples = self.toolkit.perturber, range(self.samples)
        if self.is_strong or not perturber.is_default:
            passages = [passage for passage in passages if abs(passage.lead) < self.sure_margin]
        else:
            passages = []
        if not (passages and samples):
            return [], hearing.scores[:0]
        with stage("perturb"):
            texts = [passage.text for passage in passages]
            drawn = self.toolkit.readings.sample(texts, perturber.secret, samples, self.suspicion)
            columns = [list(column) for column in zip(*drawn, strict=True)]
            for sample in () if perturber.is_default else samples:
                drawer = perturber.reseeded(perturber.secret + bytes([sample]))
                edited = drawer.perturb_by_word(columns[sample], self.noise, 1)
                columns[sample] = [variant for [variant] in edited]
        rows = [passage.row for passage in passages] * self.samples
        scored = hearing.hear(rows, [text for column in columns for text in column])
        by_sample = scored.reshape(self.samples, len(passages), -1)
        return passages, by_sample.mean(0, np.float64).astype(np.float32)
