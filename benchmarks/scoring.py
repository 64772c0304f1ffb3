"""What the accuracy benchmarks share."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from rpdmw import Defense
from rpdmw.models.classifier import Classifier, Probabilities


class Remembering:
    """A model that scores each text once. For accuracy only: never time through it."""

    def __init__(self, model: Classifier) -> None:
        self.model, self.labels, self.vocabulary = model, model.labels, model.vocabulary
        self.known: dict[tuple[str, bool], Probabilities] = {}

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        # No text of under 500 characters is cut, so `whole` makes no difference to it.
        keys = [(text, whole or len(text) < 500) for text in texts]
        if new := [key for key in keys if key not in self.known]:
            scored = self.model.probabilities([text for text, _ in new], whole=whole)
            self.known.update(zip(new, scored, strict=True))
        return np.array([self.known[key] for key in keys]).reshape(-1, len(self.labels))


def columns(rows: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    return [row["text"] for row in rows], [row["label"] for row in rows]


def accuracy(defense: Defense, rows: list[dict[str, Any]]) -> float:
    texts, labels = columns(rows)
    return fmean(p.label.lower() == y for p, y in zip(defense.predict(texts), labels, strict=True))
