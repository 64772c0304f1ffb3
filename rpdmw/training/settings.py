"""What can be set about a training run."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any

from rpdmw.errors import Error
from rpdmw.limits import checked_count, checked_fraction


def _setting(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Settings:
    """Each is a keyword of `train` and an option of `rpdmw train`. None leaves it to the model."""

    epochs: int | None = _setting(None, "passes over the rows (default: by their number)")
    batch_size: int = _setting(32, "rows a step, each with its variant")
    learning_rate: float | None = _setting(None, "the peak (default: by the model)")
    consistency: float = _setting(0.5, "the weight of agreement between a text and its variant")
    class_weighting: float = _setting(0.5, "0 weighs all rows alike, and 1 all classes")
    validation: float = _setting(0.1, "the share of rows held out to choose an epoch and calibrate")
    max_tokens: int = _setting(1500, "how much of a text one training step reads")
    embedding: int = _setting(300, "the CNN's numbers a word")
    filters: int = _setting(100, "the CNN's filters of each width")
    dropout: float = _setting(0.5, "the CNN's dropout")
    linear: float | None = _setting(None, "the CNN's linear path's weight (default: 5, plain 0)")
    distil: float | None = _setting(None, "the share of a classifier's own scores in its targets")
    hold: float = _setting(0.5, "the share of a distilled classifier's weights that stays")
    disguises: float = _setting(0, "the share of a transformer's variants that are disguises")
    seed: int = _setting(0, "fixes the split, the first weights and every draw")

    def __post_init__(self) -> None:
        if self.epochs is not None:
            checked_count("epochs", self.epochs, 1, 100_000)
        for name in ("batch_size", "max_tokens"):
            checked_count(name, getattr(self, name), 1, 1_000_000)
        for name in ("embedding", "filters"):
            checked_count(name, getattr(self, name), 1, 800)  # keeps a graph under ONNX's 2 GB
        checked_count("seed", self.seed, 0, 2**63 - 1)
        for name in ("class_weighting", "distil", "hold", "disguises"):
            checked_fraction(name, getattr(self, name) or 0)
        for name in ("validation", "dropout"):
            if checked_fraction(name, getattr(self, name)) == 1:
                raise Error(f"{name} must be below 1.")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise Error(f"learning_rate must be above 0, not {self.learning_rate!r}.")
        for name in ("consistency", "linear"):
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise Error(f"{name} must be 0 or more, not {getattr(self, name)!r}.")

    def completed(self, plain: bool) -> "Settings":
        """A plain run is the published baseline, with no linear path or distilling unless asked."""
        usual = {"linear": 0, "distil": 0} if plain else {"linear": 5}
        return replace(self, **{k: v for k, v in usual.items() if getattr(self, k) is None})


NAMES = tuple(setting.name for setting in fields(Settings))
