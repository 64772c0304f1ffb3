"""Lets TextAttack's attacks query a `Defense`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from textattack.models.wrappers import ModelWrapper

from rpdmw.defense import Defense
from rpdmw.models.classifier import sigmoid


class DefenseWrapper(ModelWrapper):
    """Columns follow `defense.labels`. With `scores=False` an attack sees labels only.

    A multi-label model gives two columns: not flagged, and flagged.
    """

    def __init__(self, defense: Defense, scores: bool = True) -> None:
        self.model, self.scores = defense, scores

    def __call__(self, text_input_list: list[str], **_: Any) -> NDArray[np.float64]:
        labels, decision = self.model.labels, self.model.decision
        predictions = self.model.predict(text_input_list)
        scores = np.array([[p.scores[label] for label in labels] for p in predictions])
        winners = [labels.index(p.label) for p in predictions]
        if decision.multi_label:
            scores = sigmoid(np.outer(decision.alarm(scores), [-1, 1]))
            winners = [int(bool(p.flagged)) for p in predictions]
        chosen = np.eye(scores.shape[1])[winners]
        if not self.scores:
            return chosen
        # TextAttack takes the top score as the answer, but a majority or a threshold can differ.
        outvoted = scores.argmax(1) != winners
        return np.where(outvoted[:, None], (scores + chosen) / 2, scores)
