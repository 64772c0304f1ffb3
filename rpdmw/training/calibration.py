"""Temperature scaling, so that a score of 0.9 is right nine times in ten."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

MOST_FACTOR = 20


def sharpness(probabilities: NDArray[np.floating], targets: ArrayLike) -> float:
    """The factor on the logits that best fits held-out rows.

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
