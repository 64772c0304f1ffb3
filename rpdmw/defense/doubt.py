"""The vote of a doubtful text's readings, and when it may overturn the written text."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rpdmw.defense.hearing import Hearing
from rpdmw.defense.inquiry import Inquiry, brevity
from rpdmw.defense.toolkit import Toolkit
from rpdmw.defense.watch import BLANK_TEXTS
from rpdmw.models.classifier import Probabilities, logs
from rpdmw.stages import stage

# These are log odds of the model.
SURE_ALONE = 1.75  # taken off `sure_margin`, to give the lead that needs no vote
CLEAR_MARGIN = 0.3  # by which a vote must win; twice that in a long text
BRIEF_WORDS, BRIEF_MARGIN = 8, 1.5
LEAST_EVIDENCE = 1.0  # what a reading must add to the text with its changed words left out
WORD_COUNTER_SCALE = 2  # such a model leads by less than a transformer does

SUSPECT_LEAD = 0.7  # powers of ten by which a reading leads a word, to open a sure text's vote
WRITTEN_VOTE = 0.5  # an attacker chose the written text, and not its readings
SHORT_CHARACTERS = 400


@dataclass
class _Vote:
    """The written text, then its readings."""

    row: int
    written: str
    texts: list[str]
    scores: list[Probabilities]

    def add(self, texts: Iterable[str], scores: Iterable[Probabilities]) -> None:
        self.texts += texts
        self.scores.extend(scores)

    def mean(self) -> Probabilities:
        return np.average(self.scores, 0, [WRITTEN_VOTE] + [1] * (len(self.scores) - 1))

    def margin(self, toolkit: Toolkit) -> float:
        return float(toolkit.decision.margins(self.mean()[None])[0])

    def overturns(self, toolkit: Toolkit, scale: float) -> bool:
        if self.mean().argmax() == self.scores[0].argmax():
            return False
        bar = CLEAR_MARGIN + BRIEF_MARGIN * brevity(self.written, BRIEF_WORDS)
        bar += CLEAR_MARGIN * (len(self.written) > SHORT_CHARACTERS)
        return scale * self.margin(toolkit) > bar


def vote_on(inquiry: Inquiry, hearing: Hearing, rows: list[int], written: list[str]) -> None:
    """Let readings vote on the doubtful texts. No single one decides, or it could be planted."""
    toolkit, readings = hearing.toolkit, hearing.toolkit.readings
    scale = WORD_COUNTER_SCALE if _counts_words(toolkit) else 1
    margins = scale * toolkit.decision.margins(hearing.scores[rows])
    with stage("perturb"):
        is_open = margins < inquiry.sure_margin - SURE_ALONE
        short = [at for at in np.flatnonzero(~is_open) if len(written[at]) <= SHORT_CHARACTERS]
        is_open[short] = readings.are_suspect([written[at] for at in short], SUSPECT_LEAD)
        votes = [
            _Vote(rows[at], written[at], [written[at]], [hearing.scores[rows[at]].copy()])
            for at in np.flatnonzero(is_open)
            if not readings.is_foreign(written[at])
        ]
        likeliest = readings.likeliest([vote.written for vote in votes])
    for vote, text, scores in zip(
        votes, likeliest, hearing.hear([vote.row for vote in votes], likeliest), strict=True
    ):
        vote.add([text], [scores])

    doubtful, drawn, sure = votes, 0, inquiry.sure_margin - SURE_ALONE
    while drawn < inquiry.samples:
        doubtful = [vote for vote in doubtful if scale * vote.margin(toolkit) < sure]
        if not doubtful:
            break
        samples = range(drawn, min(2 * drawn + 2, inquiry.samples))
        asked = [vote.row for vote in doubtful], [vote.written for vote in doubtful]
        for vote, texts, scored in zip(
            doubtful, *inquiry.hear_samples(hearing, *asked, samples), strict=True
        ):
            vote.add(texts, scored)
        drawn, sure = samples.stop, sure / 2  # several readings that agree need less of a lead
    _overturn(hearing, [vote for vote in votes if vote.overturns(toolkit, scale)], scale)


def _overturn(hearing: Hearing, votes: list[_Vote], scale: float) -> None:
    """The model may read anything into a word that it does not know. But one that it knows is
    evidence, and losing that proves nothing: a reading must add some."""
    if not votes:
        return
    toolkit = hearing.toolkit
    known = toolkit.repairer.language.model_words
    means = np.array([vote.mean() for vote in votes])
    new, old = means.argmax(1), np.array([vote.scores[0].argmax() for vote in votes])
    best = [
        int(np.argmax([s[label] for s in v.scores])) for v, label in zip(votes, new, strict=True)
    ]
    texts = [vote.texts[at] for vote, at in zip(votes, best, strict=True)]
    checked = [
        at
        for at, (vote, text) in enumerate(zip(votes, texts, strict=True))
        if not toolkit.is_transformer or _words(vote.written) - _words(text) <= known.keys()
    ]
    blanks = [common_words(votes[at].written, texts[at]) for at in checked]
    without = hearing.hear([votes[at].row for at in checked], blanks)
    leads = _leads(np.array([v.scores[at] for v, at in zip(votes, best, strict=True)]), new, old)
    added = np.full(len(votes), np.inf)
    added[checked] = scale * (leads[checked] - _leads(without, new[checked], old[checked]))
    for at in np.flatnonzero(added > LEAST_EVIDENCE):
        hearing.scores[votes[at].row] = means[at]


def _counts_words(toolkit: Toolkit) -> bool:
    return bool(toolkit.repairer.language.model_words) and not toolkit.is_transformer


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def common_words(first: str, second: str) -> str:
    """`second` with the words left out that it changed."""
    left, kept = Counter(first.split()), []
    for word in second.split():
        left[word] -= 1
        if left[word] >= 0:
            kept.append(word)
    return " ".join(kept) or BLANK_TEXTS[0]


def _leads(
    scores: Probabilities, labels: NDArray[np.intp], rivals: NDArray[np.intp]
) -> NDArray[np.float64]:
    rows = np.arange(len(scores))
    return logs(scores[rows, labels]) - logs(scores[rows, rivals])
