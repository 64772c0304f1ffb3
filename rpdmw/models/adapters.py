"""Models that live in the caller's process, as classifiers."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rpdmw.errors import Error
from rpdmw.models.classifier import Classifier, Probabilities, softmax

BATCH_TEXTS = 1024
SUM_TOLERANCE = 0.02  # room for half precision and for rounded scores


@dataclass(eq=False)
class FunctionClassifier:
    """A function from a list of texts to a row of probabilities for each."""

    function: Callable[[list[str]], Any]
    labels: tuple[str, ...]

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        result = np.empty((len(texts), len(self.labels)), np.float32)
        for start in range(0, len(texts), BATCH_TEXTS):
            batch = list(texts[start : start + BATCH_TEXTS])
            count = len(batch)
            result[start : start + count] = self._checked(self.function(batch), count)
        return result

    def vocabulary(self) -> Collection[str]:
        return frozenset()

    def _checked(self, output: Any, count: int) -> Probabilities:
        if hasattr(output, "detach"):  # a torch tensor
            output = output.detach().float().cpu().numpy()
        try:
            rows = np.asarray(output, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise Error(f"The model must return rows of numbers, one a text: {error}.") from error
        if rows.shape != (count, len(self.labels)):
            raise Error(
                f"The model returned the shape {rows.shape} for {count} texts and "
                f"{len(self.labels)} labels. It must give a row a text and a column a label."
            )
        valid = (rows >= 0).all(axis=1) & (np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE)
        if not valid.all():
            raise Error(
                f"The model returned {rows[valid.argmin()]}, which are not probabilities that "
                "sum to 1. If they are logits, apply a softmax."
            )
        return rows


class EstimatorClassifier(FunctionClassifier):
    """A fitted scikit-learn pipeline that starts from raw texts."""

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "classes_"):
            raise Error(f"The {type(estimator).__name__} is not a fitted classifier. Fit it first.")
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
            raise Error("The estimator has neither predict_proba nor decision_function.")
        self.estimator = estimator
        super().__init__(self._scores, checked_labels(estimator.classes_))

    def vocabulary(self) -> Collection[str]:
        shares: dict[str, float] = {}
        for part in _fitted_parts(self.estimator):
            if getattr(part, "analyzer", None) == "word" and hasattr(part, "vocabulary_"):
                words = {
                    term.lower(): at for term, at in part.vocabulary_.items() if term.isalpha()
                }
                # exp(-idf) is proportional to the number of training texts with the word.
                spread = np.exp(-getattr(part, "idf_", np.full(len(part.vocabulary_), np.inf)))
                spread = spread[list(words.values())]
                shares |= zip(words, (spread / (spread.sum() or 1)).tolist(), strict=True)
        return shares

    def _scores(self, texts: list[str]) -> Any:
        try:
            if hasattr(self.estimator, "predict_proba"):
                return self.estimator.predict_proba(texts)
            margins = self.estimator.decision_function(texts)
        except ValueError as error:
            raise Error(
                f"The estimator could not read a list of texts ({str(error)[:200]}). "
                "Pass a pipeline that starts with a vectorizer."
            ) from error
        if margins.ndim == 1:
            margins = np.stack([np.zeros_like(margins), margins], axis=1)
        return softmax(margins)


def _fitted_parts(estimator: Any) -> Iterator[Any]:
    """The estimator, and all that it wraps: steps, the best of a search, calibrated copies."""
    yield estimator
    if isinstance(estimator, list | tuple):
        inner = estimator
    else:
        names = ("steps", "transformer_list", "best_estimator_", "calibrated_classifiers_")
        inner = [getattr(estimator, name, None) for name in (*names, "estimators_", "estimator")]
    for part in inner:
        if part is not None:
            yield from _fitted_parts(part)


class RenamedClassifier:
    """Another classifier, with new names for its labels."""

    def __init__(self, model: Classifier, labels: tuple[str, ...]) -> None:
        if len(labels) != len(model.labels):
            raise Error(f"Got {len(labels)} labels for a model that has {model.labels}.")
        own = [label.casefold() for label in model.labels]
        pairs = zip(own, map(str.casefold, labels), strict=True)
        if any(new != old and new in own for old, new in pairs):
            raise Error(f"labels= renames the model's {model.labels} in order; it cannot reorder.")
        self.model = model
        self.labels = labels

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        return self.model.probabilities(texts, whole=whole)

    def vocabulary(self) -> Collection[str]:
        return self.model.vocabulary()


def checked_labels(labels: Any) -> tuple[str, ...]:
    if isinstance(labels, str | bytes | Mapping | set | frozenset) or not np.iterable(labels):
        raise Error(f"labels must be a list in the order of the model's columns, not {labels!r}.")
    names = tuple(map(str, labels))
    if len(names) < 2 or len(set(names)) < len(names):
        raise Error(f"A classifier needs two or more different labels, not {names}.")
    return names
