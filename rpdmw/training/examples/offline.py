"""The offline generator: random edits, of which the model under attack picks the most harmful."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from rpdmw.errors import Error, unknown
from rpdmw.limits import checked_count
from rpdmw.models.classifier import Classifier
from rpdmw.training.corpus import Example, members
from rpdmw.training.examples.cues import Cues, NaiveBayes, Suspects, log_scores
from rpdmw.training.examples.edits import Brief
from rpdmw.training.examples.jobs import Draft, Job, Setup
from rpdmw.training.examples.review import objection
from rpdmw.training.examples.usage import Usage

DEFAULTS = {"candidates": 8, "strength": 1}
SWAP_SHARE = 0.7


def briefs(
    model: Classifier, shared: Brief, examples: Sequence[Example], count: int
) -> Iterator[list[Brief]]:
    """`count` for each example. Labels that the model half believes come up most as rivals."""
    labels, draw = model.labels, shared.random
    rows = model.probabilities([example.text for example in examples])
    for row, owned in zip(rows, members([e.label for e in examples], labels), strict=True):
        label = labels[np.where(owned, row, -1).argmax()]
        rivals = [labels[at] for at in np.argsort(-row) if not owned[at]]
        drawn = (rivals[int(draw.random() ** 2 * len(rivals))] for _ in range(count))
        yield [replace(shared, label=label, rival=rival) for rival in drawn]


def _most_harmful(model: Classifier, job: Job, candidates: Sequence[str]) -> str:
    """The worst that review accepts, if it accepts any."""
    logs, [owned] = log_scores(model, candidates), members([job.example.label], model.labels)
    leads = logs[:, owned].max(1) - logs[:, ~owned].max(1)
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
    shared = Brief("", "", draw, cues, setup.wording, usage, SWAP_SHARE, strength)
    briefed = zip(jobs, briefs(model, shared, [job.example for job in jobs], count), strict=True)
    for job, drawn in tqdm(briefed, total=len(jobs), unit="row", disable=None, delay=2):
        if not (edit := job.kind.edit):
            raise Error(f"The kind {job.name!r} has no offline edit. Use a language model for it.")
        candidates = dict.fromkeys(edit(job.example.text, brief) for brief in drawn)
        yield Draft(_most_harmful(model, job, list(candidates)))
