"""The offline generator: random edits, of which the model under attack picks the most harmful."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from tqdm import tqdm

from rpdmw.errors import Error, unknown
from rpdmw.limits import checked_count
from rpdmw.models.classifier import Classifier
from rpdmw.perturb.language import Language
from rpdmw.training.corpus import Example
from rpdmw.training.examples.cues import Cues, NaiveBayes, Suspects, log_odds
from rpdmw.training.examples.edits import Brief
from rpdmw.training.examples.jobs import Draft, Job, Setup
from rpdmw.training.examples.review import objection
from rpdmw.training.examples.wording import Wording

DEFAULTS = {"candidates": 8, "strength": 1}
SYNONYMS = 4  # a word's likeliest; later ones belong to its rarer senses


@lru_cache(maxsize=100_000)
def synonyms(word: str) -> tuple[str, ...]:
    return tuple(Language().synonyms.options(word))[:SYNONYMS]


class Attacker:
    def __init__(self, model: Classifier, suspects: Suspects, words: Wording, seed: int) -> None:
        self.model, self.cues, self.wording = model, Cues(model, suspects), words
        self.random = random.Random(seed)

    def briefs(self, examples: Sequence[Example], count: int) -> Iterator[list[Brief]]:
        """`count` for each example. Labels that the model half believes come up most."""
        labels, draw = self.model.labels, self.random
        rows = self.model.probabilities([example.text for example in examples])
        for example, row in zip(examples, rows, strict=True):
            rivals = [labels[at] for at in np.argsort(-row) if labels[at] != example.label]
            drawn = (rivals[int(draw.random() ** 2 * len(rivals))] for _ in range(count))
            yield [Brief(example.label, r, draw, self.cues, self.wording, synonyms) for r in drawn]

    def most_harmful(self, job: Job, candidates: Sequence[str]) -> str:
        """The worst that review accepts, if it accepts any."""
        leads = log_odds(self.model, candidates)[:, self.model.labels.index(job.example.label)]
        ranked = [candidates[at] for at in leads.argsort(kind="stable")]
        return next((text for text in ranked if not objection(job, text)), ranked[0])


def generate_offline(jobs: Sequence[Job], setup: Setup) -> Iterator[Draft]:
    for name in setup.options.keys() - DEFAULTS:
        raise unknown("option of the offline generator", name, DEFAULTS)
    count, strength = (
        checked_count(name, setup.options.get(name, usual), 1, 100)
        for name, usual in DEFAULTS.items()
    )
    model = setup.model or NaiveBayes(setup.examples, setup.labels)
    attacker = Attacker(model, Suspects(setup.examples, setup.labels), setup.wording, setup.seed)
    briefed = zip(jobs, attacker.briefs([job.example for job in jobs], count), strict=True)
    for job, briefs in tqdm(briefed, total=len(jobs), unit="row", disable=None, delay=2):
        if not (edit := job.kind.edit):
            raise Error(f"The kind {job.name!r} has no offline edit. Use a language model for it.")
        candidates = (edit(job.example.text, replace(b, strength=strength)) for b in briefs)
        yield Draft(attacker.most_harmful(job, list(dict.fromkeys(candidates))))
