"""How many rows each part of an audit gets."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from rpdmw.defense import Defense, Prediction

Item = TypeVar("Item")
Progress = Callable[[str, float], object]  # the part in hand, and the share of the whole done

# What BERT-base reads in about 100 s on 2 cores. Work is counted, not timed, so that runs repeat.
INT8_TOKENS, FLOAT_TOKENS = 800_000, 270_000
MOST_ROWS_AT_ONCE = 512


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // 4 + 4


class Budget:
    """Limits a transformer's work, and any model's time."""

    def __init__(
        self, defense: Defense, scale: float, seconds: float, progress: Progress | None
    ) -> None:
        self.window = getattr(defense.model, "max_tokens", None)
        is_int8 = getattr(defense.model, "precision", None) == "int8"
        self.tokens = (
            scale * (INT8_TOKENS if is_int8 else FLOAT_TOKENS) if self.window else math.inf
        )
        self.seconds, self.progress = seconds, progress or (lambda part, done: None)
        self.spent, self.share, self.ran_out_of_time = 0, 0.0, False
        self.started = time.monotonic()

    def metered(self, defense: Defense) -> Defense:
        """A copy whose work is counted here, also when an attack asks for it."""
        longest = self.window if self.window and defense.method == "none" else math.inf

        def predict(texts: Iterable[str]) -> list[Prediction]:
            batch = list(texts)
            predictions = defense.predict(batch)
            for text, prediction in zip(batch, predictions, strict=True):
                self.spent += prediction.calls * int(min(tokens_in(text), longest))
            return predictions

        metered = copy.copy(defense)
        vars(metered)["predict"] = predict
        return metered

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
