"""Corrections to a trained model's scores, from held-out rows."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from rpdmw.models.classifier import Classifier, Probabilities, log_odds
from rpdmw.training.aims import Scores, as_choices
from rpdmw.training.corpus import Example

MOST_FACTOR = 20


def sharpness(probabilities: NDArray[np.floating], targets: ArrayLike) -> float:
    """The factor on the logits that makes a score of 0.9 right nine times in ten.

    Half a row's weight goes to a toss-up between each row's two best labels. Without it, a few rows
    that are all right would make every score 0 or 1.
    """
    logs = np.log(probabilities.astype(np.float64).clip(1e-38))
    right, two_best = logs[np.arange(len(logs)), np.asarray(targets)], np.sort(logs)[:, -2:].mean(1)
    aims = right + (two_best - right) / (len(logs) + 1) / 2

    def loss(exponent: float) -> float:
        factor = math.exp(exponent)
        return float((logsumexp(factor * logs, 1) - factor * aims).sum() + exponent**2 / 2)

    limit = math.log(MOST_FACTOR)
    return math.exp(minimize_scalar(loss, bounds=(-limit, limit), method="bounded").x)


def sharpness_on(
    model: Classifier, held_out: Sequence[Example], aims: Scores, multi_label: bool
) -> float:
    if not held_out:
        return 1.0
    scores = model.probabilities([example.text for example in held_out])
    return sharpness(as_choices(scores, multi_label), as_choices(aims, multi_label).argmax(1))


def mean_rise(
    before: Probabilities, after: Probabilities, multi_label: bool
) -> NDArray[np.float64]:
    """How far each label's logit has risen in the rows that were close calls."""
    doubts = before * (1 - before)
    rise = (doubts * (log_odds(after) - log_odds(before))).sum(0) / (doubts.sum(0) + 1)
    # Under a softmax, part of one label's rise is the others' fall.
    return rise if multi_label else rise * (1 - 1 / len(rise))
