"""The adversarial training loop, for any learner."""

import copy
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rpdmw.errors import Error
from rpdmw.evaluation.labels import FLAGGED, NOT_FLAGGED
from rpdmw.evaluation.metrics import measure
from rpdmw.models.classifier import Classifier
from rpdmw.training.aims import Scores, as_choices
from rpdmw.training.checkpoint import Checkpoint
from rpdmw.training.corpus import Example
from rpdmw.training.settings import Settings

WARM_UP = 0.1  # of all steps
SORTED_BATCHES = 16
PART_TOKENS = 2500
# A validation set is small, so losses this close are a tie, which the longer trained model wins.
TIE = 1.15

Epoch = dict[str, float]
# From the model as it stands, examples and a seed to one new variant of each example.
Adversary = Callable[[Classifier, Sequence[Example], int], Sequence[str]]
# From texts, the stored variants of each, their aims and their weights.
Loss = Callable[[Sequence[str], Sequence[Sequence[str]], Tensor, Tensor], Tensor]


class Learner(Protocol):
    """A model in training."""

    labels: tuple[str, ...]
    multi_label: bool
    module: torch.nn.Module
    device: torch.device
    attacks_in_step: bool  # whether `logits` adds each text's fresh variant, after the given ones
    own_loss: Loss | None  # in place of the trainer's
    learning_rate: float
    weight_decay: float
    label_smoothing: float

    def epochs(self, steps_an_epoch: int) -> int:
        """How long to train unless the settings say."""

    def padded_lengths(self, texts: Sequence[str]) -> list[int] | None:
        """Each text's tokens, if batches of similar lengths save work."""

    def aims(self, examples: Sequence[Example]) -> Scores:
        """The scores to learn. It is called once, before any step."""

    def logits(self, texts: Sequence[str], variants: Sequence[str], aims: Tensor) -> Tensor:
        """A row for each text, then for each variant. Harder views of all those rows may follow."""

    def classifier(self) -> Classifier:
        """The model as it stands, for inference."""

    def adversary(self, examples: Sequence[Example]) -> Adversary: ...

    def finish(self, training: Sequence[Example], held_out: Sequence[Example]) -> None:
        """Calibrate the scores on `held_out`. Both are the rows that `aims` got, in that order."""

    def save(self, output: Path, history: Sequence[Epoch], force: bool) -> None:
        """Writes the model folder."""


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 products where the hardware has them."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def no_and_yes(logits: Tensor) -> Tensor:
    """An independent label as a choice between two."""
    return torch.stack([torch.zeros_like(logits), logits], 1)


def step_random() -> random.Random:
    """Seeded from torch's generator, so that a resumed run draws the same."""
    return random.Random(int(torch.randint(2**62, ())))


def own_randomness(device: torch.device) -> AbstractContextManager[None]:
    """Restores the caller's generators. Left to itself, `fork_rng` would start every GPU."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


@dataclass
class Trainer:
    """`fit` leaves the learner with the weights of the best epoch, calibrated."""

    learner: Learner
    training: Sequence[Example]
    validation: Sequence[Example]
    settings: Settings
    adversary: Adversary | None = None
    checkpoint: Checkpoint | None = None
    on_epoch: Callable[[Epoch], None] = lambda _: None
    history: list[Epoch] = field(default_factory=list)

    def __post_init__(self) -> None:
        learner, settings = self.learner, self.settings
        self.steps = math.ceil(len(self.training) / settings.batch_size)
        self.epochs = settings.epochs or learner.epochs(self.steps)
        trained = _trained(learner)
        self.lengths = learner.padded_lengths([example.text for example in self.training])
        aims = learner.aims([*self.training, *self.validation])
        # `aims` may free further weights. A checkpoint knows each by its place, so they come last.
        weights = list(dict.fromkeys([*trained, *_trained(learner)]))
        self.optimizer = torch.optim.AdamW(weights, weight_decay=learner.weight_decay, fused=True)
        self.aims = torch.from_numpy(aims[: len(self.training)]).to(learner.device)
        self.held_aims = aims[len(self.training) :]
        sizes = Counter(classes := list(map(self.class_of, self.training)))
        shares = np.array([sizes[c] for c in classes], np.float32) ** -settings.class_weighting
        self.row_weights = torch.from_numpy(shares / shares.mean()).to(learner.device)

    def class_of(self, example: Example) -> str:
        """Multi-label rows are weighed and scored by whether they have a label at all."""
        is_flagged = self.learner.multi_label and example.label != NOT_FLAGGED
        return FLAGGED if is_flagged else example.label

    def fit(self) -> list[Epoch]:
        module, best = self.learner.module, {}
        if self.checkpoint and (state := self.checkpoint.load()):
            module.load_state_dict(state["weights"])
            moments = {"state": state["optimizer"]["state"]}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | moments)
            self.history, best = state["history"], state["best"]
        while len(self.history) < self.epochs:
            epoch = self.run_epoch(len(self.history))
            self.history.append(epoch)
            if epoch is best_epoch(self.history):
                best = copy.deepcopy(module.state_dict())
            if self.checkpoint:
                state = {"weights": module.state_dict(), "optimizer": self.optimizer.state_dict()}
                self.checkpoint.save(state | {"best": best, "history": self.history})
            self.on_epoch(epoch)
        module.load_state_dict(best)
        self.learner.finish(self.training, self.validation)
        return self.history

    def run_epoch(self, number: int) -> Epoch:
        """Every draw comes from the seed and `number`, so a resumed run ends with equal weights."""
        start, draw = time.perf_counter(), random.Random(f"{self.settings.seed} {number}")
        torch.manual_seed(draw.getrandbits(63))
        views = self.views(self.training, draw, fresh=not self.learner.attacks_in_step)
        self.learner.module.train()
        losses = []
        for step, rows in enumerate(self.batches(draw), number * self.steps):
            rate = self.learning_rate(step)
            self.optimizer.param_groups[0]["lr"] = rate
            losses.append(0.0)
            for part in self.parts(rows):
                loss = self.loss(part, [views[row] for row in part])
                share = loss * (len(part) / len(rows))
                share.backward()
                losses[-1] += share.item()
            self.optimizer.step()
            self.optimizer.zero_grad()
            if not math.isfinite(losses[-1]):
                raise Error(f"Training diverged in epoch {number + 1}. Lower the learning rate.")
        epoch = {"epoch": number + 1, "loss": float(np.mean(losses)), "learning_rate": rate}
        return epoch | self.validate() | {"seconds": time.perf_counter() - start}

    def learning_rate(self, step: int) -> float:
        """A linear rise, then a linear fall to zero."""
        done = (step + 0.5) / (self.epochs * self.steps)
        peak = self.settings.learning_rate or self.learner.learning_rate
        return peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))

    def views(
        self, examples: Sequence[Example], draw: random.Random, fresh: bool = True
    ) -> list[list[str]]:
        """For each example, a fresh variant and one of its stored variants."""
        views = [[draw.choice(e.variants)] if e.variants else [] for e in examples]
        if self.adversary and fresh:
            made = self.adversary(self.learner.classifier(), examples, draw.getrandbits(63))
            for variants, text in zip(views, made, strict=True):
                variants.append(text)
        return views

    def batches(self, draw: random.Random) -> Iterator[list[int]]:
        size = self.settings.batch_size
        rows = draw.sample(range(len(self.training)), len(self.training))
        if self.lengths:
            for start in range(0, len(rows), size * SORTED_BATCHES):
                run = slice(start, start + size * SORTED_BATCHES)
                rows[run] = sorted(rows[run], key=self.lengths.__getitem__)
        for step in draw.sample(range(self.steps), self.steps):
            yield rows[step * size : (step + 1) * size]

    def parts(self, rows: list[int]) -> list[list[int]]:
        """A padded batch of long texts takes many gigabytes, so it goes through in pieces."""
        if not self.lengths:
            return [rows]
        size = max(PART_TOKENS // max(1, *(self.lengths[row] for row in rows)), 1)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def loss(self, rows: list[int], views: Sequence[Sequence[str]]) -> Tensor:
        """Cross-entropy on texts and variants, plus the symmetric KL divergence between them."""
        learner, texts = self.learner, [self.training[row].text for row in rows]
        if learner.own_loss:
            return learner.own_loss(texts, views, self.aims[rows], self.row_weights[rows])
        sources = [at for at, variants in enumerate(views) for _ in variants]
        sources += range(len(rows)) if learner.attacks_in_step else ()
        owners = rows + [rows[at] for at in sources]
        aims, variants = self.aims[owners], [text for view in views for text in view]
        with mixed_precision(learner.device):
            logits = learner.logits(texts, variants, aims).float()
        if learner.multi_label:
            logits, aims = no_and_yes(logits), torch.stack([1 - aims, aims], 1)
        repeats = len(logits) // len(owners)
        each = functional.cross_entropy(
            logits,
            torch.cat([aims] * repeats),
            reduction="none",
            label_smoothing=learner.label_smoothing,
        )
        loss = (each.view(len(each), -1).sum(1) * self.row_weights[owners * repeats]).mean()
        if not sources:
            return loss
        logs = logits[: len(owners)].log_softmax(1)
        clean, varied = logs[sources], logs[len(rows) :]
        if learner.attacks_in_step:  # an aimed variant must not drag its text's scores along
            clean = clean.detach()
        divergence = ((clean.exp() - varied.exp()) * (clean - varied)).sum() / len(sources) / 2
        return loss + self.settings.consistency * divergence

    def validate(self) -> Epoch:
        if not self.validation:
            return {}
        # The same draws at every epoch, so that epochs differ only by the model.
        views = self.views(self.validation, random.Random(self.settings.seed))
        clean = [[example.text] for example in self.validation]
        model, several, epoch = self.learner.classifier(), self.learner.multi_label, {}
        labels = (NOT_FLAGGED, FLAGGED) if several else self.learner.labels
        for name, texts in {"validation": clean, "adversarial": views}.items():
            if rows := [row for row, own in enumerate(texts) for _ in own]:
                scores = model.probabilities([text for own in texts for text in own])
                best = (scores.max(1) >= 0.5).astype(int) if several else scores.argmax(1)
                truth = [self.class_of(self.validation[row]) for row in rows]
                metrics = measure(truth, [labels[at] for at in best], labels)
                logs = np.log(as_choices(scores, several).clip(1e-9))
                loss = -(as_choices(self.held_aims[rows], several) * logs).sum() / len(rows)
                epoch[f"{name}_loss"] = float(loss)
                epoch[f"{name}_micro_f1"] = metrics.micro_f1
                epoch[f"{name}_macro_f1"] = metrics.macro_f1
        return epoch


def _trained(learner: Learner) -> list[torch.nn.Parameter]:
    return [weight for weight in learner.module.parameters() if weight.requires_grad]


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """The last epoch that ties for the least loss on held-out texts and their variants."""
    losses = [e.get("validation_loss", 0) + e.get("adversarial_loss", 0) for e in history]
    limit = TIE * min(losses)
    return [epoch for epoch, loss in zip(history, losses, strict=True) if loss <= limit][-1]
