import numpy as np
import pytest

import rpdmw

LABELS = ("cats", "dogs", "fish")


class Counting:
    """A model that counts the words cat, dog and fish, and remembers what it was asked."""

    def __init__(self):
        self.seen = []

    def __call__(self, texts):
        self.seen += texts
        words = [text.lower().replace(".", " ").split() for text in texts]
        counts = np.array([[own.count(w) for w in ("cat", "dog", "fish")] for own in words])
        odds = np.exp(np.minimum(counts, 20) * [3.0, 2.9, 2.8]) * [1, 1.01, 1.02]
        return odds / odds.sum(1, keepdims=True)


@pytest.fixture
def counting():
    return Counting()


@pytest.fixture
def defend(counting):
    def make(method, **settings):
        return rpdmw.Defense(counting, method, labels=LABELS, **{"seed": 0} | settings)

    return make
