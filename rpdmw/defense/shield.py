"""`shield`, the default defence."""

from dataclasses import dataclass

from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.stages import stage


@dataclass(frozen=True)
class Shield:
    def __call__(self, toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
        with stage("repair"):
            repaired, counts = toolkit.bold_repairer.repair_and_count(texts)
        verdicts = toolkit.vote([[text] for text in repaired])
        for verdict, text, count in zip(verdicts, repaired, counts, strict=True):
            verdict.repaired, verdict.repairs = text, count
        return verdicts
