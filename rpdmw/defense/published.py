"""The two defences of Swenor and Kalita (2021), with the constants of their scripts."""

from dataclasses import dataclass

import numpy as np

from rpdmw._fast.sentences import trimmed_sentences
from rpdmw._fast.text import Texts
from rpdmw.defense.majority import Ballots, count_majority
from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.limits import MAX_REPLICATES, check_votes, checked_count
from rpdmw.stages import stage

MOST_EDITS = 1000
MOST_SENTENCE_REPLICATES = 100


@dataclass(frozen=True)
class Rpd:
    """Every sentence gives `replicates` variants of `k` edits each; the majority wins."""

    k: int = 5
    replicates: int = 7
    early_stop: bool = True

    def __post_init__(self) -> None:
        checked_count("k", self.k, 0, MOST_EDITS)
        checked_count("replicates", self.replicates, 1, MOST_SENTENCE_REPLICATES)

    def __call__(self, toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
        with stage("perturb"):
            batch = Texts(texts)
            sentences, counts = trimmed_sentences(batch)
            keys = toolkit.perturber.keys(batch, counts)
            variants = toolkit.perturber.variants(sentences, keys, self.k, self.replicates)
            sentence_of = np.arange(len(sentences)).repeat(self.replicates)
            ballots = Ballots(variants, sentence_of, sentences, counts, self.k)
        return count_majority(toolkit, ballots, self.early_stop)


@dataclass(frozen=True)
class Ird:
    """`draws` sentences, drawn with replacement, get one edit each; the majority wins."""

    draws: int = 41
    early_stop: bool = True

    def __post_init__(self) -> None:
        checked_count("draws", self.draws, 1, MAX_REPLICATES)

    def __call__(self, toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
        check_votes(texts, self.draws)
        with stage("perturb"):
            batch = Texts(texts)
            sentences, counts = trimmed_sentences(batch)
            keys = toolkit.perturber.keys(batch, [self.draws] * len(texts))
            sizes = np.array(counts, np.uint64)[:, None]
            drawn = np.array(keys, np.uint64).reshape(-1, self.draws) % sizes
            sentence_of = (drawn + sizes.cumsum(0) - sizes).ravel().astype(np.intp)
            variants = toolkit.perturber.variants(sentences.take(sentence_of.tolist()), keys, 1, 1)
            ballots = Ballots(variants, sentence_of, sentences, counts, 1)
        return count_majority(toolkit, ballots, self.early_stop)
