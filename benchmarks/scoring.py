"""What the accuracy benchmarks share."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.common import rows
from rpdmw import Defense, load_model
from rpdmw.models.adapters import Wrapper
from rpdmw.models.classifier import Classifier, Probabilities, are_plain


class Remembering(Wrapper):
    """A model that scores each text once. For accuracy only: never time through it."""

    def __init__(self, model: Classifier) -> None:
        self.model, self.labels, self.vocabulary = model, model.labels, model.vocabulary
        self.known: dict[tuple[str, bool], Probabilities] = {}

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        plain = are_plain(self.model, texts)
        keys = [(text, whole or is_plain) for text, is_plain in zip(texts, plain, strict=True)]
        if new := [key for key in keys if key not in self.known]:
            scored = self.model.probabilities([text for text, _ in new], whole=whole)
            self.known.update(zip(new, scored, strict=True))
        return np.array([self.known[key] for key in keys]).reshape(-1, len(self.labels))


@cache
def transformer(name: str) -> Classifier:
    return Remembering(load_model(name))


@cache
def tfidf(train: str) -> Any:
    steps = TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=300)
    return make_pipeline(*steps).fit(*columns(rows(train)))


def columns(sample: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    return [row["text"] for row in sample], [row["label"] for row in sample]


def accuracy(defense: Defense, sample: list[dict[str, Any]]) -> float:
    texts, labels = columns(sample)
    return fmean(p.label.lower() == y for p, y in zip(defense.predict(texts), labels, strict=True))
