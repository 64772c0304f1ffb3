"""The scores that training aims for, with one label a row or several."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rpdmw.evaluation.labels import FLAGGED, NOT_FLAGGED
from rpdmw.training.corpus import Example, members

Scores = NDArray[np.float32]  # a row a text, a column a label

# A classifier that gets this share of the rows right is being hardened, not taught a new task.
ABLE = 0.8


def from_labels(examples: Sequence[Example], labels: Sequence[str]) -> Scores:
    return members((example.label for example in examples), labels).astype(np.float32)


def with_own_scores(
    examples: Sequence[Example],
    labels: Sequence[str],
    multi_label: bool,
    own: Scores,
    share: float | None,
) -> tuple[Scores, float]:
    """Aims that have `share` of a classifier's `own` scores, and that share as it was settled."""
    aims = from_labels(examples, labels)
    right = own.argmax(1) == aims.argmax(1)
    if multi_label:
        flagged = np.array([example.label != NOT_FLAGGED for example in examples])
        right = (own.max(1) >= 0.5) == flagged
        # Rows that only say "toxic" must not teach that none of them is an insult.
        aims = np.where(flagged[:, None] & ~aims.any(0), own, aims)
        unnamed = np.array([example.label == FLAGGED for example in examples])
        aims[unnamed] = own[unnamed]
        aims[unnamed, own[unnamed].argmax(1)] = 1
    if share is None:
        share = float(right.mean() >= ABLE)
    return aims + share * (own - aims), share


def as_choices(scores: Scores, multi_label: bool) -> Scores:
    """Rows that each add up to 1. An independent label is a choice between no and yes."""
    return np.stack([1 - scores, scores], 2).reshape(-1, 2) if multi_label else scores
