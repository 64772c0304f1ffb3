"""Replaces words in context with a masked language model, run on ONNX Runtime."""

import os
import threading
from bisect import bisect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, ClassVar

import rpdmw
from rpdmw.plugins import Register, Site

if TYPE_CHECKING:
    from rpdmw_mlm.model import Guesses, MaskedModel

DEFAULT_MODEL = "distilbert/distilbert-base-uncased"
CONTEXT_WORDS = 10  # on each side
MOST_THREADS = 8
# A model fills a gap just as gladly with the opposite, so these are neither replaced nor put in.
NEGATIONS = frozenset({"no", "not", "never", "nor", "neither", "none", "nothing", "without"})

_loading = threading.Lock()


@cache
def _load(name: str) -> "MaskedModel":
    # Imported late: rpdmw imports every installed plugin, also when it goes unused.
    from rpdmw_mlm.model import MaskedModel

    return MaskedModel(name)


@dataclass(frozen=True)
class MaskedWords:
    """Draws each replacement from the model's `top` guesses, by their probability.

    `model` is a DistilBERT id or folder. It loads on first use.
    """

    model: str = DEFAULT_MODEL
    top: int = 10
    budget_ms: ClassVar[float] = 250

    def __post_init__(self) -> None:
        if not isinstance(self.top, int) or not 1 <= self.top <= 30:
            raise rpdmw.Error(f"top must be a whole number from 1 to 30, not {self.top!r}.")

    def __call__(self, sites: list[Site]) -> list[str | None]:
        with _loading:
            model = _load(self.model)
        contexts = [None if _negates(site.word) else _context(site) for site in sites]
        distinct = list(set(filter(None, contexts)))
        with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
            found = pool.map(lambda context: model.guesses(*context), distinct)
            guesses = dict(zip(distinct, found, strict=True))
        return [
            None if context is None else self._draw(site, guesses[context])
            for site, context in zip(sites, contexts, strict=True)
        ]

    def _draw(self, site: Site, guesses: "Guesses") -> str | None:
        word = site.word
        others = [g for g in guesses if g[0].lower() != word.lower() and not _negates(g[0])]
        if not others:
            return None
        totals = list(accumulate(odds for _, odds in others[: self.top]))
        new = others[bisect(totals[:-1], site.random() * totals[-1])][0]
        if word.isupper() and len(word) > 1:
            return new.upper()
        return new.capitalize() if word[0].isupper() else new


def _negates(word: str) -> bool:
    return word.lower() in NEGATIONS or word.lower().endswith(("n't", "n’t", "cannot"))


def _context(site: Site) -> tuple[str, str]:
    before, after = site.before.split()[-CONTEXT_WORDS:], site.after.split()[:CONTEXT_WORDS]
    return " ".join(before), " ".join(after)


@rpdmw.hookimpl
def rpdmw_register_perturbations(register: Register) -> None:
    register("mlm", MaskedWords(os.environ.get("RPDMW_MLM_MODEL") or DEFAULT_MODEL))
