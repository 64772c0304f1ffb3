"""What a defence method works with, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from rpdmw._fast.text import Texts
from rpdmw._fast.wordmap import number_distinct
from rpdmw.models.classifier import Classifier, Probabilities
from rpdmw.perturb import Perturber, Repairer
from rpdmw.stages import stage


@dataclass(slots=True)
class Verdict:
    """The variants of one text that the model scored."""

    variants: Sequence[str]
    probabilities: Probabilities  # a row a variant
    votes: Sequence[int]  # how many votes each variant stands for
    by_majority: bool = False  # otherwise the highest mean probability wins
    repaired: str | None = None
    repairs: int = 0
    abstain: bool = False


@dataclass(frozen=True)
class Toolkit:
    model: Classifier
    perturber: Perturber
    repairer: Repairer
    bold_repairer: Repairer

    def score(self, texts: Sequence[str], whole: bool = True) -> Probabilities:
        """The model's probabilities. Equal texts go through it once."""
        batch = texts if isinstance(texts, Texts) else Texts(texts)
        numbers = number_distinct(batch)
        distinct = batch.take({number: row for row, number in enumerate(numbers)}.values())
        with stage("classify"):
            return self.model.probabilities(distinct, whole=whole)[numbers]

    def vote(self, variants: Sequence[Sequence[str]], by_majority: bool = False) -> list[Verdict]:
        """A verdict for each text's variants, from one model call. Equal ones are scored once."""
        tallies: list[dict[str, int]] = [{} for _ in variants]
        for tally, of_text in zip(tallies, variants, strict=True):
            for variant in of_text:
                tally[variant] = tally.get(variant, 0) + 1
        scored = self.score([variant for tally in tallies for variant in tally])
        bounds = pairwise(accumulate(map(len, tallies), initial=0))
        return [
            Verdict(list(tally), scored[start:end], list(tally.values()), by_majority)
            for tally, (start, end) in zip(tallies, bounds, strict=True)
        ]
