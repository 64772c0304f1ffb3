"""A transformer's adversary in training: harmful synonyms and typos, then the defence's own noise.

A search would cost dozens of model calls a row. This asks the model about each word once.
"""

import math
import random
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rpdmw._fast.edits import cased_like
from rpdmw.defense import Defense
from rpdmw.evaluation.attack.kinds import typos
from rpdmw.models.classifier import Classifier, Probabilities
from rpdmw.perturb import repair
from rpdmw.perturb.language import Language
from rpdmw.training.corpus import Example
from rpdmw.training.counts import common_phrases
from rpdmw.training.examples.cues import log_odds

WORD = re.compile(r"(?<![\w'’-])([^\W\d_]{3,})(?![\w'’-])")
EDIT_SHARE = 0.12
LEAST_EDITS = 2
# Both are drawn anew for each word and epoch.
SYNONYMS = 6
TYPOS = 2


@dataclass
class _Indifferent:
    """Lets the defence draw its variants without the cost of scoring them."""

    labels: tuple[str, ...]
    words: Collection[str]

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        return np.full((len(texts), len(self.labels)), 1 / len(self.labels), np.float32)

    def vocabulary(self) -> Collection[str]:
        return self.words


class WordAttack:
    def __init__(self, examples: Sequence[Example], model: Classifier) -> None:
        self.defense = Defense(_Indifferent(model.labels, model.vocabulary()))
        self.synonyms = Language().synonyms
        words, counts = common_phrases(examples, model.labels)
        shares = (counts + 1) / (counts + 1).sum(0)
        # How much more often each word comes with a label than with the average label.
        self.lift = dict(zip(words, np.log(shares / shares.mean(1, keepdims=True)), strict=True))

    def __call__(self, model: Classifier, examples: Sequence[Example], seed: int) -> list[str]:
        draw, defense = random.Random(seed), self.defense.replace(seed=seed)
        words = dict.fromkeys(w.lower() for e in examples for w in WORD.findall(e.text))
        options = {word: self._replacements(word, draw) for word in words}
        probes = list(dict.fromkeys(new for found in options.values() for new in found))
        # Bounded, since a model is as sure of one mild word as of a whole sentence.
        leads = dict(zip(probes, np.tanh(log_odds(model, probes) / 6), strict=True))

        variants = []
        for example in examples:
            label, parts = model.labels.index(example.label), WORD.split(example.text)
            swaps = []
            for at in range(1, len(parts), 2):
                if found := options.get(word := parts[at].lower(), []):
                    new = min(found, key=lambda new: leads[new][label] + draw.random())
                    support = self.lift[word][label] if word in self.lift else 0
                    swaps.append((leads[new][label] - 2 * support + draw.random(), at, new))
            edits = max(LEAST_EDITS, math.ceil(EDIT_SHARE * len(parts) / 2))
            for _, at, new in sorted(swaps)[:edits]:
                parts[at] = cased_like(new, parts[at])
            variants.append(draw.choice(defense.explain("".join(parts)).variants).text)
        return variants

    def _replacements(self, word: str, draw: random.Random) -> list[str]:
        """Some synonyms, and some of the other words that repair would make of a typo."""
        synonyms = list(self.synonyms.options(word))
        misread = [new for new in dict.fromkeys(repair(typos(word, draw))) if new != word]
        return [
            *draw.sample(synonyms, min(len(synonyms), SYNONYMS)),
            *draw.sample(misread, min(len(misread), TYPOS)),
        ]
