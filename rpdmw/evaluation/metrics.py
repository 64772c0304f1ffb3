"""Matching a file's labels to a model's, and scoring predictions."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rpdmw.errors import Error
from rpdmw.tables import label_name

_Z_95 = 1.959963984540054


def _key(label: object) -> str:
    return unicodedata.normalize("NFC", label_name(label)).casefold()


def label_matcher(
    labels: Sequence[str], renames: Mapping[str, str] | None = None
) -> Callable[[str, object], str]:
    """A function from a row's place and label to that label as the model spells it.

    Case is ignored, and `renames` applies first. A number is a position in `labels`, from 0,
    unless the model has numbers as labels itself.
    """
    known = {_key(label): label for label in labels}
    if not any(key.lstrip("-").isdigit() for key in known):
        known |= {str(index): label for index, label in enumerate(labels)}
    renamed = {_key(old): new for old, new in (renames or {}).items()}
    exact = set(labels)

    def match(place: str, label: object) -> str:
        name = renamed.get(_key(label), label_name(label))
        if name in exact:
            return name
        if _key(name) in known:
            return known[_key(name)]
        raise Error(
            f"{place}: the label {name!r} is none of the model's: {', '.join(labels)}. "
            f"Say which it means, as in --label-map='{label_name(label)}={labels[0]}'."
        )

    return match


def match_labels(
    given: Iterable[object], labels: Sequence[str], renames: Mapping[str, str] | None = None
) -> list[str]:
    match = label_matcher(labels, renames)
    return [match(f"Row {number}", label) for number, label in enumerate(given, 1)]


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    if not trials:
        return 0.0, 1.0
    square = _Z_95**2
    centre = successes + square / 2
    spread = _Z_95 * math.sqrt(successes * (trials - successes) / trials + square / 4)
    low, high = (centre - spread) / (trials + square), (centre + spread) / (trials + square)
    return max(low, 0.0), min(high, 1.0)


@dataclass(frozen=True)
class Metrics:
    """`confusion[true, predicted]` counts rows, both in the order of `labels`."""

    labels: tuple[str, ...]
    confusion: NDArray[np.int64]

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(int(self.confusion.trace()), self.rows)

    @property
    def micro_f1(self) -> float:
        """With one label a row, each error is one false positive and one false negative."""
        return self.accuracy

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are true or predicted at least once."""
        mentions = self.confusion.sum(axis=0) + self.confusion.sum(axis=1)
        seen = mentions > 0
        return float(np.mean(2 * self.confusion.diagonal()[seen] / mentions[seen]))

    def summary(self) -> dict[str, object]:
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.interval),
            "micro_f1": self.micro_f1,
            "macro_f1": self.macro_f1,
        }


def measure(
    truth: Iterable[object],
    predicted: Iterable[str],
    labels: Sequence[str],
    counts: Iterable[int] = (),  # of rows, where a pair stands for several
) -> Metrics:
    """Score a model's `predicted` labels against `truth`, which `label_matcher` reads."""
    position = {label: index for index, label in enumerate(labels)}
    confusion = np.zeros((len(labels), len(labels)), dtype=np.int64)
    repeats = iter(counts)
    for true, guess in zip(match_labels(truth, labels), predicted, strict=True):
        confusion[position[true], position[guess]] += next(repeats, 1)
    if not confusion.any():
        raise Error("There are no rows to score.")
    return Metrics(tuple(labels), confusion)
