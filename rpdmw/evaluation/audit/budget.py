"""How many rows each part of an audit gets."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rpdmw._fast.text import Texts
from rpdmw.defense import Defense
from rpdmw.models.adapters import Wrapper
from rpdmw.models.classifier import Classifier, Probabilities, windower_of

Item = TypeVar("Item")
Progress = Callable[[str, float], object]  # the part in hand, and the share of the whole done

# What BERT-base reads in about 100 s on 2 cores. Work is counted, not timed, so that runs repeat.
INT8_TOKENS, FLOAT_TOKENS = 1_000_000, 270_000
MOST_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class _Metered(Wrapper):
    model: Classifier
    labels: tuple[str, ...]
    budget: "Budget"

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        self.budget.spent += self.budget.tokens_in(texts, whole)
        return self.model.probabilities(texts, whole=whole)


class Budget:
    """Limits a transformer's work, and any model's time."""

    def __init__(
        self, model: Classifier, scale: float, seconds: float, progress: Progress | None
    ) -> None:
        self.windower = windower_of(model)
        tokens = INT8_TOKENS if getattr(model, "precision", None) == "int8" else FLOAT_TOKENS
        self.tokens = scale * tokens if self.windower else math.inf
        self.seconds, self.progress = seconds, progress or (lambda part, done: None)
        self.spent, self.share, self.ran_out_of_time = 0, 0.0, False
        self.started = time.monotonic()

    def metered(self, defense: Defense) -> Defense:
        """The same defence, with its work counted here."""
        if not self.windower:
            return defense
        return defense.replace(model=_Metered(defense.model, defense.labels, self), device="auto")

    def tokens_in(self, texts: Sequence[str], whole: bool = True) -> int:
        return sum(map(len, self.windower.windows(Texts(texts), whole)[0])) if self.windower else 0

    def batches(self, part: str, items: Sequence[Item], until: float) -> Iterator[Sequence[Item]]:
        """Growing batches of `items`, one at least, until that share of the budget is spent."""
        first, done, size = self._used(), 0, 1
        while done < len(items) and size > 0:
            yield items[done : done + size]
            done = min(done + size, len(items))
            # The rows that would still fit, by work and by time, at this part's cost so far.
            by_work, by_time = (
                done * (until - now) / (now - then) if now > then else math.inf
                for now, then in zip(self._used(), first, strict=True)
            )
            fits = min(by_work, by_time)
            self.ran_out_of_time |= by_time < 1 <= by_work and done < len(items)
            size = 0 if fits < 1 else math.ceil(min(fits / 2, 2 * done, MOST_ROWS_AT_ONCE))
            share = done / min(len(items), done + max(fits, 0))
            self.progress(part, self.share + (until - self.share) * share)
        self.share = until

    def _used(self) -> tuple[float, float]:
        return self.spent / self.tokens, (time.monotonic() - self.started) / self.seconds
