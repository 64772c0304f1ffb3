"""Which other readings of a text are worth a model call, and what each must show."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter

from rpdmw.defense.inquiry import Inquiry, brevity
from rpdmw.perturb.shortlist import Reading, Shortlist, is_short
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
    shortlist = Shortlist(inquiry.toolkit.readings, inquiry.samples, detector)
    with stage("perturb"):
        # Repair may have left a doubtful word as it was, and a detector must hear of that too.
        rows = (passage.row for passage in passages if is_short(passage.text))
        sent = {row: inquiry.sent[row] for row in rows if detector or inquiry.repairs[row]}
        found = shortlist.corrections(inquiry.toolkit.bold_repairer, list(sent.values()))
        corrections = dict(zip(sent, found, strict=True))
        least = partial(_least_lead, inquiry, detector=detector)
        readings = shortlist.of([(p.text, corrections.get(p.row, {}), least(p)) for p in passages])
        possible = (
            Challenge(passage.row, at, reading, _need(inquiry, passage, reading, detector))
            for at, passage in enumerate(passages)
            for reading in readings[at]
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
