"""The offline generator: random edits, of which the model under attack picks the most harmful."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from rpdmw.errors import Error, unknown
from rpdmw.limits import checked_count
from rpdmw.models.classifier import Classifier
from rpdmw.training.corpus import Example
from rpdmw.training.examples.cues import Cues, NaiveBayes, Suspects, log_odds
from rpdmw.training.examples.edits import Brief
from rpdmw.training.examples.jobs import Draft, Job, Setup
from rpdmw.training.examples.review import objection
from rpdmw.training.examples.usage import Usage

DEFAULTS = {"candidates": 8, "strength": 1}
SWAP_SHARE = 0.7


class Attacker:
    """`brief` holds what all the briefs share."""

    def __init__(self, model: Classifier, brief: Brief) -> None:
        self.model, self.brief = model, brief

    def briefs(self, examples: Sequence[Example], count: int) -> Iterator[list[Brief]]:
        """`count` for each example. Labels that the model half believes come up most."""
        labels, draw = self.model.labels, self.brief.random
        rows = self.model.probabilities([example.text for example in examples])
        for example, row in zip(examples, rows, strict=True):
            rivals = [labels[at] for at in np.argsort(-row) if labels[at] != example.label]
            drawn = (rivals[int(draw.random() ** 2 * len(rivals))] for _ in range(count))
            yield [replace(self.brief, label=example.label, rival=rival) for rival in drawn]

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
    cues = Cues(model, Suspects(setup.examples, setup.labels))
    usage = Usage([example.text for example in setup.examples], setup.wording.synonyms)
    draw = random.Random(setup.seed)
    attacker = Attacker(
        model, Brief("", "", draw, cues, setup.wording, usage, SWAP_SHARE, strength)
    )
    briefed = zip(jobs, attacker.briefs([job.example for job in jobs], count), strict=True)
    for job, briefs in tqdm(briefed, total=len(jobs), unit="row", disable=None, delay=2):
        if not (edit := job.kind.edit):
            raise Error(f"The kind {job.name!r} has no offline edit. Use a language model for it.")
        candidates = (edit(job.example.text, brief) for brief in briefs)
        yield Draft(attacker.most_harmful(job, list(dict.fromkeys(candidates))))
