"""The decision rule: from a text's scores to its label and its flags."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpdmw.errors import Error, unknown
from rpdmw.hooks import listed
from rpdmw.limits import checked_fraction
from rpdmw.models.classifier import Classifier, is_multi_label, log_odds, logs
from rpdmw.tables import label_key

Threshold = float | Sequence[float] | Mapping[Any, float]
Scores = NDArray[np.floating]  # a row a text, a column a label

MULTI_LABEL_THRESHOLD = 0.5
_HARMLESS = re.compile(
    r"benign|clean|ham|harmless|legit(imate)?|neither|none|normal|ok|safe"
    r"|no[nt]?[ _-]?(abus|attack|harm|hate|inject|jailbreak|malic|offensive|phish|spam|toxic).*",
    re.IGNORECASE,
)


def is_harmless_name(label: str) -> bool:
    """Whether a label is one that models and files give to a text with nothing wrong in it."""
    return bool(_HARMLESS.fullmatch(label))


def checked_guard(guard: Any) -> tuple[str, ...] | None:
    if guard is None:
        return None
    if isinstance(guard, Mapping):
        raise Error("guard takes labels. Give their numbers as threshold.")
    return tuple(map(str, sorted(guard, key=str) if isinstance(guard, set) else listed(guard)))


def checked_threshold(threshold: Any) -> Threshold | None:
    if threshold is None:
        return None
    if hasattr(threshold, "items"):  # a pandas Series too, whose order is not the model's
        return {str(label): checked_fraction("threshold", v) for label, v in threshold.items()}
    values = [checked_fraction("threshold", value) for value in listed(threshold)]
    return values[0] if len(values) == 1 else values


@dataclass(frozen=True)
class Decision:
    labels: tuple[str, ...]
    multi_label: bool
    guard: tuple[str, ...]
    thresholds: dict[str, float]  # for every guarded label, or for none

    @classmethod
    def of(cls, model: Classifier, guard: Any, threshold: Threshold | None) -> "Decision":
        """What the user leaves out comes from the model, which may have a threshold of its own."""
        labels, multi_label = tuple(model.labels), is_multi_label(model)
        own = getattr(model, "thresholds", {})  # the first label's is the one that it was given
        if guard is None:
            guard = labels if multi_label else sorted(own, key=is_harmless_name)[:1]
        guarded = list(dict.fromkeys(_label(name, labels) for name in guard))
        if not guarded and multi_label:
            raise Error("A multi-label model needs a guarded label. Leave guard out for all.")
        if not guarded and threshold is not None:
            raise Error(
                "A threshold needs a guarded label. Name the one to catch with guard (--guard), "
                f"from: {', '.join(labels)}."
            )
        if not guarded and own:
            raise Error("The model's own threshold needs a guarded label. Leave guard out.")
        values = dict.fromkeys(guarded, MULTI_LABEL_THRESHOLD) if multi_label else {}
        values |= {label: own[label] for label in guarded if label in own}
        values |= _by_label(threshold, guarded, labels)
        if values and (missing := [label for label in guarded if label not in values]):
            raise Error(f"The guarded label {missing[0]!r} has no threshold. Give each one.")
        return cls(labels, multi_label, tuple(name for name in labels if name in guarded), values)

    @cached_property
    def is_guarded(self) -> NDArray[np.bool_]:
        return np.array([label in self.guard for label in self.labels])

    @cached_property
    def _limits(self) -> NDArray[np.float32]:
        # Rounded as the scores are, so that a score of exactly the threshold reaches it.
        return np.array([self.thresholds.get(label, 2) for label in self.labels], np.float32)

    def flags(self, scores: Scores, winners: NDArray[np.intp] | None = None) -> NDArray[np.bool_]:
        """Which labels each row flags. `winners` are a vote's, if not the highest scores."""
        if self.thresholds:
            return scores.astype(np.float32) >= self._limits
        winners = scores.argmax(1) if winners is None else winners
        return (np.arange(len(self.labels)) == winners[:, None]) & self.is_guarded

    def winners(self, scores: Scores) -> NDArray[np.intp]:
        """Each row's label, by its position."""
        if self.multi_label or not self.thresholds:
            return scores.argmax(1)
        return self._best(scores, ~self.is_guarded)

    def deciders(self, scores: Scores) -> NDArray[np.intp]:
        """As `winners`, but of independent labels the best flagged, or else the best guarded."""
        return self._best(scores, self.is_guarded) if self.multi_label else self.winners(scores)

    def _best(self, scores: Scores, preferred: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Flagged labels come first, then the preferred ones."""
        return (scores + 4.0 * self.flags(scores) + 2.0 * preferred).argmax(1)

    def alarm(self, scores: Scores) -> NDArray[np.float64]:
        """How far past being flagged each row is, in log odds. Below 0 it is not."""
        if self.thresholds:
            return self._past_thresholds(scores).max(1)
        rivals = logs(scores[:, ~self.is_guarded]).max(1, initial=-100)
        return logs(scores[:, self.is_guarded]).max(1) - rivals

    def margins(self, scores: Scores) -> NDArray[np.float64]:
        """How far each row is from another answer, in log odds."""
        nearest = np.full(len(scores), np.inf)
        rivals = scores
        if self.thresholds:
            nearest = np.abs(self._past_thresholds(scores)).min(1)
            flags = self.flags(scores)
            rivals = scores * np.where(flags.any(1, keepdims=True), flags, ~self.is_guarded)
        if self.multi_label:
            return nearest
        second, best = logs(np.sort(rivals, 1)[:, -2:]).T
        return np.minimum(nearest, best - second)

    def _past_thresholds(self, scores: Scores) -> NDArray[np.float64]:
        return log_odds(scores[:, self.is_guarded]) - log_odds(self._limits[self.is_guarded])


def _label(name: str, labels: Sequence[str]) -> str:
    alike = [label for label in labels if label_key(label) == label_key(name)]
    if name not in labels and len(alike) != 1:
        raise unknown("label", name, labels)
    return name if name in labels else alike[0]


def _by_label(threshold: Any, guarded: list[str], labels: Sequence[str]) -> dict[str, float]:
    if threshold is None:
        return {}
    if isinstance(threshold, Mapping):
        values = {_label(name, labels): value for name, value in threshold.items()}
        for label in values.keys() - guarded:
            raise Error(f"{label!r} has a threshold but is not guarded. Add it to guard.")
        return values
    if not isinstance(threshold, list):
        return dict.fromkeys(guarded, threshold)
    if len(threshold) != len(guarded):
        raise Error(f"Got {len(threshold)} thresholds for the guarded {', '.join(guarded)}.")
    return dict(zip(guarded, threshold, strict=True))
