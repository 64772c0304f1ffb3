"""The replacements worth trying in one text, for attacks, generated examples and training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from random import Random

from rpdmw._fast.words import word_places
from rpdmw.evaluation.attack.kinds import Kind, Target
from rpdmw.evaluation.attack.search import Edits
from rpdmw.perturb.changes import applied
from rpdmw.perturb.language import Language

# Slips in these change what a text means, or nothing at all.
SPARED_WORDS = frozenset(
    "a an the and or but of to in on at by for with as is are was were it its this that i "  # noqa: SIM905
    "not no nor never".split()
)


@dataclass(frozen=True)
class Candidates:
    text: str
    words: int = 0  # in the whole text
    spans: list[tuple[int, int]] = field(default_factory=list)
    options: list[list[str]] = field(default_factory=list)  # for each span

    @classmethod
    def of(
        cls,
        text: str,
        kinds: Sequence[Kind],
        random: Random,
        language: Language,
        is_wanted: Callable[[str], bool] = bool,  # of a word in lower case
    ) -> "Candidates":
        """The kinds take turns in each word's list."""
        places = word_places([text])
        targets = [
            Target(0, text, start, end, random, language)
            for _, start, end in places
            if (word := text[start:end].lower()) not in SPARED_WORDS and is_wanted(word)
        ]
        found = cls(text, len(places))
        for target, *lists in zip(targets, *(kind(list(targets)) for kind in kinds), strict=True):
            options = dict.fromkeys(chain.from_iterable(zip_longest(*lists)))
            if kept := [new for new in options if new is not None and new != target.word]:
                found.spans.append((target.start, target.end))
                found.options.append(kept)
        return found

    def edited(self, edits: Edits) -> str:
        return applied(self.text, [(*self.spans[word], edits[word]) for word in sorted(edits)])
