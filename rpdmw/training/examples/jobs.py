"""What a generator is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rpdmw.models.classifier import Classifier
from rpdmw.training.corpus import Example
from rpdmw.training.examples.kinds import Kind
from rpdmw.training.examples.wording import Wording


@dataclass(frozen=True)
class Job:
    """One variant to make."""

    example: Example
    name: str
    kind: Kind
    number: int  # counts the variants of one example and kind


@dataclass(frozen=True)
class Draft:
    text: str
    problem: str | None = None  # a reason to reject it that only the generator can know
    details: Mapping[str, Any] = field(default_factory=dict)  # become columns of its row


@dataclass(frozen=True)
class Setup:
    examples: Sequence[Example]  # the whole input, of which the jobs may cover a part
    labels: tuple[str, ...]
    model: Classifier | None
    wording: Wording
    seed: int
    options: Mapping[str, Any]  # the generator's own


# Gives one draft a job, in their order.
Generator = Callable[[Sequence[Job], Setup], Iterable[Draft]]
