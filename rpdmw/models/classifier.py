"""What the rest of rpdmw needs from a model."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.float32]


@runtime_checkable
class Classifier(Protocol):
    """A text classifier that is safe across threads and can be pickled."""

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


def softmax(logits: NDArray[Any]) -> Probabilities:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)
