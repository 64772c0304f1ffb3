"""What the rest of rpdmw needs from a model."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from rpdmw.models.tokenizer import Windower

Probabilities = NDArray[np.float32]
Margins = Callable[[Probabilities], NDArray[Any]]  # each row's way to another answer, in log odds


@runtime_checkable
class Classifier(Protocol):
    """A text classifier that is safe across threads and can be pickled.

    It may also have `multi_label = True`, if its scores are independent; `thresholds`, if it
    decides by some of its own; and a `windower`, if it reads only so much at once.
    """

    labels: tuple[str, ...]

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        """One row a text and one column a label, independent of batch mates.

        A model with a length limit reads a longer text in windows. With `whole=False` it
        reads only the start, as its source library does.
        """

    def vocabulary(self) -> Collection[str]:
        """The whole, lower-case words that the model knows; empty if it cannot tell.

        A mapping also gives each word's share of the words that the model was trained on.
        """


def is_multi_label(model: Classifier) -> bool:
    return bool(getattr(model, "multi_label", False))


def windower_of(model: Classifier) -> "Windower | None":
    return getattr(model, "windower", None)


def are_plain(model: Classifier, texts: Sequence[str]) -> list[bool]:
    """For each text, whether `whole` makes no difference to its scores."""
    if windower := windower_of(model):
        return windower.are_plain(texts)
    return [True] * len(texts)


def with_margins(model: Classifier, margins: Margins) -> Classifier:
    """Tell a model that rounds which of its answers are close calls."""
    return model.with_margins(margins) if hasattr(model, "with_margins") else model


def logs(scores: NDArray[Any]) -> NDArray[np.float64]:
    """Finite even for a score of 0."""
    return np.log(np.maximum(scores, 1e-30), dtype=np.float64)


def centred(logits: NDArray[Any]) -> NDArray[Any]:
    """A softmax ignores a shift of all logits, which pooling and comparing would not."""
    return logits - logits.mean(axis=1, keepdims=True)


def log_odds(scores: NDArray[Any]) -> NDArray[np.float64]:
    bounded = np.clip(scores.astype(np.float64), 1e-30, 1 - 1e-9)
    return np.log(bounded) - np.log1p(-bounded)


def sigmoid(logits: NDArray[Any]) -> Probabilities:
    return np.exp(-np.logaddexp(0, -logits.astype(np.float64))).astype(np.float32)


def softmax(logits: NDArray[Any]) -> Probabilities:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)
