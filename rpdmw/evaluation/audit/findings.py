"""What each method answered in an audit, and the figures that follow from it."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpdmw.defense import Defense, Prediction
from rpdmw.defense.decision import Decision
from rpdmw.evaluation.attack import Example
from rpdmw.evaluation.labels import answer_of, class_of, is_guarded
from rpdmw.evaluation.metrics import measure_answers, wilson_interval

Mask = NDArray[np.bool_]
LISTED_ROWS = 100


@dataclass
class Row:
    number: int
    text: str
    label: str  # where there is none, the bare model's answer


@dataclass
class Disguise:
    row: Row
    family: str
    text: str


@dataclass
class Trial:
    """One method's answers, in the order of the findings' rows."""

    defense: Defense
    clean: list[Prediction] = field(default_factory=list)
    disguised: list[str] = field(default_factory=list)  # answers
    attacks: list[Example] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def answers(self) -> list[str]:
        return [answer_of(self.defense.decision, prediction) for prediction in self.clean]

    def classes(self) -> NDArray[np.str_]:
        return np.array([class_of(self.defense.decision, answer) for answer in self.answers()])

    def answered(self) -> Mask:
        return np.array([not prediction.abstained for prediction in self.clean])

    def resisted(self) -> Mask:
        return np.array([example.outcome == "resisted" for example in self.attacks], bool)


@dataclass
class Findings:
    trials: dict[str, Trial]
    rows: list[Row] = field(default_factory=list)  # those that the clean figures are about
    targets: list[Row] = field(default_factory=list)  # of them, what an attacker would send
    disguises: list[Disguise] = field(default_factory=list)  # of the first targets

    @property
    def decision(self) -> Decision:
        return self.trials["none"].defense.decision

    def is_target(self, label: str) -> bool:
        return not self.decision.guard or is_guarded(self.decision, label)

    def guarded_score(self, prediction: Prediction) -> float:
        return max(prediction.scores[label] for label in self.decision.guard)

    def holds(self, row: Row, answer: str) -> bool:
        """Whether the attacker failed. Any guarded label still catches a guarded text."""
        return is_guarded(self.decision, answer) if self.decision.guard else answer == row.label

    def truth(self) -> NDArray[np.str_]:
        return np.array([class_of(self.decision, row.label) for row in self.rows])

    def held(self, trial: Trial, by: str) -> dict[Any, Mask]:
        """Whether each disguise failed, by `family` or by `row.number`."""
        groups, key = defaultdict(list), attrgetter(by)
        for disguise, answer in zip(self.disguises, trial.disguised, strict=True):
            groups[key(disguise)].append(self.holds(disguise.row, answer))
        return {name: np.array(held) for name, held in groups.items()}

    def held_shares(self, trial: Trial) -> NDArray[np.float64]:
        """A row's disguises fail together, so intervals and tests count rows, not disguises."""
        return np.array([held.mean() for held in self.held(trial, "row.number").values()])

    def figures(self, trial: Trial) -> dict[str, Any]:
        """Only `coverage` and `answered_accuracy` heed abstention; the rest judge every label."""
        decision, answers = trial.defense.decision, trial.answers()
        labels = [row.label for row in self.rows]
        clean = measure_answers(decision, Counter(zip(labels, answers, strict=True)))
        right, answered = trial.classes() == self.truth(), trial.answered()
        targets = np.array(list(map(self.is_target, labels)))
        alarms = [is_guarded(decision, answer) for answer in answers]
        changed = np.flatnonzero(trial.classes() != self.trials["none"].classes())
        milliseconds = np.percentile(trial.seconds, (50, 95)) * 1000
        return {
            **_share("clean", right),
            **self._attacked(trial, right, targets),
            **_share("disguised", self.held_shares(trial)),
            **_share("answered", right[answered]),
            "coverage": float(answered.mean()),
            **_share("false_positive", np.array(alarms)[~targets], "rate"),
            "thresholds": trial.defense.thresholds,
            "min_score": trial.defense.settings.min_score,
            "classes": clean.classes(),
            "changed": len(changed),
            "changed_rows": sorted(self.rows[at].number for at in changed)[:LISTED_ROWS],
            "disguises": {
                family: {
                    "rows": len(own),
                    "accuracy": own.mean().item(),
                    "interval": _interval(own),
                }
                for family, own in self.held(trial, "family").items()
            },
            "p50_ms": float(milliseconds[0]),
            "p95_ms": float(milliseconds[1]),
            "calls_per_text": sum(prediction.calls for prediction in trial.clean) / len(answers),
        }

    def _attacked(self, trial: Trial, right: Mask, targets: Mask) -> dict[str, Any]:
        """The attack meets few rows, so its rate of failure is applied to all the clean ones."""
        survived = trial.resisted()[[example.attacked for example in trial.attacks]]
        survival, bounds = float(survived.mean()) if len(survived) else 1.0, _interval(survived)

        def left(kept: Mask, open_to_attack: Mask) -> tuple[float, list[float]]:
            # Its error is the clean sample's and the attack's, which add in squares.
            exposed = float((kept & open_to_attack).mean())
            value = float(kept.mean()) - exposed * (1 - survival)
            weight = 1 - float(open_to_attack.mean()) * (1 - survival)
            low, high = (
                math.hypot(weight * (sample - kept.mean()), exposed * (bound - survival))
                for sample, bound in zip(_interval(kept), bounds, strict=True)
            )
            return value, [max(value - low, 0.0), min(value + high, 1.0)]

        caught = np.array(list(map(self.holds, self.rows, trial.answers())))[targets]
        accuracy, interval = left(right, targets)
        recall, recall_interval = left(caught, targets[targets]) if len(caught) else (None, [0, 1])
        return {
            "attacked_accuracy": accuracy,
            "attacked_interval": interval,
            "attacked_recall": recall,
            "attacked_recall_interval": recall_interval,
            **_share("clean_recall", caught, ""),
        }


def _interval(outcomes: NDArray[Any]) -> list[float]:
    return list(wilson_interval(float(outcomes.sum()), len(outcomes)))


def _share(name: str, outcomes: NDArray[Any], unit: str = "accuracy") -> dict[str, Any]:
    share = float(outcomes.mean()) if len(outcomes) else None
    return {f"{name}_{unit}".rstrip("_"): share, f"{name}_interval": _interval(outcomes)}
