"""`Perturber`: random variants of texts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rpdmw._fast import sentences
from rpdmw._fast.editor import Editor, stream_keys
from rpdmw._fast.text import Texts
from rpdmw.errors import Error, unknown
from rpdmw.hooks import Registry, with_defaults
from rpdmw.limits import (
    MAX_PERTURB_CHARACTERS,
    MAX_REPLICATES,
    MAX_TEXT_CHARACTERS,
    checked_count,
    checked_fraction,
    checked_texts,
)
from rpdmw.perturb import perturbations as built_ins
from rpdmw.perturb.language import Language, as_language
from rpdmw.perturb.protection import Protected, Protection
from rpdmw.perturb.secret import Seed, make_secret
from rpdmw.perturb.slurs import slurs
from rpdmw.perturb.word_files import Dictionary, Synonyms, declared_words

DEFAULT_PERTURBATIONS = ("spell", "synonym", "drop")
Weights = Sequence[float] | Mapping[str, float]


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`. Each keeps the gap after it, so they join back to `text`."""
    return sentences.split_sentences(checked_texts([text])[0])


class Perturber:
    """Makes variants of texts by editing random words.

    `perturbations` are registered names, tables or functions; each edit draws one by `weights`.
    A variant depends only on the seed, its text and its place among the replicates.
    """

    def __init__(
        self,
        perturbations: Any = DEFAULT_PERTURBATIONS,
        seed: Seed = None,
        *,
        weights: Weights | None = None,
        protect: Protected = (),
        dictionary: Dictionary | None = None,
        synonyms: Synonyms | None = None,
        language: str | Language | None = None,
    ) -> None:
        self._perturbations = with_defaults(perturbations, DEFAULT_PERTURBATIONS)
        self._compiled: list[Editor] = []  # a list, so that reseeded copies share it while empty
        self.secret = make_secret(seed)
        entries = self._entries()
        if not entries:
            raise Error("Name at least one perturbation, such as 'drop'.")
        known = as_language(language, dictionary, synonyms)
        self.language = known.with_user_words(declared_words(entries))
        self.weights = _checked_weights(weights, [entry.name for entry in entries])
        self.protection = Protection(protect, *(getattr(e.value, "protect", ()) for e in entries))

    @property
    def is_default(self) -> bool:
        return self._perturbations == DEFAULT_PERTURBATIONS and len(set(self.weights)) == 1

    def _entries(self) -> list[Any]:
        registry = Registry("perturbations", built_ins)
        return [registry.resolve(perturbation) for perturbation in self._perturbations]

    def compile(self) -> Editor:
        """The tables, compiled on first use. Calling it sooner makes a broken one fail sooner."""
        if not self._compiled:
            entries = self._entries()
            edits = [built_ins.compile_edit(entry, self.language) for entry in entries]
            phrases = built_ins.phrases_of(entries)
            self._compiled.append(Editor(edits, self.weights, slurs(self.language.code), phrases))
        return self._compiled[0]

    def perturb(self, texts: Iterable[str], k: int = 5, replicates: int = 7) -> list[list[str]]:
        """`replicates` variants of each text, each with an edit drawn for `k` different words.

        An edit that does not apply, such as `spell` on a correct word, changes nothing.
        """
        k = checked_count("k", k, 0, MAX_TEXT_CHARACTERS)
        batch = _checked_batch(texts, replicates)
        keys = self.keys(batch, [1] * len(batch))
        return self.variants(batch, keys, k, replicates).groups(replicates)

    def perturb_by_word(
        self, texts: Iterable[str], rate: float = 0.1, replicates: int = 7
    ) -> list[list[str]]:
        """Like `perturb`, but each word is edited with probability `rate`, keyed by that word.

        Changing one word of a text then leaves the draws of all the others as they were.
        """
        rate = checked_fraction("rate", rate)
        batch = _checked_batch(texts, replicates)
        spans = self.protection.spans_of(batch)
        variants = self.compile().by_word(batch, self.secret, rate, replicates, spans)
        return variants.groups(replicates)

    def reseeded(self, seed: Seed) -> "Perturber":
        """A copy with another secret. It shares the compiled tables."""
        other = object.__new__(Perturber)
        vars(other).update(vars(self), secret=make_secret(seed))
        return other

    def keys(self, texts: Texts, counts: Sequence[int]) -> list[int]:
        """For defence methods: `counts[i]` independent keys that text i alone decides."""
        return stream_keys(self.secret, texts, counts)

    def variants(self, texts: Texts, keys: Sequence[int], k: int, replicates: int) -> Texts:
        """For defence methods: the variants of all texts in a row, not yet made into strings."""
        return self.compile().by_key(texts, keys, k, replicates, self.protection.spans_of(texts))

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_compiled": []}


def _checked_batch(texts: Iterable[str], replicates: int) -> Texts:
    replicates = checked_count("replicates", replicates, 1, MAX_REPLICATES)
    batch = Texts(checked_texts(texts))
    if (size := (batch.nbytes + len(batch)) * replicates) > MAX_PERTURB_CHARACTERS:
        raise Error(
            f"The variants would hold about {size:,} characters; the limit for one call is "
            f"{MAX_PERTURB_CHARACTERS:,}. Pass fewer texts at a time."
        )
    return batch


def _checked_weights(weights: Weights | None, names: list[str]) -> list[float]:
    if weights is None:
        weights = {}
    if isinstance(weights, Mapping):
        for name in weights.keys() - names:
            raise unknown("perturbation in weights", name, names)
        weights = [weights.get(name, 1) for name in names]
    try:
        values = [float(weight) for weight in weights]
    except (TypeError, ValueError):
        values = []
    if len(values) != len(names) or min(values) < 0 or not 0 < sum(values) < math.inf:
        raise Error(
            f"weights needs a number from 0 up for each of {', '.join(names)}, "
            f"at least one of them above 0, not {weights!r}."
        )
    return values
