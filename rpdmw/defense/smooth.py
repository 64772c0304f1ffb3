"""`smooth`: a vote over random deletions of words, the one method with a certificate.

The smoothed classifier gives the label that the model most often gives when each word is deleted
with probability p. Two texts r word edits apart yield the same sample with probability at least
p ** r, which bounds how far any label's share can move (CERT-ED, Huang et al. 2024).

A word here is whatever white space separates. Nothing is protected or repaired, since either
would let one edit reach further than one word.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.text import Texts
from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.errors import Error
from rpdmw.limits import MAX_REPLICATES, check_votes, checked_count, checked_fraction
from rpdmw.stages import stage

MOST_SAMPLES = 1_000_000
SAMPLES_AT_ONCE = 1000
PREDICTING, CERTIFYING = 0, 1


@dataclass(frozen=True, slots=True)
class Certificate:
    label: str | None  # None for an abstention
    radius: int  # no insertion, deletion or replacement of this many words changes the label
    confidence: float
    share: float  # a lower bound on how often the model gives the label

    @property
    def abstained(self) -> bool:
        return self.label is None


@dataclass(frozen=True)
class Smooth:
    """`predict` casts `votes`, and abstains unless their winner is the smoothed classifier's label
    at this `confidence`."""

    deletion: float = 0.8
    votes: int = 100
    confidence: float = 0.95

    def __post_init__(self) -> None:
        checked_count("votes", self.votes, 1, MAX_REPLICATES)
        for name in ("deletion", "confidence"):
            if checked_fraction(name, getattr(self, name)) in (0, 1):
                raise Error(f"{name} must lie strictly between 0 and 1.")

    def __call__(self, toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
        from scipy.special import bdtrc

        verdicts = []
        for text in texts:
            draws = self._draws(toolkit, text, PREDICTING, self.votes)
            [verdict] = toolkit.vote([self._samples(text, draws, self.votes)], by_majority=True)
            second, first = np.sort(_tally(verdict))[-2:].tolist()
            # The two-sided binomial test of the top two counts (Cohen et al. 2019).
            verdict.abstain = bool(2 * bdtrc(first - 1, first + second, 0.5) > 1 - self.confidence)
            verdicts.append(verdict)
        return verdicts

    def certify(self, toolkit: Toolkit, text: str, label: str, samples: int) -> Certificate:
        """Bound `label`, which `predict` chose, on a sample of its own."""
        samples = checked_count("samples", samples, 1, MOST_SAMPLES)
        draws = self._draws(toolkit, text, CERTIFYING, samples)
        counts = sum(
            _tally(toolkit.vote([self._samples(text, draws, min(SAMPLES_AT_ONCE, left))])[0])
            for left in range(samples, 0, -SAMPLES_AT_ONCE)
        )
        rivals = np.asarray(counts).tolist()
        own = rivals.pop(toolkit.model.labels.index(label))
        # With two labels one bound gives the other; with more, all must hold at once.
        risk = (1 - self.confidence) / (1 if len(rivals) == 1 else 2)
        share = lower_bound(own, samples, risk)
        rival = min(1 - share, 1 - lower_bound(samples - max(rivals), samples, risk / len(rivals)))
        if share <= rival:
            return Certificate(None, 0, self.confidence, share)
        return Certificate(label, radius(share, rival, self.deletion), self.confidence, share)

    def _draws(
        self, toolkit: Toolkit, text: str, purpose: int, samples: int
    ) -> np.random.Generator:
        check_votes([text], samples)
        key = toolkit.perturber.keys(Texts([text]), [2])[purpose]
        return np.random.Generator(np.random.Philox(key=key))

    def _samples(self, text: str, draws: np.random.Generator, count: int) -> list[str]:
        words = text.split()
        with stage("perturb"):
            masks = (draws.random(len(words)) >= self.deletion for _ in range(count))
            return [" ".join(compress(words, mask.tolist())) for mask in masks]


def _tally(verdict: Verdict) -> NDArray[np.int64]:
    labels = verdict.probabilities.shape[1]
    return np.bincount(verdict.probabilities.argmax(1), verdict.votes, labels).astype(np.int64)


def lower_bound(successes: int, trials: int, risk: float) -> float:
    """The one-sided Clopper-Pearson bound."""
    from scipy.special import betaincinv

    return float(betaincinv(successes, trials - successes + 1, risk)) if successes else 0.0


def radius(share: float, rival: float, deletion: float) -> int:
    """The most edits that leave a strict lead; at equality the label could tie."""
    return max(0, math.ceil(math.log1p((rival - share) / 2) / math.log(deletion) - 1e-9) - 1)


def certified_accuracy(certificates: Sequence[Certificate], labels: Sequence[str]) -> list[float]:
    """For each radius from 0 up, the share of texts certified as right within it."""
    radii = [c.radius for c, label in zip(certificates, labels, strict=True) if c.label == label]
    sizes = range(max(radii, default=0) + 1 if labels else 0)
    return [sum(found >= size for found in radii) / len(labels) for size in sizes]
