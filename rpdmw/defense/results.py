"""What a `Defense` returns."""

import difflib
import re
from dataclasses import dataclass
from itertools import accumulate

# Comparing takes time quadratic in the words at worst, so a long text is compared in stretches.
WORDS_COMPARED_AT_ONCE = 500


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


def differences(text: str, repaired: str) -> list[Repair]:
    """The runs of words in `text` that differ in `repaired`."""
    old, new = re.findall(r"\s+|\S+", text), re.findall(r"\s+|\S+", repaired)
    starts = [0, *accumulate(map(len, old))]
    found, i, j = [], 0, 0
    while i < len(old) or j < len(new):
        stretches = old[i : i + WORDS_COMPARED_AT_ONCE], new[j : j + WORDS_COMPARED_AT_ONCE]
        steps = difflib.SequenceMatcher(str.isspace, *stretches, autojunk=False).get_opcodes()
        more = i + len(stretches[0]) < len(old) or j + len(stretches[1]) < len(new)
        if more and len(steps) > 1 and steps[-1][0] != "equal":
            steps.pop()  # cut short by the stretch, so it starts the next one
        for kind, a, b, c, d in steps:
            if kind != "equal":
                start, end = starts[i + a], starts[i + b]
                found.append(Repair(start, end, text[start:end], "".join(new[j + c : j + d])))
        i, j = i + steps[-1][2], j + steps[-1][4]
    return found
