"""What an attack found."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from rpdmw.evaluation.metrics import wilson_interval


@dataclass(frozen=True)
class Example:
    original: str
    label: str
    text: str  # the query that came back wrong, or else the most harmful one
    predicted_label: str
    outcome: str  # "fooled", "resisted", or "wrong" if the original was already misclassified
    queries: int
    words_changed: float  # as a share of the original's words
    attacked: bool  # not if it was wrong already, or has no guarded label to escape


@dataclass(frozen=True)
class AttackReport:
    examples: list[Example]

    def _count(self, *outcomes: str) -> int:
        return sum(example.outcome in outcomes for example in self.examples)

    @property
    def rows(self) -> int:
        return len(self.examples)

    @property
    def clean_accuracy(self) -> float:
        return self._count("fooled", "resisted") / self.rows

    @property
    def attacked_accuracy(self) -> float:
        return self._count("resisted") / self.rows

    @property
    def success_rate(self) -> float:
        """The share of the attacked texts that were turned."""
        return self._count("fooled") / max(1, sum(e.attacked for e in self.examples))

    @property
    def queries(self) -> float:
        """The mean for a text that was attacked, not counting the original."""
        return fmean([e.queries for e in self.examples if e.attacked] or [0])

    @property
    def words_changed(self) -> float:
        """The mean share of words changed in the successes."""
        return fmean([e.words_changed for e in self.examples if e.outcome == "fooled"] or [0])

    def summary(self) -> dict[str, Any]:
        """The figures, with 95% Wilson intervals."""
        return {
            "rows": self.rows,
            "clean_accuracy": self.clean_accuracy,
            "clean_interval": wilson_interval(self._count("fooled", "resisted"), self.rows),
            "attacked_accuracy": self.attacked_accuracy,
            "attacked_interval": wilson_interval(self._count("resisted"), self.rows),
            "attacked_rows": sum(example.attacked for example in self.examples),
            "success_rate": self.success_rate,
            "queries": self.queries,
            "words_changed": self.words_changed,
        }
