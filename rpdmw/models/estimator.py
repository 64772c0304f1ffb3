"""A fitted scikit-learn pipeline as a classifier."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from rpdmw.errors import Error
from rpdmw.models.adapters import FunctionClassifier, checked_labels
from rpdmw.models.classifier import Probabilities, sigmoid, softmax

_HOLDERS = (
    *("steps", "transformer_list", "best_estimator_", "calibrated_classifiers_"),
    *("estimators_", "estimator", "estimator_"),
)


class EstimatorClassifier(FunctionClassifier):
    """A fitted scikit-learn pipeline that starts from raw texts."""

    def __init__(self, estimator: Any) -> None:
        last = _last_step(estimator)
        name = type(last).__name__
        if not hasattr(estimator, "classes_"):
            raise Error(f"The {name} is not a fitted classifier. Fit it first.")
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
            raise Error(
                f"The {name} has neither predict_proba nor decision_function. For scores, wrap the "
                "classifier that decides in CalibratedClassifierCV."
            )
        self.estimator, classes = estimator, estimator.classes_
        self._by_margin = not hasattr(estimator, "predict_proba")
        by_pairs = getattr(last, "decision_function_shape", None) == "ovo"
        if self._by_margin and by_pairs and len(classes) > 2:
            raise Error(f'The {name} scores pairs of labels. Set decision_function_shape="ovr".')
        try:
            outputs = np.shape(estimator.predict(["a"]))[-1]
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise Error(
                f"The estimator could not read a list of texts ({str(error)[:200]}). "
                "Pass a pipeline that starts with a vectorizer."
            ) from error
        if outputs > 1 and any(np.ndim(own) and not set(own) <= {0, 1} for own in classes):
            raise Error(
                f"The {name} has several outputs, and not each is 0 or 1. Defend them one by one."
            )
        stacks = (part for part in _fitted_parts(estimator) if hasattr(part, "stack_method_"))
        if any(isinstance(stack.classes_, list) for stack in stacks):
            raise Error(  # its predict_proba gives the chance of a 0
                "A StackingClassifier's scores for several outputs are unreliable. "
                "Stack each output by itself, inside a MultiOutputClassifier."
            )
        labels = checked_labels(range(outputs) if outputs > 1 else classes)
        super().__init__(self._scores, labels, multi_label=outputs > 1)
        self.thresholds: dict[str, float] = {}
        if hasattr(last, "response_method"):
            self._by_margin |= last.response_method == "decision_function"
            self.thresholds = {labels[at]: cut for at, cut in _cuts(last, self._by_margin).items()}
        elif hasattr(last, "defense_"):  # a DefendedClassifier
            for label, cut in last.defense_.thresholds.items():
                self.thresholds[labels[list(classes).index(last._class_of[label])]] = cut
        elif type(last).__name__ in ("MultiOutputClassifier", "ClassifierChain"):
            parts = map(_last_step, last.estimators_)
            for at, part in zip(getattr(last, "order_", range(outputs)), parts, strict=True):
                if (method := getattr(part, "response_method", None)) == "decision_function":
                    raise Error(f'Set the thresholds in the {name} on "predict_proba".')
                if method:
                    self.thresholds[labels[at]] = _cuts(part, self._by_margin)[1]

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        scores = super().probabilities(texts)
        if self.multi_label and not self.thresholds:  # it says no to a tie, as of a forest's votes
            scores[scores == 0.5] = np.nextafter(np.float32(0.5), np.float32(0))
        return scores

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
        if not self._by_margin:
            scores = self.estimator.predict_proba(texts)
            if not isinstance(scores, list):
                return scores
            # A matrix for each output, with no column for a 1 that training never showed.
            pairs = zip(scores, self.estimator.classes_, strict=True)
            return np.column_stack([own @ (classes == 1) for own, classes in pairs])
        margins = self.estimator.decision_function(texts)
        if margins.ndim == 1:
            return sigmoid(np.stack([-margins, margins], axis=1))
        return sigmoid(margins) if self.multi_label else softmax(margins)


def _cuts(classifier: Any, by_margin: bool) -> dict[int, float]:
    """Of a fixed or tuned threshold classifier, by each class's position, the positive first."""
    if hasattr(classifier, "best_threshold_"):
        # scikit-learn keeps the positive label of a tuned threshold nowhere else.
        cut, positive = classifier.best_threshold_, classifier._curve_scorer._get_pos_label()
    else:
        cut, positive = classifier.threshold, classifier.pos_label
    cut = 0.5 if cut == "auto" else sigmoid(np.array(cut)) if by_margin else cut
    at = 1 if positive is None else list(classifier.classes_).index(positive)
    # Just past the remainder, since a tie goes to the positive label.
    rest = np.nextafter(np.float32(1 - float(cut)), np.float32(1))
    return {at: float(cut), 1 - at: float(rest)}


def _last_step(estimator: Any) -> Any:
    """The classifier that decides, inside any pipelines, searches, stacks and frozen estimators."""
    if type(estimator).__name__ == "FrozenEstimator":
        return _last_step(estimator.estimator)
    if hasattr(estimator, "steps"):
        return _last_step(estimator.steps[-1][1])
    inner = getattr(estimator, "best_estimator_", getattr(estimator, "final_estimator_", None))
    return estimator if inner is None else _last_step(inner)


def _fitted_parts(estimator: Any) -> Iterator[Any]:
    """The estimator, and all that it wraps: steps, the best of a search, calibrated copies."""
    yield estimator
    is_list = isinstance(estimator, list | tuple)
    for part in estimator if is_list else (getattr(estimator, name, None) for name in _HOLDERS):
        if part is not None:
            yield from _fitted_parts(part)
