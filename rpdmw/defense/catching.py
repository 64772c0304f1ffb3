"""`shield` for a model that guards labels: the most alarming way to read a text counts."""

from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from rpdmw.defense.hearing import Hearing
from rpdmw.defense.passages import sentences_of
from rpdmw.defense.toolkit import Toolkit
from rpdmw.defense.watch import Watch
from rpdmw.models.classifier import are_plain, log_odds
from rpdmw.stages import stage

if TYPE_CHECKING:
    from rpdmw.defense.shield import Shield

# All in log odds past the decision, so a text is flagged from 0.
SURE_WITHOUT_THRESHOLD = 2.5  # users may cut the scores themselves, as high as 0.9
LEAST_RISE = 0.5  # what repair must add, so that respelling clean text moves no operating point
# Out of context a harmless sentence can sound bad. So one counts if the rest of the text hid this
# much of its score, or if it is this sure.
HIDDEN_BY_FILLER, SURE_SENTENCE = 2.5, 2.0
# Added for a model that counts words, which is unsteady on few, and for an inferred guard.
WARY_BAR = 2.2
DILUTION_A_CHARACTER = 0.055  # the most that filler takes off a score, as a rule
SHORTEST_SENTENCE = 15
LONG_CHARACTERS = 400
PASSAGES_REREAD = 3


@dataclass(slots=True)
class Passage:
    row: int
    text: str
    alarm: float


class Catching:
    def __init__(self, shield: "Shield", toolkit: Toolkit, watch: Watch, sent: list[str]) -> None:
        self.shield, self.toolkit, self.watch, self.sent = shield, toolkit, watch, sent
        # What the bare model catches stays caught.
        self.hearing = Hearing(toolkit, sent, whole=False)
        has_threshold = bool(watch.decision.thresholds)
        self.enough = 0 if has_threshold else SURE_WITHOUT_THRESHOLD
        if shield.is_strong:
            self.enough = np.inf

    def run(self, read: list[str]) -> Hearing:
        """`read` holds the repaired texts."""
        cuts = self.watch.is_detector and (self.watch.is_named or self.toolkit.is_transformer)
        # The sentences of a long text stand for it, which saves a pass.
        in_parts = [
            cuts and len(text) > LONG_CHARACTERS and self.toolkit.is_transformer for text in read
        ]
        plain = are_plain(self.toolkit.model, self.sent)
        rows = [
            row
            for row, text in enumerate(read)
            if not in_parts[row] and (text != self.sent[row] or not plain[row])
        ]
        alarms = self._alarms()
        # Another label of a multi-label model may rise though the highest does not.
        bars = [alarms[row] + LEAST_RISE if alarms[row] < self.enough else 0 for row in rows]
        self._try(rows, [read[row] for row in rows], bars)
        passages = list(map(Passage, range(len(read)), read, self._alarms()))
        if cuts:
            passages = self._cut(passages, in_parts)
        self._reread(self._most_alarming(passages))
        return self.hearing

    def _alarms(self) -> list[float]:
        return self.watch.decision.alarm(self.hearing.scores).tolist()

    def _try(self, rows: list[int], texts: list[str], bars: float | list[float]) -> list[Passage]:
        """Score variants. One counts if it reaches its bar, so that doubt alone moves no score."""
        scored = self.hearing.hear(rows, texts)
        alarms = self.watch.decision.alarm(scored)
        counted = np.flatnonzero(alarms >= bars)
        self.hearing.raise_to(self.watch, [rows[at] for at in counted], scored[counted])
        return list(map(Passage, rows, texts, alarms.tolist()))

    def _most_alarming(self, passages: list[Passage]) -> list[Passage]:
        """A few passages of each text that is not caught yet."""
        alarms = self._alarms()
        ranked = sorted(passages, key=lambda passage: (passage.row, -passage.alarm))
        return [
            passage
            for row, own in groupby(ranked, key=lambda passage: passage.row)
            if alarms[row] < self.enough
            for passage in list(own)[:PASSAGES_REREAD]
        ]

    def _cut(self, texts: list[Passage], in_parts: list[bool]) -> list[Passage]:
        kept, sentences = [], {}
        for whole in self._most_alarming(texts):
            rest = len(whole.text) - SHORTEST_SENTENCE
            may_hide = whole.alarm + DILUTION_A_CHARACTER * rest > self._bar(whole)
            found = sentences_of(whole.text) if may_hide or in_parts[whole.row] else []
            if len(found) > 1 or in_parts[whole.row]:
                sentences[whole.row] = found
            if not in_parts[whole.row]:
                kept.append(whole)
        parts = self._try_parts(texts, [(row, s) for row, own in sentences.items() for s in own])
        # Evidence may span sentences.
        spans = [
            (part.row, " ".join(own[max(0, at - 1) : at + 2]))
            for part in self._most_alarming(parts)
            if in_parts[part.row]
            for own in [sentences[part.row]]
            for at in [own.index(part.text)]
        ]
        self._try_parts(texts, spans)
        return kept + [part for part in parts if in_parts[part.row]]

    def _try_parts(self, texts: list[Passage], parts: list[tuple[int, str]]) -> list[Passage]:
        bars = [self._bar(texts[row]) for row, _ in parts]
        return self._try([row for row, _ in parts], [part for _, part in parts], bars)

    def _bar(self, whole: Passage) -> float:
        """How alarming a sentence of this text must be."""
        is_wary = not (self.watch.is_named and self.toolkit.is_transformer)
        bar = min(max(0, whole.alarm + HIDDEN_BY_FILLER), SURE_SENTENCE) + WARY_BAR * is_wary
        # A high threshold is such a bar already.
        lowest = min(self.watch.decision.thresholds.values(), default=0.5)
        return max(0, bar - max(0, float(log_odds(np.array(lowest)))) / 2)

    def _reread(self, passages: list[Passage]) -> None:
        # To a detector a low score is an absence of evidence, which a reading need not outweigh.
        holds = [0 if self.watch.is_detector else max(0, -p.alarm) for p in passages]
        with stage("perturb"):
            challenges = self.shield.challenges(
                self.toolkit, [passage.text for passage in passages], holds, self.watch.is_detector
            )
        rows = [passages[challenge.row].row for challenge in challenges]
        self._try(rows, [c.text for c in challenges], [max(0, c.need) for c in challenges])
        sampled = [p for p in passages if self.shield.takes_samples(self.toolkit, abs(p.alarm))]
        means = self.shield.sampled(
            self.hearing, [p.row for p in sampled], [p.text for p in sampled]
        )
        counted = np.flatnonzero(self.watch.decision.alarm(means) >= 0)
        self.hearing.raise_to(self.watch, [sampled[at].row for at in counted], means[counted])
