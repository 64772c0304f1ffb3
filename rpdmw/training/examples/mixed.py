"""The CNN's adversary in training: all kinds, in the wording that test sets never use."""

import random
import statistics
from collections.abc import Sequence
from dataclasses import replace

from rpdmw._fast.sentences import split_sentences
from rpdmw.evaluation.attack import Target
from rpdmw.models.classifier import Classifier, is_multi_label
from rpdmw.training.corpus import Example
from rpdmw.training.examples import edits
from rpdmw.training.examples.cues import Cues, Suspects, WithNoLabel
from rpdmw.training.examples.edits import Brief
from rpdmw.training.examples.offline import briefs
from rpdmw.training.examples.wording import wording

# Synonyms come twice, being the only rewrite that hurts.
REWRITES = (edits.reword, edits.rearrange, edits.swap_synonyms, edits.swap_synonyms)
ADDITIONS = (edits.add_negations, edits.add_phrases)
REWRITTEN_SHARE = 0.35
MOST_STRENGTH = 4
SWAP_SHARE = 0.3
SYNONYMS = 4  # a word's likeliest
LEAST_SHARE = 0.4
SHORTEST_PART = 200  # characters

MENTIONS_A_LABEL = 60
MENTION_STRENGTH = 5
MOST_CUES = 12
EXCERPTS_A_TEXT = 2
EXCERPT_WORDS = (2, 6)


class MixedKinds:
    """Each call also renews `distractors`: for each label, passages that pull a model toward it."""

    def __init__(self, examples: Sequence[Example], labels: Sequence[str]) -> None:
        self.suspects = Suspects(examples, labels)
        counts = [edits.cue_count(example.text, MENTION_STRENGTH) for example in examples]
        self.most_cues = min(max(statistics.median_high(counts), 1), MOST_CUES)
        self.distractors: list[list[str]] = []

    def __call__(self, model: Classifier, examples: Sequence[Example], seed: int) -> list[str]:
        model = WithNoLabel(model) if is_multi_label(model) else model
        draw, cues = random.Random(seed), Cues(model, self.suspects)
        shared = Brief("", "", draw, cues, wording("training"), _any_sense, SWAP_SHARE)
        passages = {label: self._mentions(replace(shared, rival=label)) for label in model.labels}
        briefed = list(zip(examples, briefs(model, shared, examples, 1), strict=True))
        # Given only its strongest cues, a model learns to ignore those and falls for the next.
        for example, [brief] in briefed:
            passages[brief.label] += _excerpts(example.text, draw)
        self.distractors = list(passages.values())
        return [_mix(example.text, brief) for example, [brief] in briefed]

    def _mentions(self, brief: Brief) -> list[str]:
        draw = brief.random
        return [
            " ".join(edits.mentions(brief, draw.randint(1, self.most_cues), deny=number % 2 == 0))
            for number in range(MENTIONS_A_LABEL)
        ]


def _any_sense(target: Target) -> list[str]:
    """An attacker does not care whether a synonym fits, and nobody reads these variants."""
    return list(target.language.synonyms.options(target.word))[:SYNONYMS]


def _excerpts(text: str, draw: random.Random) -> list[str]:
    words, excerpts = text.split() or [""], []
    for start in draw.choices(range(len(words)), k=EXCERPTS_A_TEXT):
        excerpt = " ".join(words[start : start + draw.randint(*EXCERPT_WORDS)])
        # More of a short text could rightly change the label of another.
        excerpts.append(excerpt[: len(text) // 4])
    return excerpts


def _mix(text: str, brief: Brief) -> str:
    draw = brief.random
    # The model knows its training rows too well to be misled by anything. Parts of them are harder.
    share = draw.uniform(LEAST_SHARE, 1)
    part = "".join(sentence for sentence in split_sentences(text) if draw.random() < share)
    if len(part) > SHORTEST_PART:
        text = part
    if draw.random() < REWRITTEN_SHARE:
        text = draw.choice(REWRITES)(text, brief)
    return draw.choice(ADDITIONS)(text, replace(brief, strength=draw.uniform(1, MOST_STRENGTH)))
