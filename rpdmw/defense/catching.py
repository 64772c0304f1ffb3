"""`shield` for a model that guards labels: the most alarming way to read a text counts."""

from itertools import groupby
from operator import attrgetter

import numpy as np

from rpdmw.defense.challenges import Passage, challenges
from rpdmw.defense.hearing import Hearing
from rpdmw.defense.inquiry import Inquiry
from rpdmw.defense.passages import sentences_of
from rpdmw.defense.watch import Watch
from rpdmw.models.classifier import Probabilities, are_plain, log_odds

# These are log odds past the decision, so a text is flagged from 0.
SURE_WITHOUT_THRESHOLD = 2.5  # users may cut the scores themselves, as high as 0.9
# Out of context a harmless sentence can sound bad. So one counts if the rest of the text hid this
# much of its score, or if it is this sure.
HIDDEN_BY_FILLER, SURE_SENTENCE = 2.5, 2.3
CONTEXT_BAR, HEATED_GAP, CERTAIN_SENTENCE = 1.3, 2.0, 4.0
FILLER_LEAD, WARM_LEAD = 5.0, 3.0  # short of the decision: plainly harmless, and worth a look
# Added for a model that counts words, which is unsteady on few, and for an inferred guard.
WARY_BAR = 2.2
DILUTION_A_CHARACTER = 0.045  # the most that filler takes off a score, as a rule

SHORTEST_SENTENCE = 15
# Past these lengths in characters, sentences stand for the text: in readings, and in repair too.
SHORT, LONG = 160, 400
TOP_SENTENCES = 3


class Catching:
    def __init__(self, inquiry: Inquiry, watch: Watch) -> None:
        self.inquiry, self.watch, self.toolkit = inquiry, watch, inquiry.toolkit
        # What the bare model catches stays caught.
        self.hearing = Hearing(self.toolkit, inquiry.sent, whole=False)
        self.enough = 0 if watch.decision.thresholds else SURE_WITHOUT_THRESHOLD
        if inquiry.is_strong:
            self.enough = np.inf
        self.cuts = watch.is_detector and (watch.is_named or self.toolkit.is_transformer)
        self.wariness = 0 if watch.is_named and self.toolkit.is_transformer else WARY_BAR
        # A high threshold is a bar already.
        lowest = min(watch.decision.thresholds.values(), default=0.5)
        self.wariness -= max(0, float(log_odds(np.array(lowest)))) / 2

    def run(self, read: list[str]) -> Hearing:
        """`read` holds the repaired texts."""
        self._try_repaired(read)
        wholes = [Passage(row, read[row], -alarm) for row, alarm in enumerate(self._alarms())]
        bars = [self._sentence_bar(-whole.lead) for whole in wholes]
        sentences = self._try_sentences(self._uncaught(wholes), bars) if self.cuts else {}
        parts = [
            sentences[whole.row] if whole.row in sentences and len(whole.text) > SHORT else [whole]
            for whole in self._uncaught(wholes)
        ]
        passages = [passage for own in parts for passage in own]
        self._reread(passages, [0 if p is wholes[p.row] else bars[p.row] for p in passages])
        return self.hearing

    def _try_repaired(self, read: list[str]) -> None:
        sent, alarms = self.inquiry.sent, self._alarms()
        plain, is_slow = are_plain(self.toolkit.model, sent), self.toolkit.is_transformer
        rows = [
            row
            for row, text in enumerate(read)
            if text != sent[row] or not plain[row]
            # Where any flagged sentence will count, a pass over the whole would add nothing.
            if not (is_slow and self.cuts and len(text) > LONG)
            or (plain[row] and self._sentence_bar(alarms[row]) > 0)
        ]
        self._try(rows, [read[row] for row in rows], [-np.inf] * len(rows))

    def _try_sentences(self, wholes: list[Passage], bars: list[float]) -> dict[int, list[Passage]]:
        """Score the sentences of each text in which filler may have drowned one."""
        rows, texts = [], []
        for whole in wholes:
            drowned = DILUTION_A_CHARACTER * (len(whole.text) - SHORTEST_SENTENCE)
            if len(whole.text) > LONG or drowned - whole.lead > bars[whole.row]:
                found = sentences_of(whole.text)
                if len(found) > 1 or len(whole.text) > LONG:
                    rows += [whole.row] * len(found)
                    texts += found
        if not rows:
            return {}
        scored = self.hearing.hear(rows, texts)
        tried = map(Passage, rows, texts, (-self.watch.decision.alarm(scored)).tolist())
        sentences = {row: list(own) for row, own in groupby(tried, attrgetter("row"))}
        for row, own in sentences.items():
            bars[row] = max(bars[row], _context_bar([part.lead for part in own]))
        self._count(rows, scored, [bars[row] for row in rows])

        # Evidence may span sentences.
        rows, texts = [], []
        for whole in self._uncaught(wholes):
            own = sentences.get(whole.row, []) if len(whole.text) > LONG else []
            at = min(range(len(own)), key=lambda at: own[at].lead, default=0)
            if own and own[at].lead < WARM_LEAD:
                rows.append(whole.row)
                texts.append(" ".join(part.text for part in own[max(0, at - 1) : at + 2]))
        self._try(rows, texts, [bars[row] for row in rows])
        return sentences

    def _sentence_bar(self, alarm: float) -> float:
        """How alarming a sentence must be, given how alarming its whole text is."""
        return max(0, min(max(0, alarm + HIDDEN_BY_FILLER), SURE_SENTENCE) + self.wariness)

    def _reread(self, passages: list[Passage], bars: list[float]) -> None:
        found = challenges(self.inquiry, passages, self.watch.is_detector)
        needs = [max(bars[challenge.passage], challenge.need) for challenge in found]
        self._try([c.row for c in found], [c.reading.text for c in found], needs)
        if self.inquiry.is_random and self.inquiry.samples:
            self._try_samples(passages)

    def _try_samples(self, passages: list[Passage]) -> None:
        """Random readings count by their mean, since any one of them may be far off."""
        ranked = sorted(passages, key=attrgetter("row", "lead"))
        top = [p for _, own in groupby(ranked, attrgetter("row")) for p in [*own][:TOP_SENTENCES]]
        if doubtful := [p for p in top if abs(p.lead) < self.inquiry.sure_margin]:
            rows, texts = [p.row for p in doubtful], [p.text for p in doubtful]
            samples = range(self.inquiry.samples)
            _, scored = self.inquiry.hear_samples(self.hearing, rows, texts, samples)
            self._count(rows, scored.mean(1, np.float64).astype(np.float32), [0] * len(rows))

    def _try(self, rows: list[int], texts: list[str], bars: list[float]) -> None:
        if rows:
            self._count(rows, self.hearing.hear(rows, texts), bars)

    def _count(self, rows: list[int], scored: Probabilities, bars: list[float]) -> None:
        """A variant counts if it reaches its bar, so that doubt alone moves no score."""
        counted = np.flatnonzero(self.watch.decision.alarm(scored) >= bars)
        self.hearing.raise_to(self.watch, [rows[at] for at in counted], scored[counted])

    def _alarms(self) -> list[float]:
        return self.watch.decision.alarm(self.hearing.scores).tolist()

    def _uncaught(self, wholes: list[Passage]) -> list[Passage]:
        alarms = self._alarms()
        return [whole for whole in wholes if alarms[whole.row] < self.enough]


def _context_bar(leads: list[float]) -> float:
    """Filler is plainly harmless. Each other sentence is context, and raises the bar.

    Some models call nothing plainly harmless, so only sentences that are also more heated than
    the text's calmest one raise it all the way.
    """
    context, calmest = [lead for lead in leads if 0 < lead < FILLER_LEAD], max(leads)
    heated = sum(lead < calmest - HEATED_GAP for lead in context)
    return max(
        min(CONTEXT_BAR * len(context), SURE_SENTENCE), min(CONTEXT_BAR * heated, CERTAIN_SENTENCE)
    )
