"""What a `Defense` returns."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str
    score: float  # scores[label]
    scores: dict[str, float]  # each label's mean probability over the votes
    votes: dict[str, int]
    calls: int  # the different variants that the model scored
    agreement: float  # the share of the votes that went to `label`
    repairs: int
    abstained: bool


@dataclass(frozen=True, slots=True)
class Repair:
    start: int
    end: int
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Vote:
    text: str
    label: str
    score: float


@dataclass(frozen=True, slots=True)
class Explanation:
    prediction: Prediction
    repaired: str
    repairs: list[Repair]
    variants: list[Vote]
