"""What an audit found."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

from rpdmw.defense import Defense
from rpdmw.defense.config_writer import write_config
from rpdmw.evaluation.audit import advice, operating
from rpdmw.evaluation.audit.findings import Findings, Row
from rpdmw.evaluation.audit.views import describe, write_audit_page
from rpdmw.evaluation.page import public_name

FEW_ATTACKS = 20
DOUBT = 5  # say so when a loss of this many times the allowed one cannot be ruled out


class AuditReport:
    """The result of `audit`.

    Attributes:
        recommended: The name of the method to use, which may be `none`.
        reason: Why, in one sentence.
        methods: Each method's figures, by its name.
        notes: What these rows were too few to show.
        defense: The recommended defence, with a new secret of its own.
    """

    def __init__(
        self,
        bare: Defense,
        findings: Findings,
        targets: advice.Targets,
        tuning: list[Row],
        about: dict[str, Any],
    ) -> None:
        self._findings, self._targets, self._tuning, self._about = findings, targets, tuning, about
        self.methods = {name: findings.figures(trial) for name, trial in findings.trials.items()}
        self.recommended, against = advice.recommend(
            findings, self.methods, targets, about["labelled"]
        )
        self.reason = advice.reason(findings, self.methods, self.recommended, against)
        for name, figures in self.methods.items():
            figures["objection"] = against.get(name)
            for label, change in advice.recall_changes(findings, findings.trials[name]).items():
                own = {
                    "recall_change": 0 - change.loss,
                    "recall_change_interval": change.interval(),
                }
                figures["classes"][label] |= own
        self.notes = list(self._notes())
        best = vars(findings.trials[self.recommended].defense.settings)
        chosen = {name: best[name] for name in ("method", "threshold", "min_score")}
        self.defense = bare.replace(**chosen, seed=None)

    def summary(self) -> dict[str, Any]:
        """All figures, and no text. Each interval is at 95%."""
        findings, model = self._findings, self.defense.settings.model
        is_named = isinstance(model, str | PathLike)
        return {
            "model": public_name(str(model)) if is_named else type(model).__name__,
            "recommended": self.recommended,
            "reason": self.reason,
            "notes": self.notes,
            "guard": list(self.defense.guard),
            **vars(self._targets),
            **self._about,
            "tuning_rows": len(self._tuning),
            "clean_rows": len(findings.rows),
            "disguised_rows": len({disguise.row.number for disguise in findings.disguises}),
            "attacked_rows": len(findings.trials["none"].attacks),
            "methods": self.methods,
        }

    def write_page(self, path: str | PathLike[str], texts: bool = True) -> None:
        """One HTML file. With `texts=False` it holds no word of any row."""
        write_audit_page(path, self.summary(), self._findings if texts else None)

    def write_config(self, path: str | PathLike[str]) -> None:
        """The recommended defence as TOML, without a seed."""
        write_config(path, self.defense.settings)

    def __str__(self) -> str:
        return describe(self.summary())

    def _notes(self) -> Iterator[str]:
        findings, targets, best = self._findings, self._targets, self.methods[self.recommended]
        if missed := targets.missed(best):
            yield f"On the rows that did not choose it, the setting {missed}."
        harmless = sum(not findings.is_target(row.label) for row in self._tuning)
        for rate, rows, kind in (
            (targets.false_positive_rate, harmless, "harmless rows"),
            (1 - (targets.target_accuracy or 1), len(self._tuning), "rows"),
        ):
            if rate and rows < (needed := operating.rows_needed(rate)):
                yield (
                    f"{rows:,} {kind} chose the setting, and this target needs {needed:,} to be "
                    "likely to hold."
                )
        if not self._about["labelled"]:
            yield (
                "The rows have no labels, so the bare model's answers stand in, and each changed "
                "answer counts as a loss. To learn whether it is one, label them, or name their "
                "labels with --label-column."
            )
        lows = {
            label: figures["recall_change_interval"][0]
            for label, figures in best["classes"].items()
            if "recall_change" in figures
        }
        label = min(lows, key=lows.__getitem__)
        if self.recommended != "none" and -lows[label] > DOUBT * targets.max_clean_loss:
            yield (
                f"The rows of {advice.texts_of(findings, label)} are too few "
                f"({best['classes'][label]['rows']:,}) to rule out a loss of up to "
                f"{-100 * lows[label]:.0f} points of recall."
            )
        if not findings.targets:
            yield "No row has a guarded label, so nothing was disguised or attacked."
        elif (attacked := len(findings.trials["none"].attacks)) < FEW_ATTACKS:
            yield f"The attack met too few rows to tell much ({attacked}). Add rows or budget."
        if cut := self._about["cut_rows"]:
            yield f"{cut:,} texts were too long for the budget, and only their start was read."
        if self._about["ran_out_of_time"]:
            yield "The time limit cut the rows short, so another run may use more or fewer."
