"""Which labels an attacker would want to escape, whether or not the user named them."""

from dataclasses import dataclass, replace

import numpy as np

from rpdmw.defense.decision import Decision, Scores, is_harmless_name
from rpdmw.models.classifier import Classifier

# Texts without evidence. None is empty, which some servers refuse.
BLANK_TEXTS = (".", "0", "qzx")
# The least lead in log odds, on each of them, that marks a detector: a model that rests at one
# label until it finds something. Sentiment and topic models stay near 1 or disagree.
DETECTOR_LEAD = 2.0
GUARDED_DETECTOR_LEAD = 1.0


@dataclass(frozen=True)
class Watch:
    """`decision` guards the labels whose scores a defence may raise, and never lower."""

    decision: Decision
    is_detector: bool
    is_named: bool  # by the user or the model, and not inferred

    def raised(self, scores: Scores, others: Scores) -> Scores:
        """Row by row, the more alarming of the two."""
        if self.decision.multi_label:
            return np.maximum(scores, others)
        is_higher = self.decision.alarm(others) > self.decision.alarm(scores)
        return np.where(is_higher[:, None], others, scores)


def watch_of(model: Classifier, decision: Decision) -> Watch | None:
    """None for a model such as a sentiment or topic classifier, where no label is the safe one."""
    if decision.multi_label:
        return Watch(decision, is_detector=True, is_named=True)
    resting = model.probabilities(BLANK_TEXTS)
    harmless = [label for label in decision.labels if is_harmless_name(label)]
    if decision.guard:
        lead = -replace(decision, thresholds={}).alarm(resting).max()
        return Watch(decision, bool(lead >= GUARDED_DETECTOR_LEAD), is_named=True)
    safe = harmless[0] if len(harmless) == 1 else decision.labels[resting[0].argmax()]
    others = replace(decision, guard=tuple(label for label in decision.labels if label != safe))
    is_detector = bool(-others.alarm(resting).max() >= DETECTOR_LEAD)
    return Watch(others, is_detector, is_named=False) if is_detector or len(harmless) == 1 else None
