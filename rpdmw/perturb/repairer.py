"""`repair`: undoes disguises and typos, the same way every time."""

import copy
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from rpdmw.hooks import Registry, listed
from rpdmw.limits import checked_texts
from rpdmw.perturb import repairs as built_ins
from rpdmw.perturb.language import Language
from rpdmw.perturb.protection import Protected, Protection
from rpdmw.perturb.repairs.step import Step, Suspect, compile_step
from rpdmw.perturb.word_files import Dictionary, declared_words

DEFAULT_REPAIRS = ("characters", "symbols", "spaced-letters", "split-words", "spelling")


class Repairer:
    """Runs repair steps in order. Each changes only the places that it finds suspect.

    `vocabulary` holds a model's words, which are never corrected. A `bold` repairer also touches
    what may be names, code or rare words; its output is for a model, not for people.
    """

    def __init__(
        self,
        steps: Any = DEFAULT_REPAIRS,
        *,
        vocabulary: Iterable[str] = (),
        dictionary: Dictionary | None = None,
        protect: Protected = (),
        bold: bool = False,
    ) -> None:
        self._names = listed(steps)
        self.bold = bold
        words = vocabulary.keys() if isinstance(vocabulary, Mapping) else vocabulary
        self.language = Language(dictionary).with_model_words(checked_texts(words))
        self.language.user_words |= declared_words(self._entries())
        declared = (getattr(entry.value, "protect", ()) for entry in self._entries())
        self.protection = Protection(protect, *declared)

    def adapted(self, language: Language, bold: bool) -> "Repairer":
        other = copy.copy(self)
        other.language, other.bold = language, bold
        return other

    def _entries(self) -> list[Any]:
        registry = Registry("repairs", built_ins)
        return [registry.resolve(name) for name in self._names]

    @cached_property
    def _steps(self) -> list[Step]:
        return [compile_step(entry, self.language, self.bold) for entry in self._entries()]

    def repair(self, texts: Iterable[str]) -> list[str]:
        return self.repair_and_count(checked_texts(texts))[0]

    def repair_and_count(self, texts: list[str]) -> tuple[list[str], list[int]]:
        """The repaired texts, and how many changes each one got."""
        texts, counts = list(texts), [0] * len(texts)
        for step in self._steps:
            suspects = [
                Suspect(row, texts[row], start, end) for row, start, end in step.find(texts)
            ]
            if self.protection:
                suspects = self._unprotected(suspects)
            fixes = zip(suspects, step.fix(suspects), strict=True) if suspects else ()
            changes = [(s, fix) for s, fix in fixes if fix is not None and fix != s.word]
            for row, group in groupby(changes, key=lambda change: change[0].row):
                pieces, done = [], 0
                for suspect, fix in group:
                    if suspect.start >= done:
                        pieces += [suspect.text[done : suspect.start], fix]
                        done = suspect.end
                        counts[row] += 1
                texts[row] = "".join(pieces) + texts[row][done:]
        return texts, counts

    def _unprotected(self, suspects: list[Suspect]) -> list[Suspect]:
        kept = []
        for _, group in groupby(suspects, key=attrgetter("row")):
            in_text = list(group)
            spans = self.protection.spans(in_text[0].text)
            ends = [end for _, end in spans]
            for suspect in in_text:
                following = bisect_right(ends, suspect.start)
                if following == len(spans) or spans[following][0] >= suspect.end:
                    kept.append(suspect)
        return kept

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_steps"}


@cache
def _english_repairer() -> Repairer:
    return Repairer()


def repair(texts: Iterable[str], **settings: Any) -> list[str]:
    """Each text, repaired. `settings` are those of `Repairer`; keep one to reuse them."""
    return (Repairer(**settings) if settings else _english_repairer()).repair(texts)
