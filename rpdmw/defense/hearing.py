"""The variants that `shield` has had scored for a batch of texts, and each text's answer so far."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.defense.watch import Watch
from rpdmw.models.classifier import Probabilities


class Hearing:
    def __init__(
        self,
        toolkit: Toolkit,
        texts: Sequence[str],
        whole: bool = True,
        scored: Probabilities | None = None,
    ) -> None:
        self.toolkit = toolkit
        self.first = toolkit.score(texts, whole) if scored is None else scored
        self.scores = self.first.copy()
        self._texts, self._whole = texts, whole
        # By row, then by variant and by whether it was read whole.
        self._later: dict[int, dict[tuple[str, bool], Probabilities]] = {}
        self._votes: Counter[tuple[int, str, bool]] = Counter()

    def hear(
        self, rows: Sequence[int], variants: Sequence[str], whole: bool = True
    ) -> Probabilities:
        """Score each variant, and note it for its row. No answer changes."""
        known = [self._known(row, text, whole) for row, text in zip(rows, variants, strict=True)]
        scored = np.empty((len(rows), self.scores.shape[1]), np.float32)
        if fresh := [at for at, scores in enumerate(known) if scores is None]:
            scored[fresh] = self.toolkit.score([variants[at] for at in fresh], whole)
        for at, scores in enumerate(known):
            if scores is not None:
                scored[at] = scores
        self._note(rows, variants, scored, whole)
        return scored

    def _known(self, row: int, variant: str, whole: bool) -> Probabilities | None:
        if (variant, whole) == (self._texts[row], self._whole):
            return self.first[row]
        return self._later.get(row, {}).get((variant, whole))

    def _note(
        self,
        rows: Sequence[int],
        variants: Sequence[str],
        scored: Probabilities,
        whole: bool = True,
    ) -> None:
        for row, variant, scores in zip(rows, variants, scored, strict=True):
            self._later.setdefault(row, {})[variant, whole] = scores
            self._votes[row, variant, whole] += 1

    def adopt(self, parts: "Hearing", owners: list[int]) -> None:
        """Note the variants of some texts' parts as their owners'."""
        for (part, variant, whole), votes in parts._votes.items():
            scores = parts._later[part][variant, whole]
            self._note([owners[part]] * votes, [variant] * votes, np.tile(scores, (votes, 1)))

    def raise_to(self, watch: Watch, rows: Sequence[int], scored: Probabilities) -> None:
        for row, scores in zip(rows, scored, strict=True):
            self.scores[row] = watch.raised(self.scores[row : row + 1], scores[None])[0]

    def verdicts(self) -> list[Verdict]:
        verdicts = [
            Verdict([text], self.first[row : row + 1], [1], scores=self.scores[row])
            for row, text in enumerate(self._texts)
        ]
        for row, later in self._later.items():
            first = self._texts[row], self._whole
            heard = {first: self.first[row]} | later
            verdicts[row].variants = [variant for variant, _ in heard]
            verdicts[row].probabilities = np.array(list(heard.values()))
            verdicts[row].votes = [self._votes[row, *key] + (key == first) for key in heard]
        return verdicts


def add_hidden(watch: Watch, owners: list[Verdict], decoded: list[Verdict]) -> None:
    """Raise each owner's scores to those of a text that was hidden in it."""
    for _, group in groupby(zip(owners, decoded, strict=True), key=lambda pair: id(pair[0])):
        (owner, *_), found = zip(*group, strict=True)
        cover = scores = owner.final_scores()[None]
        for verdict in found:
            scores = watch.raised(scores, verdict.final_scores()[None])
        owner.scores = scores[0]
        owner.by_majority &= bool((scores == cover).all())
        heard = [owner, *found]
        owner.variants = [variant for verdict in heard for variant in verdict.variants]
        owner.votes = [count for verdict in heard for count in verdict.votes]
        owner.probabilities = np.concatenate([verdict.probabilities for verdict in heard])
