"""Which other readings of a text are worth a model call, and what each must show."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from rpdmw.defense.inquiry import Inquiry, brevity
from rpdmw.perturb.readings import LONG_WORDS, Corrections, Reading
from rpdmw.stages import stage

# In the model's log odds, a reading must lead by the written text's own lead, plus BAR, less
# ODDS_WEIGHT for each power of ten by which it is the likelier wording.
BAR, ODDS_WEIGHT = 5.5, 3.0
BRIEF_WORDS, BRIEF_BAR = 10, 4.0
# A detector's low score is only an absence of evidence, so any flagged reading counts, and the
# odds alone must keep calls and false alarms rare. Less likely ones must raise the score more.
DETECTOR_LEAD, DETECTOR_RISE = 0.2, 1.5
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


def challenges(inquiry: Inquiry, passages: list[Passage], detector: bool) -> list[Challenge]:
    """At most `samples` for each row. The passages come in the order of their rows."""
    found, readings, repairer = [], inquiry.toolkit.readings, inquiry.toolkit.bold_repairer
    with stage("perturb"):
        for row, group in groupby(enumerate(passages), lambda pair: pair[1].row):
            own = list(group)
            corrections: Corrections = {}
            if inquiry.repairs[row] and any(p.text.count(" ") < LONG_WORDS for _, p in own):
                corrections = readings.corrections(repairer, inquiry.sent[row], detector)
            possible = [
                Challenge(row, at, reading, need)
                for at, passage in own
                for reading, need in _readings(inquiry, passage, corrections, detector)
            ]
            found += sorted(possible, key=attrgetter("need"))[: inquiry.samples]
    return found


def _readings(
    inquiry: Inquiry, passage: Passage, corrections: Corrections, detector: bool
) -> Iterator[tuple[Reading, float]]:
    bar = BAR - ODDS_WEIGHT * inquiry.suspicion
    if detector:
        least = DETECTOR_LEAD + (bar - inquiry.sure_margin + USUAL_REACH) / ODDS_WEIGHT
    else:
        bar += passage.lead + BRIEF_BAR * brevity(passage.text, BRIEF_WORDS)
        least = (bar - inquiry.sure_margin) / ODDS_WEIGHT
    for reading in inquiry.toolkit.readings.others(
        passage.text, corrections, max(least, LEAST_LEAD), inquiry.samples, detector
    ):
        if detector:
            yield reading, max(0, DETECTOR_RISE - reading.lead) - passage.lead
        else:
            yield reading, bar - ODDS_WEIGHT * reading.lead
