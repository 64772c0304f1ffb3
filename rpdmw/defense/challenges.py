"""Which other readings of a text are worth a model call, and what each must show."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from rpdmw.defense.inquiry import Inquiry, brevity
from rpdmw.perturb.readings import Reading, is_short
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
    readings, repairer = inquiry.toolkit.readings, inquiry.toolkit.bold_repairer
    with stage("perturb"):
        # Repair may have left a doubtful word as it was, and a detector must hear of that too.
        rows = [
            *{
                p.row: None
                for p in passages
                if (detector or inquiry.repairs[p.row]) and is_short(p.text)
            }
        ]
        found = readings.corrections(repairer, [inquiry.sent[row] for row in rows], detector)
        corrections = dict(zip(rows, found, strict=True))
        questions = [
            (
                passage.text,
                corrections.get(passage.row, {}),
                _least_lead(inquiry, passage, detector),
            )
            for passage in passages
        ]
        possible = (
            Challenge(
                passages[at].row, at, reading, _need(inquiry, passages[at], reading, detector)
            )
            for at, own in enumerate(readings.others(questions, inquiry.samples, detector))
            for reading in own
        )
        return [
            challenge
            for _, own in groupby(possible, attrgetter("row"))
            for challenge in sorted(own, key=attrgetter("need"))[: inquiry.samples]
        ]


def _bar(inquiry: Inquiry, passage: Passage, detector: bool) -> float:
    bar = BAR - ODDS_WEIGHT * inquiry.suspicion
    return bar if detector else bar + passage.lead + BRIEF_BAR * brevity(passage.text, BRIEF_WORDS)


def _least_lead(inquiry: Inquiry, passage: Passage, detector: bool) -> float:
    least = (_bar(inquiry, passage, detector) - inquiry.sure_margin) / ODDS_WEIGHT
    return max(LEAST_LEAD, least + detector * (DETECTOR_LEAD + USUAL_REACH / ODDS_WEIGHT))


def _need(inquiry: Inquiry, passage: Passage, reading: Reading, detector: bool) -> float:
    if detector:
        return max(0, DETECTOR_RISE - reading.lead) - passage.lead
    return _bar(inquiry, passage, detector) - ODDS_WEIGHT * reading.lead
