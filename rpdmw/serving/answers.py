"""A prediction in the shape of each API. With `labels_only`, none of them holds a score."""

from dataclasses import dataclass
from typing import Any

from rpdmw.defense import Defense, Prediction
from rpdmw.integrations.transformers import ranked
from rpdmw.models.classifier import is_multi_label
from rpdmw.serving import schemas

_FIELDS = tuple(schemas.Prediction.model_fields)
_WITHOUT_SCORES = ("label", "flagged", "hidden")


@dataclass(frozen=True)
class Answers:
    defense: Defense
    labels_only: bool

    def own(self, prediction: Prediction) -> dict[str, Any]:
        names = _WITHOUT_SCORES if self.labels_only else _FIELDS
        answer = {name: getattr(prediction, name) for name in names}
        return answer | {"label": None} if prediction.abstained else answer

    def hugging_face(self, prediction: Prediction) -> list[dict[str, Any]]:
        if not self.labels_only:
            return ranked(prediction)
        if not is_multi_label(self.defense.model):
            return [{"label": None if prediction.abstained else prediction.label, "score": 1.0}]
        scores = sorted(self._guarded_scores(prediction).items(), key=lambda pair: -pair[1])
        return [{"label": label, "score": score} for label, score in scores]

    def openai(self, prediction: Prediction) -> dict[str, Any]:
        guard = self.defense.guard
        return {
            "flagged": bool(prediction.flagged),
            "categories": {label: label in prediction.flagged for label in guard},
            "category_scores": self._guarded_scores(prediction),
            "category_applied_input_types": {label: ["text"] for label in guard},
            "abstained": prediction.abstained,
            "hidden": prediction.hidden,
        }

    def _guarded_scores(self, prediction: Prediction) -> dict[str, float]:
        if self.labels_only:
            return {label: float(label in prediction.flagged) for label in self.defense.guard}
        return {label: prediction.scores[label] for label in self.defense.guard}
