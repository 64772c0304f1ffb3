"""Models that live in the caller's process, as classifiers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rpdmw.errors import Error
from rpdmw.models.classifier import (
    Classifier,
    Margins,
    Probabilities,
    is_multi_label,
    windower_of,
    with_margins,
)
from rpdmw.tables import label_key

BATCH_TEXTS = 1024
SUM_TOLERANCE = 0.02  # room for half precision and for rounded scores


@dataclass(eq=False)
class FunctionClassifier:
    """A function from a list of texts to a row of probabilities for each."""

    function: Callable[[list[str]], Any]
    labels: tuple[str, ...]
    multi_label: bool = False

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        result = np.empty((len(texts), len(self.labels)), np.float32)
        for start in range(0, len(texts), BATCH_TEXTS):
            batch = list(texts[start : start + BATCH_TEXTS])
            count = len(batch)  # the function may change its list
            result[start : start + count] = self._checked(self.function(batch), count)
        return result

    def vocabulary(self) -> Collection[str]:
        return frozenset()

    def _checked(self, output: Any, count: int) -> Probabilities:
        if hasattr(output, "detach"):  # a torch tensor
            output = output.detach().float().cpu().numpy()
        names = list(map(str, getattr(output, "columns", ())))
        if sorted(names) == sorted(self.labels):  # a data frame, which names its own order
            output = np.asarray(output)[:, list(map(names.index, self.labels))]
        try:
            rows = np.asarray(output, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise Error(f"The model must return rows of numbers, one a text: {error}.") from error
        if rows.shape != (count, len(self.labels)):
            raise Error(
                f"The model returned the shape {rows.shape} for {count} texts and "
                f"{len(self.labels)} labels. It must give a row a text and a column a label."
            )
        valid = ((rows >= 0) & (rows <= 1 + SUM_TOLERANCE)).all(axis=1)
        advice = ". If they are logits, apply a sigmoid."
        if not self.multi_label:
            valid &= np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE
            advice = (
                " that sum to 1. If they are logits, apply a softmax. "
                "If each label has a score of its own, set multi_label."
            )
        if not valid.all():
            wrong = rows[valid.argmin()]
            raise Error(f"The model returned {wrong}, which are not probabilities{advice}")
        return rows


class Wrapper:
    """Stands for another classifier, and passes on whatever a subclass leaves alone."""

    model: Classifier
    labels: tuple[str, ...]
    margins: Margins | None = None

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        return self.model.probabilities(texts, whole=whole)

    def vocabulary(self) -> Collection[str]:
        return self.model.vocabulary()

    @property
    def multi_label(self) -> bool:
        return is_multi_label(self.model)

    @property
    def windower(self) -> Any:
        return windower_of(self.model)

    @property
    def precision(self) -> str | None:
        return getattr(self.model, "precision", None)

    @property
    def thresholds(self) -> dict[str, float]:
        names = dict(zip(self.model.labels, self.labels, strict=True))
        return {names[old]: cut for old, cut in getattr(self.model, "thresholds", {}).items()}

    def with_margins(self, margins: Margins) -> Self:
        other = object.__new__(type(self))  # `copy` goes by `__reduce__`, which may load it again
        vars(other).update(vars(self), model=with_margins(self.model, margins), margins=margins)
        return other


class RenamedClassifier(Wrapper):
    """Another classifier, with new names for its labels."""

    def __init__(self, model: Classifier, labels: tuple[str, ...]) -> None:
        if len(labels) != len(model.labels):
            raise Error(f"Got {len(labels)} labels for a model that has {model.labels}.")
        own = list(map(label_key, model.labels))
        pairs = zip(own, map(label_key, labels), strict=True)
        if any(new != old and new in own for old, new in pairs):
            raise Error(f"labels= renames the model's {model.labels} in order; it cannot reorder.")
        self.model, self.labels = model, labels


def checked_labels(labels: Any) -> tuple[str, ...]:
    if isinstance(labels, str | bytes | Mapping | set | frozenset) or not np.iterable(labels):
        raise Error(f"labels must be a list in the order of the model's columns, not {labels!r}.")
    names = tuple(map(str, labels))
    if len(names) < 2 or len(set(names)) < len(names):
        raise Error(f"A classifier needs two or more different labels, not {names}.")
    return names
