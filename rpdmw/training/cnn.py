"""The CNN as a learner."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rpdmw._fast.vocabulary import SHAPES, Vocabulary
from rpdmw.errors import Error
from rpdmw.evaluation.history import write_history
from rpdmw.evaluation.labels import NOT_FLAGGED
from rpdmw.models.cnn import Cnn
from rpdmw.models.folder import writing
from rpdmw.training import linear
from rpdmw.training.aims import Scores
from rpdmw.training.calibration import sharpness_on
from rpdmw.training.corpus import Example, members
from rpdmw.training.counts import MIN_TEXTS, Counts, class_sizes, common_words, label_counts
from rpdmw.training.examples.mixed import MixedKinds
from rpdmw.training.loop import Adversary, Epoch, Loss
from rpdmw.training.network import Ids, Network, Offsets
from rpdmw.training.settings import Settings

# Hiding words keeps the filters from settling on a few keywords, and stands in for unseen words.
# Max pooling ignores repeats, so most are hidden wherever they stand in the text.
WORD_DROPOUT = 0.2
TOKEN_DROPOUT = 0.1
DRAWS_A_TEXT = 1024  # words that share a draw are hidden together
DISTRACTORS_A_STEP = 100
WORST_DISTRACTORS = 3
STEPS = 2800
LEANING = 0.2  # the size of an embedding's first lean toward its word's labels
LINEAR_AS_SURE = 5  # the weight at which the linear path is about as sure as the convolutions


class CnnLearner:
    attacks_in_step = False
    own_loss: Loss | None = None
    learning_rate = 3e-3
    weight_decay = 0.3
    label_smoothing = 0.1

    def __init__(
        self,
        labels: Sequence[str],
        words: Sequence[str],
        settings: Settings,
        device: torch.device,
        multi_label: bool = False,
    ) -> None:
        self.labels, self.words = tuple(labels), Vocabulary([*words, *SHAPES])
        self.settings, self.device, self.multi_label = settings, device, multi_label
        shape = len(self.words.words), len(labels), settings.embedding, settings.filters
        self.network = Network(*shape, dropout=settings.dropout, multi_label=multi_label)
        self.module: torch.nn.Module = self.network.to(device)
        self.linear: linear.Fitted | None = None
        self._adversary: MixedKinds | None = None
        self._sharpness = 1 / (1 + (settings.linear or 0) / LINEAR_AS_SURE)

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        labels: Sequence[str],
        settings: Settings,
        device: torch.device,
        multi_label: bool = False,
    ) -> "CnnLearner":
        classes = _classes(examples, labels)
        if not (words := common_words(examples, classes)[0]):
            raise Error(
                f"No word occurs in {MIN_TEXTS} different texts, so there is too little to learn."
            )
        learner = cls(labels, words, settings, device, multi_label)
        learner.lean(label_counts(learner.words, examples, classes), class_sizes(examples, classes))
        learner._fit_linear(examples)
        return learner

    def lean(self, counts: Counts, sizes: Counts) -> None:
        """Start words of one label off alike, so that a filter that learns one finds the others."""
        rates = counts / (sizes + 5)
        shares = rates / (rates.sum(1, keepdims=True) + 0.1)  # both additions damp rare evidence
        leanings = torch.from_numpy(shares - shares.mean(1, keepdims=True)).float()
        embeddings = self.network.embeddings.data[1:]
        directions = torch.randn(len(sizes), embeddings.shape[1])
        embeddings += (LEANING * leanings @ directions).to(self.device)

    def epochs(self, steps_an_epoch: int) -> int:
        return min(max(math.ceil(STEPS / steps_an_epoch), 5), 60)

    def padded_lengths(self, texts: Sequence[str]) -> None:
        return None

    def aims(self, examples: Sequence[Example]) -> Scores:
        return members([example.label for example in examples], self.labels).astype(np.float32)

    def logits(self, texts: Sequence[str], variants: Sequence[str], aims: Tensor) -> Tensor:
        pulls, distractors = self._draw_distractors() if variants else ([], [])
        ids, offsets = self.words.encode([*texts, *variants, *distractors])
        most = self.settings.max_tokens
        ids = np.concatenate([text[:most] for text in np.split(ids, offsets[1:-1])])
        offsets[1:] = np.diff(offsets).clip(max=most).cumsum()
        _hide_words(ids, offsets[: len(aims) + 1])
        own, added = self.network.features(ids, offsets).tensor_split([len(aims)])
        logits = [self.network(own, len(texts))]
        if distractors:
            logits.append(self.network.distracted(own, aims, added, pulls, WORST_DISTRACTORS))
        return torch.cat(logits)

    def _draw_distractors(self) -> tuple[list[int], list[str]]:
        """Labels, in equal shares, and a distractor that pulls toward each."""
        if not (bank := self._adversary and self._adversary.distractors):
            return [], []
        order = torch.randperm(max(DISTRACTORS_A_STEP, len(bank)))[:DISTRACTORS_A_STEP]
        pulls, picks = (order % len(bank)).tolist(), torch.randint(2**31, order.shape).tolist()
        return pulls, [bank[a][b % len(bank[a])] for a, b in zip(pulls, picks, strict=True)]

    def classifier(self) -> Cnn:
        weights, factor = self.network.folded(), np.float32(self._sharpness)
        output, bias = factor * weights.output, factor * weights.output_bias
        if self.linear:
            table, norms = (array.astype(np.float32) for array in self.linear)
            table = table[:, : len(self.labels)] * (factor * (self.settings.linear or 0))
            bias += table[0]
            table[0] = 0
            weights = weights._replace(linear=table, norms=norms)
        weights = weights._replace(output=output, output_bias=bias)
        return Cnn(self.labels, self.words, weights, self.multi_label)

    def finish(self, training: Sequence[Example], held_out: Sequence[Example]) -> None:
        aims = self.aims(held_out)
        self._sharpness *= sharpness_on(self.classifier(), held_out, aims, self.multi_label)
        self._fit_linear([*training, *held_out])

    def _fit_linear(self, examples: Sequence[Example]) -> None:
        if self.settings.linear:
            classes = _classes(examples, self.labels)
            self.linear = linear.fit(self.words, examples, classes, self.multi_label)

    def adversary(self, examples: Sequence[Example]) -> Adversary:
        self._adversary = MixedKinds(examples, _classes(examples, self.labels))
        return self._adversary

    def save(self, output: Path, history: Sequence[Epoch], force: bool) -> None:
        with writing(output, force) as draft:
            write_history(draft, history)
            self.classifier().save(draft)


def _classes(examples: Sequence[Example], labels: Sequence[str]) -> list[str]:
    """Rows with no label are a class too, when words are counted."""
    return list(dict.fromkeys([*labels, *{NOT_FLAGGED} & {example.label for example in examples}]))


def _hide_words(ids: Ids, offsets: Offsets) -> None:
    own, count = ids[: offsets[-1]], len(offsets) - 1
    draws = torch.rand(count, DRAWS_A_TEXT).numpy()
    own *= draws[np.arange(count).repeat(np.diff(offsets)), own % DRAWS_A_TEXT] >= WORD_DROPOUT
    own *= torch.rand(len(own)).numpy() >= TOKEN_DROPOUT
