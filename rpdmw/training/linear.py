"""The CNN's linear path: least squares over the whole text's words, scaled by what each tells."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import diags_array

from rpdmw._fast.pooling import REPEATS
from rpdmw._fast.vocabulary import Vocabulary
from rpdmw.training.corpus import Example, members
from rpdmw.training.counts import class_sizes, label_counts, word_counts

PENALTY = 2.2  # over the root of the number of labels
# A margin above 1 costs 1 - HINGE / labels: two labels want an SVM, and many ridge regression.
HINGE = 1.6
LEAST_NORM = 0.05  # added to each text's squared norm, as a share of the usual one
INTERCEPT = 0.3  # the size of its feature
MOST_STEPS = 80

Floats = NDArray[np.float64]
# From the parameters, a row a word, to the mean loss on some rows and its gradient.
Objective = Callable[[Floats], tuple[float, Floats]]
# Each word's weight for each label, with the intercepts in row 0, and each word's norm.
Fitted = tuple[Floats, Floats]


@dataclass(frozen=True)
class Scales:
    """A number for each word, from the texts of each label that hold it. Row 0 is the constant."""

    norms: Floats  # what a word adds to its text's squared norm
    features: Floats
    class_weights: Floats

    @classmethod
    def of(cls, counts: NDArray[np.number], sizes: NDArray[np.number]) -> "Scales":
        rates = (counts + 0.1) / (sizes + 5)  # both additions damp rare evidence
        shares = rates / rates.sum(1, keepdims=True)
        information = (np.log(len(sizes)) + (shares * np.log(shares)).sum(1)).clip(1e-6)
        totals, rows = counts.sum(1), sizes.sum()
        norms = ((np.log((1 + rows) / (1 + totals)) + 1) * (information + 1 / len(sizes))) ** 2
        once = repeats(1) ** 2 * totals / rows
        weights = 1 / sizes.clip(1)
        return cls(
            np.r_[LEAST_NORM, norms / (once @ norms)],
            np.r_[INTERCEPT, np.sqrt(information / (once @ information))],
            weights * rows / (weights @ sizes),
        )


def repeats(count: NDArray[np.number] | int) -> Floats:
    """A word said once counts for little, which is all that an inserted phrase gets."""
    return np.subtract(count, REPEATS[0]) / np.add(count, REPEATS[1])


def objective(
    words: Vocabulary,
    examples: Sequence[Example],
    labels: Sequence[str],
    scales: Scales,
    multi_label: bool = False,
) -> Objective:
    """One label against the rest. A text shares its weight with its stored variants."""
    texts = [text for e in examples for text in (e.text, *e.variants)]
    sizes = [1 + len(e.variants) for e in examples]
    owned = members([e.label for e in examples], labels)
    weights = (owned @ scales.class_weights)[:, None]
    if multi_label:  # each label is decided alone, so its yes and its no weigh alike
        weights = 0.5 / np.where(owned, owned.mean(0), 1 - owned.mean(0))
    weights = (weights / np.c_[sizes] / len(examples)).repeat(sizes, 0)
    signs = np.where(owned, 1.0, -1.0).repeat(sizes, 0)
    bags = word_counts(words, texts)
    bags.data = repeats(bags.data)
    lengths = np.sqrt(bags.power(2) @ scales.norms + scales.norms[0])
    features = diags_array(1 / lengths) @ bags @ diags_array(scales.features)
    overshoot = 1 - HINGE / (2 if multi_label else len(labels))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        errors = features @ parameters + INTERCEPT * parameters[0] - signs
        slopes = weights * errors * np.where(errors * signs > 0, overshoot, 1)
        gradient = features.T @ slopes
        gradient[0] = INTERCEPT * slopes.sum(0)
        return float((slopes * errors).sum() / 2), gradient

    return loss


def fit(
    words: Vocabulary, examples: Sequence[Example], labels: Sequence[str], multi_label: bool = False
) -> Fitted:
    scales = Scales.of(label_counts(words, examples, labels), class_sizes(examples, labels))
    return solve(objective(words, examples, labels, scales, multi_label), scales, len(examples))


def solve(loss: Objective, scales: Scales, rows: int) -> Fitted:
    shape = len(scales.features), len(scales.class_weights)
    penalty = PENALTY / math.sqrt(shape[1])

    def penalised(flat: Floats) -> tuple[float, Floats]:
        value, gradient = loss(flat.reshape(shape))
        total = rows * value + penalty / 2 * float(flat @ flat)
        return total, rows * gradient.ravel() + penalty * flat

    options = {"maxfun": MOST_STEPS, "maxcor": 5, "ftol": 1e-5}
    found = minimize(
        penalised, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(shape) * scales.features[:, None], scales.norms
