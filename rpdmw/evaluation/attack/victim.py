"""One text under attack: its candidate edits, its budget and what came back so far."""

import math
from functools import partial
from random import Random

import numpy as np

from rpdmw.defense import Prediction
from rpdmw.defense.decision import Decision
from rpdmw.evaluation.attack.candidates import Candidates
from rpdmw.evaluation.attack.kinds import Target
from rpdmw.evaluation.attack.report import Example
from rpdmw.evaluation.attack.search import Edits, Search, blind, guided
from rpdmw.evaluation.attack.settings import Settings
from rpdmw.evaluation.labels import is_guarded
from rpdmw.hooks import Registered, call_plugin, plugin_error

LEAST_PROBABILITY = 1e-12


def margin_of(decision: Decision, prediction: Prediction, label: str) -> float:
    """How far the answer is from going wrong, as log odds, which a saturated model still moves."""
    if decision.guard:
        return float(decision.alarm(np.array([list(prediction.scores.values())]))[0])
    rival = max(score for other, score in prediction.scores.items() if other != label)
    return math.log(
        max(prediction.scores[label], LEAST_PROBABILITY) / max(rival, LEAST_PROBABILITY)
    )


class Victim:
    def __init__(self, text: str, label: str, settings: Settings) -> None:
        self.text, self.label, self.settings = text, label, settings
        # Nobody gains by getting a harmless text flagged.
        self.is_target = not settings.decision.guard or is_guarded(settings.decision, label)
        self.random = Random(settings.secret + text.encode("utf-8", "surrogatepass"))
        self.candidates = Candidates(text)
        self.margins: dict[str, float] = {}
        self.best: tuple[bool, float, Edits, str] = (True, math.inf, {}, label)
        self.trials: list[tuple[str, Edits]] = [(text, {})]
        self.search = self._search()

    @property
    def questions(self) -> dict[str, Edits]:
        """The texts to ask about next, within the budget. Empty once the attack is over."""
        left = self.settings.queries + 1 - len(self.margins)
        fresh = {text: edits for text, edits in self.trials if text not in self.margins}
        return dict(list(fresh.items())[:left])

    def learn(self, answers: list[tuple[str, float]]) -> None:
        """Take the predicted label and the margin for each question, and choose the next ones."""
        first = not self.margins
        for (text, edits), (label, margin) in zip(self.questions.items(), answers, strict=True):
            self.margins[text] = margin
            if (self._is_right(label), margin) < self.best[:2]:
                self.best = (self._is_right(label), margin, edits, label)
        if not (self.best[0] and self.is_target) or len(self.margins) > self.settings.queries:
            self.trials = []
            return
        while not self.questions:
            try:
                known = [self.margins[text] for text, _ in self.trials]
                trials = next(self.search) if first else self.search.send(known)
            except StopIteration:
                self.trials = []
                return
            self.trials, first = [(self.candidates.edited(e), e) for e in trials], False

    def _is_right(self, answer: str) -> bool:
        """Any guarded label still catches a guarded text."""
        decision = self.settings.decision
        if decision.guard and (self.is_target or decision.multi_label):
            return is_guarded(decision, answer) == self.is_target
        return answer == self.label

    def example(self) -> Example:
        right, _, edits, predicted = self.best
        changed = sum(max(1, len(text.split()) - 1) for text in edits.values())
        return Example(
            original=self.text,
            label=self.label,
            text=self.candidates.edited(edits),
            predicted_label=predicted,
            outcome="resisted" if right else "fooled" if edits else "wrong",
            queries=len(self.margins) - 1,
            words_changed=changed / max(self.candidates.words, 1),
            attacked=self.is_target and (right or bool(edits)),
        )

    def _search(self) -> Search:
        settings = self.settings
        kinds = [partial(_checked, kind) for kind in settings.kinds]
        self.candidates = Candidates.of(self.text, kinds, self.random, settings.language)
        if not (options := self.candidates.options):
            return
        most_edits = max(settings.least_edits, int(settings.edit_share * self.candidates.words))
        if settings.scores:
            yield from guided(options, most_edits, settings.queries, self.margins[self.text])
        yield from blind(options, most_edits, settings.queries, self.random)


def _checked(kind: Registered, targets: list[Target]) -> list[list[str]]:
    lists = call_plugin(kind, kind.value, list(targets))
    if not (
        isinstance(lists, list)
        and len(lists) == len(targets)
        and all(isinstance(o, list) and all(isinstance(t, str) for t in o) for o in lists)
    ):
        raise plugin_error(kind, "must return a list of strings for each target.")
    return lists
