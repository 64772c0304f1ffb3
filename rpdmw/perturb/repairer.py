"""`repair`: undoes disguises and typos, the same way every time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, reduce
from itertools import groupby
from operator import or_
from typing import Any

from rpdmw._fast.decoder import Knowledge, foreign
from rpdmw.hooks import Registry, with_defaults
from rpdmw.limits import checked_count, checked_texts
from rpdmw.perturb import repairs as built_ins
from rpdmw.perturb.changes import apart_from, applied, composed, moved
from rpdmw.perturb.language import Language, as_language
from rpdmw.perturb.protection import Protected, Protection
from rpdmw.perturb.repairs.decoding import Decoding
from rpdmw.perturb.repairs.step import Alternatives, Change, Changes, Doubts, Step, compile_step
from rpdmw.perturb.word_files import Dictionary, declared_words

DEFAULT_REPAIRS = tuple(built_ins.BUILT_IN)
MOST_ALTERNATIVES = 100


class Repairer:
    """Runs repair steps in order, on text in English or in `language`, such as "de".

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
        self._names = with_defaults(steps, DEFAULT_REPAIRS)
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
        """Built-in steps that follow each other run as one, so that their tricks combine."""
        steps: list[Step] = []
        for is_ours, run in groupby(self._entries(), lambda e: type(e.value) is built_ins.Tricks):
            if is_ours:
                tricks = reduce(or_, (entry.value.undone for entry in run))
                steps.append(Decoding(self.language, self.bold, tricks))
            else:
                steps += [compile_step(entry, self.language, self.bold) for entry in run]
        return steps

    def repair(self, texts: Iterable[str]) -> list[str]:
        return self.repair_and_count(checked_texts(texts))[0]

    def repair_and_count(self, texts: list[str]) -> tuple[list[str], list[int]]:
        """The repaired texts, and how many changes each one got."""
        texts, counts = list(texts), [0] * len(texts)
        for row, fixes in self._apply(texts):
            counts[row] += len(fixes)
        return texts, counts

    def changes(self, text: str) -> list[Change]:
        """Each span of `text` that is repaired, with what it becomes."""
        texts = checked_texts([text])
        total: list[Change] = []
        for _, fixes in self._apply(texts):
            total = composed(total, fixes, texts[0])
        return total

    def alternatives(self, texts: list[str], most: int) -> list[tuple[str, list[Alternatives]]]:
        """Each text repaired, with the spans of that which could be read in several ways.

        A span has up to `most` readings, its own first, each with the powers of ten by which it
        is less likely.
        """
        most = checked_count("most", most, 1, MOST_ALTERNATIVES)
        texts = checked_texts(texts)
        doubts = defaultdict[int, list[Alternatives]](list)
        for row, fixes in self._apply(texts, doubts):
            if doubts[row]:
                doubts[row] = moved(doubts[row], fixes, texts[row])
        return [
            (text, [(s, e, options[:most]) for s, e, options in self._open(text, doubts[row])])
            for row, text in enumerate(texts)
        ]

    def foreign(self, texts: list[str]) -> list[list[tuple[int, int]]]:
        """For each text, the spans that seem to be in another language."""
        return foreign(self._knowledge, checked_texts(texts))

    @cached_property
    def _knowledge(self) -> Knowledge:
        return Decoding(self.language, self.bold, 0).knowledge

    def _apply(self, texts: list[str], doubts: Doubts = None) -> Changes:
        """Repair `texts` in place. Yields each row that a step changes, with those changes."""
        for step in self._steps:
            for row, found in step(texts, doubts):
                if fixes := self._open(texts[row], found):
                    texts[row] = applied(texts[row], fixes)
                    yield row, fixes

    def _open(self, text: str, places: list[Any]) -> list[Any]:
        """Those places that are not protected."""
        is_guarded = places and self.protection
        return apart_from(places, self.protection.spans(text)) if is_guarded else places

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in vars(self).items() if k not in ("_steps", "_knowledge")}


@cache
def _english_repairer() -> Repairer:
    return Repairer()


def repair(texts: Iterable[str], **settings: Any) -> list[str]:
    """Each text, repaired. `settings` are those of `Repairer`; keep one to reuse them."""
    return (Repairer(**settings) if settings else _english_repairer()).repair(texts)
