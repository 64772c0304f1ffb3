"""`repair`: undoes disguises and typos, the same way every time."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

from rpdmw.hooks import Registry, listed
from rpdmw.limits import checked_texts
from rpdmw.perturb import repairs as built_ins
from rpdmw.perturb.language import Language, as_language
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
        language: str | Language | None = None,
    ) -> None:
        self._names = listed(steps)
        self.bold = bold
        words = vocabulary.keys() if isinstance(vocabulary, Mapping) else vocabulary
        entries = self._entries()
        self.language = as_language(language, dictionary).with_user_words(declared_words(entries))
        if model_words := checked_texts(words):
            self.language = self.language.with_model_words(model_words)
        declared = (getattr(entry.value, "protect", ()) for entry in entries)
        self.protection = Protection(protect, *declared)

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
        for row, fixes in self._apply(texts):
            counts[row] += len(fixes)
        return texts, counts

    def changes(self, text: str) -> list[tuple[int, int, str]]:
        """Each span of `text` that is repaired, with what it becomes."""
        texts = [text]
        origins = list(range(len(text)))  # of each character; -1 for a new one
        for _, fixes in self._apply(texts):
            pieces, done = [], 0
            for start, end, fix in fixes:
                pieces += origins[done:start] + [-1] * len(fix)
                done = end
            origins = pieces + origins[done:]
        kept = [(-1, -1), *(pair for pair in enumerate(origins) if pair[1] >= 0)]
        return [
            (old + 1, next_old, texts[0][new + 1 : next_new])
            for (new, old), (next_new, next_old) in pairwise([*kept, (len(origins), len(text))])
            if (next_new, next_old) != (new + 1, old + 1)
        ]

    def _apply(self, texts: list[str]) -> Iterator[tuple[int, list[tuple[int, int, str]]]]:
        """Repair `texts` in place. Yields each row that a step changes, with those changes."""
        for step in self._steps:
            suspects = [
                Suspect(row, texts[row], start, end) for row, start, end in step.find(texts)
            ]
            if self.protection:
                suspects = self._unprotected(suspects)
            answers = zip(suspects, step.fix(suspects), strict=True) if suspects else ()
            changes = [(s, fix) for s, fix in answers if fix is not None and fix != s.word]
            for row, group in groupby(changes, key=lambda change: change[0].row):
                fixes = [(suspect.start, suspect.end, fix) for suspect, fix in group]
                pieces, done = [], 0
                for start, end, fix in fixes:
                    pieces += [texts[row][done:start], fix]
                    done = end
                texts[row] = "".join(pieces) + texts[row][done:]
                yield row, fixes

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
