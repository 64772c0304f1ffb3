"""Thresholds for a false-positive rate, and a `min_score` for an accuracy.

A cut that only just meets its target on the rows that chose it misses it on new rows half of the
time. So these leave room: they meet it with `CONFIDENCE`, where the rows are enough to tell.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr

CONFIDENCE = 0.9
DIGITS = 4


def rows_needed(rate: float) -> int:
    """The fewest rows, all without an error, that show an error rate within `rate`."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))


def _shows_rate(errors: ArrayLike, rows: ArrayLike, rate: float) -> NDArray[np.bool_]:
    return bdtr(errors, rows, rate) <= 1 - CONFIDENCE


def threshold_for(harmless_scores: Sequence[float], rate: float) -> float:
    """The lowest threshold that at most `rate` of harmless texts reach."""
    scores = np.sort(harmless_scores)[::-1]
    allowed = int(_shows_rate(np.arange(len(scores)), len(scores), rate).sum()) - 1
    return _just_above(scores[max(allowed, 0)])


def min_score_for(scores: Sequence[float], right: Sequence[bool], accuracy: float) -> float:
    """The lowest score from which at least `accuracy` of the answers are right."""
    order = np.argsort(scores, kind="stable")[::-1]
    ranked, errors = np.asarray(scores)[order], np.cumsum(~np.asarray(right)[order])
    can_cut = np.append(ranked[:-1] > ranked[1:], True)  # equal scores go together
    rows, rate = np.arange(1, len(order) + 1), 1 - accuracy
    # Where the rows cannot show the target, settle for meeting it on average, or on these rows.
    rules = (_shows_rate(errors, rows, rate), errors + 1 <= rate * (rows + 1), errors == 0)
    cuts = next((found for rule in rules if len(found := np.flatnonzero(rule & can_cut))), None)
    if cuts is None:
        return _just_above(ranked[0])
    lowest = float(ranked[cuts[-1]])
    if cuts[-1] + 1 < len(ranked):  # between the last answer and the first abstention
        return min(lowest, _just_above((lowest + ranked[cuts[-1] + 1]) / 2))
    return math.floor(lowest * 10**DIGITS) / 10**DIGITS or lowest


def _just_above(score: float) -> float:
    """A short number that `score` does not reach in single precision, unless that is 1."""
    least = float(np.nextafter(np.float32(score), np.float32(2)))
    if least >= 1:
        return 1.0
    places = min(DIGITS - 1 - math.floor(math.log10(min(least, 1 - least))), 45)
    return float(f"{math.ceil(least * 10**places)}e-{places}")
