"""A classifier behind a defence method."""

from rpdmw.defense.defense import Defense
from rpdmw.defense.published import Ird, Rpd
from rpdmw.defense.results import Explanation, Prediction, Repair, Vote
from rpdmw.defense.settings import Settings
from rpdmw.defense.shield import Shield
from rpdmw.defense.smooth import Certificate, Smooth, certified_accuracy
from rpdmw.defense.toolkit import Toolkit, Verdict

__all__ = [
    "Certificate",
    "Defense",
    "Explanation",
    "Ird",
    "Prediction",
    "Repair",
    "Rpd",
    "Settings",
    "Shield",
    "Smooth",
    "Toolkit",
    "Verdict",
    "Vote",
    "certified_accuracy",
]
