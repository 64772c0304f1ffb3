"""A transformer's adversary in training: the live attack's edits, chosen by the model's gradient.

One backward pass rates every edit, where a search would ask the model dozens of times a row.
"""

import math
from collections.abc import Collection
from random import Random

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from rpdmw.evaluation.attack import kinds
from rpdmw.evaluation.attack.candidates import Candidates
from rpdmw.evaluation.attack.search import Edits
from rpdmw.perturb import Repairer
from rpdmw.perturb.disguises import FAMILIES, disguise
from rpdmw.perturb.language import Language

Vectors = NDArray[np.float32]  # a row a token
Attack = tuple[Candidates, Edits]

KINDS = [kinds.for_each(kinds.synonyms), kinds.for_each(kinds.slips)]
EDIT_SHARES = (0.1, 0.2)
LEAST_EDITS = 2
WORDS_RATED = 2  # for each edit
# A gradient only estimates an edit's harm, and would never try some of the worst.
RANDOM_SHARE = 0.3


class WordAttack:
    """`tokenizer` numbers the rows of `embeddings`. That share of the variants are `disguises`."""

    def __init__(
        self, tokenizer: Tokenizer, embeddings: Vectors, words: Collection[str], disguises: float
    ) -> None:
        self.tokenizer, self.embeddings, self.disguises = tokenizer, embeddings, disguises
        self.tokenizer.no_padding()
        self.language, self.repairer = Language(), Repairer(bold=True, vocabulary=words)

    def written(self, attack: Attack, draw: Random) -> str:
        found, edits = attack
        if draw.random() < self.disguises:
            return disguise(found.text, draw.choice(list(FAMILIES)), draw)
        return found.edited(edits)

    def attack(
        self, text: str, tokens: Encoding, slopes: Vectors, draw: Random, luck: float = RANDOM_SHARE
    ) -> Attack:
        """`slopes` tell how each token's embedding does harm. If all are 0, edits are random."""
        if not slopes.any():
            slopes = np.random.default_rng(draw.getrandbits(63)).random(slopes.shape, "f") - 0.5
        starts, ends = np.array(tokens.offsets).T
        found = Candidates.of(text[: ends.max()], KINDS, draw, self.language)
        places = [np.flatnonzero((starts < end) & (ends > start)) for start, end in found.spans]
        most = max(LEAST_EDITS, math.ceil(draw.uniform(*EDIT_SHARES) * found.words))
        steepest = np.argsort([-np.square(slopes[own]).sum() for own in places], kind="stable")
        as_written = (slopes * self.embeddings[tokens.ids]).sum(1)
        rated = []
        for word in steepest[: WORDS_RATED * most].tolist():
            written, own = text[slice(*found.spans[word])].lower(), places[word]
            # The model will see an edit as `repair` leaves it, which undoes most typos.
            repaired = dict.fromkeys(self.repairer.repair(found.options[word]))
            if options := [option for option in repaired if option.lower() != written]:
                harms = self._harms(options, slopes[own].sum(0))
                is_random = draw.random() < luck
                choice = draw.choice(options) if is_random else options[harms.argmax()]
                rated.append((harms.max() - as_written[own].sum(), word, choice))
        return found, {word: choice for _, word, choice in sorted(rated)[-most:]}

    def _harms(self, options: list[str], slope: Vectors) -> Vectors:
        """A word of several tokens counts as their mean."""
        # Byte-level vocabularies keep the space before a word in its first token.
        encoded = [self.tokenizer.encode(f" {o}", add_special_tokens=False).ids for o in options]
        return np.array([(self.embeddings[ids] @ slope).sum() / (len(ids) or 1) for ids in encoded])
