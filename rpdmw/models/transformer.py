"""A transformer as a classifier: windows in, pooled probabilities out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.text import Texts
from rpdmw.errors import Error
from rpdmw.models.classifier import Margins, Probabilities, centred, sigmoid, softmax
from rpdmw.models.tokenizer import Ids, Windower
from rpdmw.stages import stage

Logits = NDArray[np.float32]
Runner = Callable[[list[Ids]], Logits]  # one row a window

SHARD_BYTES = 1 << 20


@dataclass(eq=False)
class TransformerClassifier:
    labels: tuple[str, ...]
    device: str
    precision: str
    windower: Windower = field(repr=False)
    run: Runner = field(repr=False)
    # Sessions cannot be pickled, so a pickle holds the call that opens the model again.
    reopen: Callable[[], "TransformerClassifier"] = field(repr=False)
    run_exactly: Runner | None = field(default=None, repr=False)
    close_call: float = 0.0  # in log odds; a text this near to another answer is run exactly
    multi_label: bool = False
    margins: Margins | None = field(default=None, repr=False)

    def with_margins(self, margins: Margins | None) -> "TransformerClassifier":
        return replace(self, margins=margins)

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        packed = texts if isinstance(texts, Texts) else Texts(texts)
        result = np.empty((len(packed), len(self.labels)), np.float32)
        if len(packed):
            for first, shard in packed.shards(1 + packed.nbytes // SHARD_BYTES):
                result[first : first + len(shard)] = self._scores(self._logits(shard, whole))
        if not np.isfinite(result).all():
            raise Error(f'The model gave a NaN or an infinity in {self.precision}. Try "fp32".')
        return result

    def vocabulary(self) -> frozenset[str]:
        return self.windower.whole_words

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopen, (), {"margins": self.margins}

    def _logits(self, texts: Texts, whole: bool) -> Logits:
        with stage("encode"):
            windows, bounds = self.windower.windows(texts, whole)
        logits = self._comparable(self.run(windows))
        pooled = pool(logits, bounds)
        if self.run_exactly:
            is_clear = self._margins(pooled) >= self.close_call  # not so after an overflow to NaN
            deciding = [
                bounds[text] + window
                for text in np.flatnonzero(~is_clear)
                for window in set(logits[bounds[text] : bounds[text + 1]].argmax(axis=0))
            ]
            if deciding:
                exact = self.run_exactly([windows[i] for i in deciding])
                logits[deciding] = self._comparable(exact)
                pooled = pool(logits, bounds)
        return pooled

    def _scores(self, logits: Logits) -> Probabilities:
        return sigmoid(logits) if self.multi_label else softmax(logits)

    def _margins(self, logits: Logits) -> NDArray[Any]:
        if self.margins:
            return self.margins(self._scores(logits))
        return decisive_gaps(logits, logits, self.multi_label)

    def _comparable(self, logits: Logits) -> Logits:
        return logits if self.multi_label else centred(logits)


def decisive_gaps(values: Logits, logits: Logits, multi_label: bool) -> NDArray[Any]:
    """`values` in the direction in which each row of `logits` is nearest to another answer."""
    rows = np.arange(len(logits))
    if multi_label:
        nearest = np.abs(logits).argmin(axis=1)
        return values[rows, nearest] * np.copysign(1, logits[rows, nearest])
    second, best = np.argsort(logits, axis=1)[:, -2:].T
    return values[rows, best] - values[rows, second]


def pool(logits: Logits, bounds: NDArray[np.intp]) -> Logits:
    """Each label's strongest evidence in any window. A mean would let padding outvote content."""
    return np.maximum.reduceat(logits, bounds[:-1], axis=0)
