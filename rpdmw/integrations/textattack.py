"""Lets TextAttack's attacks query a `Defense`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from textattack.models.wrappers import ModelWrapper

from rpdmw.defense import Defense


class DefenseWrapper(ModelWrapper):
    """Columns follow `defense.labels`. With `scores=False` an attack sees labels only."""

    def __init__(self, defense: Defense, scores: bool = True) -> None:
        self.model, self.scores = defense, scores

    def __call__(self, text_input_list: list[str], **_: Any) -> NDArray[np.float64]:
        labels = self.model.labels
        predictions = self.model.predict(text_input_list)
        chosen = np.eye(len(labels))[[labels.index(p.label) for p in predictions]]
        if not self.scores:
            return chosen
        scores = np.array([[p.scores[label] for label in labels] for p in predictions])
        # TextAttack takes the top score as the answer, but a majority can outvote it.
        outvoted = scores.argmax(1) != chosen.argmax(1)
        return np.where(outvoted[:, None], (scores + chosen) / 2, scores)
