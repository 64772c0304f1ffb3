"""What an attacker may do."""

from dataclasses import dataclass

from rpdmw.defense.decision import Decision
from rpdmw.hooks import Registered
from rpdmw.perturb.language import Language


@dataclass(frozen=True)
class Settings:
    kinds: list[Registered]
    queries: int
    edit_share: float
    least_edits: int
    scores: bool
    secret: bytes
    language: Language
    decision: Decision
