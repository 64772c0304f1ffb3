"""The variants that `shield` has had scored for a batch of texts, and each text's answer so far."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.defense.watch import Watch
from rpdmw.models.classifier import Probabilities


class Hearing:
    """Without `whole`, the first pass reads only a long text's start, as the bare model does."""

    def __init__(
        self,
        toolkit: Toolkit,
        texts: Sequence[str],
        whole: bool = True,
        scored: Probabilities | None = None,
    ) -> None:
        self.toolkit, self._texts, self._whole = toolkit, texts, whole
        self.first = toolkit.score(texts, whole) if scored is None else scored
        self.scores = self.first.copy()
        self._later: dict[int, dict[str, Probabilities]] = {}  # by row, then by variant
        self._votes: Counter[tuple[int, str]] = Counter()

    def hear(self, rows: Sequence[int], variants: Sequence[str]) -> Probabilities:
        """Score each variant, and note it for its row. No answer changes."""
        pairs = list(zip(rows, variants, strict=True))
        for row, variant in pairs:
            if self._whole and variant == self._texts[row]:
                self._later.setdefault(row, {})[variant] = self.first[row]
        if fresh := [(row, text) for row, text in pairs if text not in self._later.get(row, ())]:
            scored = self.toolkit.score([text for _, text in fresh])
            for (row, variant), scores in zip(fresh, scored, strict=True):
                self._later.setdefault(row, {})[variant] = scores
        self._votes.update(pairs)
        heard = np.array([self._later[row][variant] for row, variant in pairs], np.float32)
        return heard.reshape(-1, self.scores.shape[1])

    def adopt(self, parts: "Hearing", owners: list[int]) -> None:
        """Note the variants of some texts' parts as their owners'."""
        for (part, variant), votes in parts._votes.items():
            self._later.setdefault(owners[part], {})[variant] = parts._later[part][variant]
            self._votes[owners[part], variant] += votes

    def raise_to(self, watch: Watch, rows: Sequence[int], scored: Probabilities) -> None:
        for row, scores in zip(rows, scored, strict=True):
            self.scores[row] = watch.raised(self.scores[row : row + 1], scores[None])[0]

    def verdicts(self) -> list[Verdict]:
        verdicts = [
            Verdict([text], self.first[row : row + 1], [1], scores=self.scores[row])
            for row, text in enumerate(self._texts)
        ]
        for row, later in self._later.items():
            verdict, text = verdicts[row], self._texts[row]
            others = [variant for variant in later if not (self._whole and variant == text)]
            verdict.variants = [text, *others]
            verdict.probabilities = np.array([self.first[row], *map(later.get, others)])
            again = self._votes[row, text] if self._whole else 0
            verdict.votes = [1 + again, *(self._votes[row, variant] for variant in others)]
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
