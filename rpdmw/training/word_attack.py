"""A transformer's adversary in training: the live attack, aimed at a linear stand-in.

Asking the model itself would cost dozens of calls a row.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rpdmw.evaluation.attack import kinds
from rpdmw.evaluation.attack.candidates import Candidates
from rpdmw.evaluation.attack.search import Edits, best_found, blind, guided
from rpdmw.evaluation.labels import NOT_FLAGGED
from rpdmw.models.classifier import Classifier, is_multi_label
from rpdmw.perturb import Repairer
from rpdmw.perturb.disguises import FAMILIES, disguise
from rpdmw.perturb.language import Language
from rpdmw.training.corpus import Example

KINDS = [kinds.for_each(kinds.synonyms), kinds.for_each(kinds.slips)]
EDIT_SHARES = (0.1, 0.3)
RANDOM_SHARE = 0.4
LEAST_EDITS = 2
KEPT_EVIDENCE = 0.3
QUERIES = 150
PENALTY = 0.1  # of the stand-in, as a share of the mean feature's


class WordAttack:
    """`tokens` gives a text's rows of `embeddings`. That share of the variants are `disguises`."""

    def __init__(
        self,
        examples: Sequence[Example],
        model: Classifier,
        tokens: Callable[[str], list[int]],
        embeddings: NDArray[np.float32],
        disguises: float,
    ) -> None:
        self.tokens, self.disguises, self.multi_label = tokens, disguises, is_multi_label(model)
        self.classes = [NOT_FLAGGED, ""] if self.multi_label else list(model.labels)
        self.language = Language()
        self.repairer = Repairer(bold=True, vocabulary=model.vocabulary())
        self.leanings = self._leanings(examples, embeddings)

    def _class(self, example: Example) -> int:
        if self.multi_label:
            return int(example.label != NOT_FLAGGED)
        return self.classes.index(example.label)

    def _leanings(self, examples: Sequence[Example], embeddings: NDArray[np.float32]) -> NDArray:
        """How each token pulls toward each class, by ridge regression. Unseen tokens pull too."""
        ids = [self.tokens(example.text) for example in examples]
        sizes = np.array([0, *map(len, ids)])
        shares = np.repeat(1 / sizes.clip(1), sizes).astype(np.float32)
        columns = [token for row in ids for token in row]
        means = (
            csr_array((shares, columns, sizes.cumsum()), (len(ids), len(embeddings))) @ embeddings
        )
        means -= (centre := means.mean(0))
        gram, aims = means.T @ means, np.eye(len(self.classes))[list(map(self._class, examples))]
        gram += (PENALTY * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
        weights = np.linalg.solve(gram, means.T @ aims)
        return embeddings @ weights.astype(np.float32) - centre @ weights

    def __call__(self, model: Classifier, examples: Sequence[Example], seed: int) -> list[str]:
        draw = Random(seed)

        @cache
        def leaning(word: str) -> NDArray[np.float64]:
            return self.leanings[self.tokens(*self.repairer.repair([word]))].sum(0)

        return [
            disguise(example.text, draw.choice(list(FAMILIES)), draw)
            if draw.random() < self.disguises
            else self.repairer.repair([self._attacked(example, leaning, draw)])[0]
            for example in examples
        ]

    def _attacked(self, example: Example, leaning: Callable[[str], NDArray], draw: Random) -> str:
        text, label = example.text, self._class(example)
        found = Candidates.of(text, KINDS, draw, self.language)
        if not found.options:
            return text
        most = max(LEAST_EDITS, math.ceil(draw.uniform(*EDIT_SHARES) * found.words))
        # Aimed edits alone would give the label away, and nobody aims at a harmless text.
        if draw.random() < RANDOM_SHARE or (self.multi_label and not label):
            return found.edited(next(blind(found.options, most, 1, draw))[0])
        whole = self.leanings[self.tokens(text)].sum(0)
        written = [leaning(text[start:end]) for start, end in found.spans]

        def lead(pulls: NDArray) -> float:
            scores = pulls.tolist()
            return scores.pop(label) - max(scores)

        # A text that has lost all its telling words has lost its label. An insult may be one word.
        least = -math.inf if self.multi_label else KEPT_EVIDENCE * lead(whole)

        def margin(edits: Edits) -> float:
            rest = whole - sum(written[at] for at in edits)
            return (
                lead(sum(map(leaning, edits.values()), rest)) if lead(rest) >= least else math.inf
            )

        search = guided(found.options, most, QUERIES, lead(whole))
        return found.edited(best_found(search, margin, QUERIES))
