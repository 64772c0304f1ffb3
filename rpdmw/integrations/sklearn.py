"""A defended classifier and a repair step for scikit-learn."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from rpdmw.defense import Defense, Prediction
from rpdmw.errors import Error
from rpdmw.evaluation.labels import match_labels
from rpdmw.perturb import repair
from rpdmw.perturb.secret import Seed

_OWN_SETTINGS = ("method", "seed", "device", "guard", "threshold")


class _Secret:
    """scikit-learn prints every parameter of an estimator."""

    def __repr__(self) -> str:
        return "(secret)"


class _SecretNumber(_Secret, int): ...


class _SecretText(_Secret, str): ...


class _SecretBytes(_Secret, bytes): ...


_SECRETS = {int: _SecretNumber, str: _SecretText, bytes: _SecretBytes}


class _TakesTexts(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class DefendedClassifier(ClassifierMixin, _TakesTexts):
    """Defends `estimator`: a pipeline from raw texts, which `fit` trains, or any other model.

    Wrap a fitted pipeline in `sklearn.frozen.FrozenEstimator` to keep it as it is. Arguments are
    those of `Defense`, and `settings` holds any others. For a multi-label model, `predict` gives a
    column for each label, with 1 where it is flagged.
    """

    def __init__(
        self,
        estimator: Any = "sentiment",
        *,
        method: str = "shield",
        seed: Seed = None,
        device: str = "auto",
        guard: Any = None,
        threshold: Any = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.seed = seed
        self.device = device
        self.guard = guard
        self.threshold = threshold
        self.settings = settings

    @classmethod
    def of(cls, estimator: Any, **settings: Any) -> Self:
        own = {name: settings.pop(name) for name in _OWN_SETTINGS if name in settings}
        return cls(estimator, **own, settings=settings or None)

    def fit(self, X: Iterable[str] | None, y: Any = None, **fit_params: Any) -> Self:
        model = self.estimator
        if hasattr(model, "fit"):
            model = self.estimator_ = clone(model).fit(X, y, **fit_params)
        settings = {name: getattr(self, name) for name in _OWN_SETTINGS} | (self.settings or {})
        if settings.get("min_score") or settings.get("abstain_below"):
            raise Error("A scikit-learn classifier cannot abstain. Use rpdmw.Defense for that.")
        self.defense_ = Defense(model, **settings)
        labels = self.defense_.labels
        if self.defense_.decision.multi_label:
            spelt = list(range(len(labels)))
        elif hasattr(model, "classes_"):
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
        predictions = self._predictions(X)
        if self.defense_.decision.multi_label:
            flags = [[label in p.flagged for label in self._class_of] for p in predictions]
            return np.array(flags, dtype=int).reshape(-1, len(self._class_of))
        classes = [self._class_of[prediction.label] for prediction in predictions]
        return np.array(classes, dtype=self.classes_.dtype)

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        """The defended scores. Under a threshold or a majority, the label's can be the lower."""
        predictions = self._predictions(X)
        labels = sorted(self._class_of, key=self._class_of.__getitem__)
        rows = np.array([[p.scores[label] for label in labels] for p in predictions], dtype=float)
        rows = rows.reshape(-1, len(labels))
        return rows if self.defense_.decision.multi_label else rows / rows.sum(1, keepdims=True)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "seed" and type(value) in _SECRETS:
            value = _SECRETS[type(value)](value)
        elif name == "settings" and type(seed := (value or {}).get("seed")) in _SECRETS:
            value = value | {"seed": _SECRETS[type(seed)](seed)}
        super().__setattr__(name, value)


class RepairTransformer(TransformerMixin, _TakesTexts):
    """`rpdmw.repair` as the first step of a pipeline. It learns nothing."""

    def __init__(self) -> None:
        # Under `set_config(transform_output="pandas")` a vectorizer would read the column's name.
        self.set_output(transform="default")

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        return self

    def transform(self, X: Iterable[str]) -> list[str]:
        return repair(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """One text in and one text out, under the name that it came with."""
        return np.asarray(["text"] if input_features is None else input_features, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
