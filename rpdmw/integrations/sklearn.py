"""A defended classifier and a repair step for scikit-learn."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from rpdmw.defense import Defense, Prediction
from rpdmw.evaluation.metrics import match_labels
from rpdmw.perturb import repair


class _TakesTexts(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class DefendedClassifier(ClassifierMixin, _TakesTexts):
    """Defends `estimator`: a pipeline from raw texts, which `fit` trains, or any other model.

    Wrap a fitted pipeline in `sklearn.frozen.FrozenEstimator` to keep it as it is.
    """

    def __init__(
        self,
        estimator: Any = "sentiment",
        *,
        method: str = "shield",
        seed: int | None = None,
        device: str = "auto",
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.seed = seed
        self.device = device

    def fit(self, X: Iterable[str] | None, y: Any = None, **fit_params: Any) -> Self:
        model = self.estimator
        if hasattr(model, "fit"):
            model = self.estimator_ = clone(model).fit(X, y, **fit_params)
        self.defense_ = Defense(model, method=self.method, seed=self.seed, device=self.device)
        labels = self.defense_.labels
        if hasattr(model, "classes_"):
            spelt = list(model.classes_)
        else:  # answer as `y` spells the labels, such as 0 and 1, or scoring would find no match
            given = [] if y is None else np.unique(y).tolist()
            known = dict(zip(match_labels(given, labels), given, strict=True))
            is_numeric = bool(given) and not isinstance(given[0], str)
            spelt = [known.get(name, i if is_numeric else name) for i, name in enumerate(labels)]
        self._class_of = dict(zip(labels, spelt, strict=True))
        self.classes_ = np.unique(spelt)
        return self

    def _predictions(self, X: Iterable[str]) -> list[Prediction]:
        check_is_fitted(self)
        return self.defense_.predict(X)

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        classes = [self._class_of[prediction.label] for prediction in self._predictions(X)]
        return np.array(classes, dtype=self.classes_.dtype)

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        """Mean probabilities over the variants. In a close vote the winner's can be the lower."""
        predictions = self._predictions(X)
        labels = sorted(self._class_of, key=self._class_of.__getitem__)
        rows = np.array([[p.scores[label] for label in labels] for p in predictions], dtype=float)
        rows = rows.reshape(-1, len(labels))
        return rows / rows.sum(axis=1, keepdims=True)


class RepairTransformer(TransformerMixin, _TakesTexts):
    """`rpdmw.repair` as the first step of a pipeline. It learns nothing."""

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        return self

    def transform(self, X: Iterable[str]) -> list[str]:
        return repair(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
