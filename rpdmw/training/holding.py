"""The loss that hardens an able classifier and leaves its answers on honest text as they were.

A variant alone teaches two shortcuts: that the rest of its text is enough, and that its new word
always is. So controls, which have only the one or the other, must keep the original's scores.
"""

import copy
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from rpdmw.training.honest_uses import HonestUses
from rpdmw.training.loop import mixed_precision, no_and_yes, step_random
from rpdmw.training.word_attack import Attack

if TYPE_CHECKING:
    from rpdmw.training.transformer import TransformerLearner

LEARNING_RATE = 2e-4
VARIANTS_A_TARGET = 3
RANDOM_SHARE = 0.6  # an attacker tries every synonym of the word that matters
ENOUGH_LEAD = 1  # in log odds: a variant need only be right, not as sure as its text
SOFTENING = 3  # of the scores that are held, so that a sure one cannot drift either
SCORE_WEIGHT, STATE_WEIGHT, VARIANT_WEIGHT = 18, 8, 4
PHRASES_A_ROW = 0.75
PHRASE_REACH = (1, 3)


class Holding:
    def __init__(self, learner: "TransformerLearner") -> None:
        self.learner, self.uses = learner, HonestUses()
        self.original = copy.deepcopy(learner.module).eval().requires_grad_(False)
        # The lower layers read words. What the upper ones make of them is to stay.
        stacks = [part for part in learner.module.modules() if isinstance(part, nn.ModuleList)]
        if layers := max(stacks, key=len, default=None):
            learner.module.requires_grad_(False)
            layers[: (len(layers) + 1) // 2].requires_grad_(True)
        learner.module.get_input_embeddings().requires_grad_(True)

    def __call__(
        self, texts: Sequence[str], stored: Sequence[Sequence[str]], aims: Tensor, weights: Tensor
    ) -> Tensor:
        learner, draw = self.learner, step_random()
        batch, targets = learner.encode(texts), learner.are_targets(aims).tolist()
        with mixed_precision(learner.device):
            clean, rows = learner.slopes(texts, batch, aims)
        attacks = [
            [
                learner.words.attack(*row, draw, RANDOM_SHARE)
                for _ in range(VARIANTS_A_TARGET if is_target else 1)
            ]
            for row, is_target in zip(rows, targets, strict=True)
        ]
        variants = [
            [*own, *(learner.words.written(attack, draw) for attack in fresh)]
            for own, fresh in zip(stored, attacks, strict=True)
        ]
        aimed = torch.logit(aims, 1e-6) if learner.multi_label else aims.clamp(1e-6).log()
        loss = self._drift(batch, clean, aimed) + self._shortfall(variants, aims, aimed, weights)
        for controls in self._controls(attacks, targets, draw):
            batch = learner.encode(controls)
            loss = loss + self._drift(batch, self._run(batch))
        return loss

    def settle(self, share: float) -> None:
        """Move the weights this share of the way back, which steadies close calls."""
        modules = self.learner.module, self.original
        for new, old in zip(*(module.parameters() for module in modules), strict=True):
            new.data.lerp_(old, share)

    def _shortfall(
        self, variants: list[list[str]], aims: Tensor, aimed: Tensor, weights: Tensor
    ) -> Tensor:
        learner, sources = self.learner, [row for row, own in enumerate(variants) for _ in own]
        logits = self._run(learner.encode([text for own in variants for text in own])).logits
        wanted = learner.leads(aimed, aims).clamp(max=ENOUGH_LEAD)[sources]
        gaps = functional.softplus(wanted - learner.leads(logits.float(), aims[sources]))
        return VARIANT_WEIGHT * (gaps * weights[sources]).sum() / VARIANTS_A_TARGET / len(variants)

    def _controls(
        self, attacks: list[list[Attack]], targets: list[bool], draw: Random
    ) -> list[list[str]]:
        """The texts with other words in the edited places, and phrases around the new words."""
        aimed = [a for own, yes in zip(attacks, targets, strict=True) if yes for a in own]
        if not (new := [word for _, edits in aimed for word in edits.values()]):
            return []
        ordinary = [found.text[slice(*span)] for (found, _), *_ in attacks for span in found.spans]
        common = list(filter(self.uses.knows, new)) or ordinary

        def word(is_target: bool) -> str:
            if is_target:
                return draw.choice(ordinary)
            return self.uses.phrase(draw.choice(common), 1, draw)

        texts = [
            found.edited({place: word(is_target) for place in edits})
            for ((found, edits), *_), is_target in zip(attacks, targets, strict=True)
        ]
        words = draw.choices(new, k=1 + int(PHRASES_A_ROW * len(attacks)))
        return [texts, [self.uses.phrase(w, draw.randint(*PHRASE_REACH), draw) for w in words]]

    def _drift(self, batch: Any, output: Any, aimed: Tensor | None = None) -> Tensor:
        """How far the scores have moved, and the last layer's states, which tell far more."""
        with torch.no_grad():
            before = self._run(batch, self.original)
        old, new = (before.logits if aimed is None else aimed).float(), output.logits.float()
        if self.learner.multi_label:
            old, new = no_and_yes(old), no_and_yes(new)
        scores = functional.kl_div(
            (new / SOFTENING).log_softmax(1), (old / SOFTENING).softmax(1), reduction="batchmean"
        )
        old, new = (_last_states(own)[batch.attention_mask > 0] for own in (before, output))
        states = (new.float() - old).square().sum() / old.float().square().sum().clamp(1e-6)
        return SCORE_WEIGHT * scores + STATE_WEIGHT * states

    def _run(self, batch: Any, module: nn.Module | None = None) -> Any:
        with mixed_precision(self.learner.device):
            return (module or self.learner.module)(**batch, output_hidden_states=True)


def _last_states(output: Any) -> Tensor:
    return (output.get("hidden_states") or output.decoder_hidden_states)[-1]  # the latter in BART
