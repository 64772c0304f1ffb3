"""Black-box attacks on a whole defended system."""

from rpdmw.evaluation.attack.kinds import Target
from rpdmw.evaluation.attack.report import AttackReport, Example
from rpdmw.evaluation.attack.run import attack

__all__ = ["AttackReport", "Example", "Target", "attack"]
