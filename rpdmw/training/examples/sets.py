"""`generate`: from labelled texts to reviewed adversarial rows."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from rpdmw.errors import Error
from rpdmw.evaluation.labels import FLAGGED, NOT_FLAGGED
from rpdmw.hooks import Register, Registered, Registry, call_plugin, hookimpl, plugin_error
from rpdmw.limits import checked_count
from rpdmw.models import load_model
from rpdmw.models.classifier import Classifier, is_multi_label
from rpdmw.tables import Row
from rpdmw.training import corpus
from rpdmw.training.examples import kinds as known_kinds
from rpdmw.training.examples import language_model
from rpdmw.training.examples.clinician import Rejections
from rpdmw.training.examples.cues import WithNoLabel
from rpdmw.training.examples.jobs import Draft, Job, Setup
from rpdmw.training.examples.offline import generate_offline
from rpdmw.training.examples.review import objection
from rpdmw.training.examples.wording import wording


@hookimpl
def rpdmw_register_generators(register: Register) -> None:
    register("offline", generate_offline)
    register("llm", language_model.generate_with_language_model)


def registry() -> Registry:
    return Registry("generators", sys.modules[__name__])


@dataclass(frozen=True)
class Generated:
    rows: list[Row] = field(default_factory=list)
    rejects: list[Row] = field(default_factory=list)  # with `reason` and `source_text` too
    estimate: dict[str, int] | None = None  # of a dry run


def generate(
    texts: Iterable[str],
    labels: Iterable[object],
    kinds: str | Sequence[str] = tuple(known_kinds.BUILT_INS),
    *,
    generator: str = "offline",
    model: Any = None,
    multi_label: bool = False,
    ids: Iterable[object] | None = None,
    label_map: Mapping[str, str] | None = None,
    rows: int | None = None,
    variants: int = 1,
    templates: str = "test",
    seed: int = 0,
    device: str = "auto",
    dry_run: bool = False,
    rejected: Iterable[Mapping[str, Any]] = (),
    **options: Any,
) -> Generated:
    """Make `variants` of each kind for each text, or for a sample of `rows` texts.

    `model` is the one to attack; without it, naive Bayes fitted on the texts stands in. The
    "test" templates are never used by `train`. `rejected` are the rows that the review page saves.
    `options` go to the generator.
    """
    entry, kind_registry = registry().find(generator), known_kinds.registry()
    rejections = Rejections(rejected)
    wanted = [kinds] if isinstance(kinds, str) else kinds
    chosen = {name: _checked_kind(kind_registry.find(name)) for name in wanted}
    labels = list(labels)
    multi_label = multi_label or any(map(corpus.is_several, labels))
    if model is not None:
        model = load_model(model, multi_label=multi_label, device=device)
        multi_label = is_multi_label(model)
    given = corpus.checked_examples(texts, labels, multi_label=multi_label)
    names = list(range(1, len(given) + 1) if ids is None else ids)
    if len(names) != len(given) or not chosen:
        raise Error("Expected at least one kind, and one id for each text.")
    setup = Setup(*_task(given, model, label_map, multi_label), wording(templates), seed, options)

    # By a hash, so that a larger sample holds the smaller one.
    order = sorted(range(len(given)), key=lambda at: corpus.digest(f"{seed} {given[at].source}"))
    sample = sorted(order if rows is None else order[: checked_count("rows", rows, 1, 10**9)])
    numbers = range(checked_count("variants", variants, 1, 1000))
    plan = [(at, name, number) for at in sample for name in chosen for number in numbers]
    jobs = [Job(setup.examples[at], name, chosen[name], number) for at, name, number in plan]
    if dry_run:
        cost = language_model.estimate(jobs, setup) if generator == "llm" else {}
        return Generated(estimate={"rows": len(jobs), **cost})

    drafts = call_plugin(entry, lambda: list(entry.value(jobs, setup)))
    if len(drafts) != len(jobs) or not all(
        isinstance(draft, Draft) and isinstance(draft.text, str) for draft in drafts
    ):
        raise plugin_error(entry, "must give one Draft, with a string as its text, for each job.")
    result, seen = Generated(), set()
    for (at, _, _), job, draft in zip(plan, jobs, drafts, strict=True):
        text = rejections.undone(job.example.text, draft.text)
        row = {
            "id": f"{names[at]}-{job.name}-{job.number + 1}",
            "text": text,
            "label": given[at].label,
            "source_id": names[at],
            "source_digest": job.example.source,
            "kind": job.name,
            "generator": generator,
        }
        row |= {name: value for name, value in draft.details.items() if name not in row}
        repeated = "copy" if (at, text) in seen else None
        refused = {corpus.digest(text), corpus.digest(draft.text)} & rejections.digests
        if reason := "rejected" if refused else draft.problem or objection(job, text) or repeated:
            result.rejects.append({"reason": reason, **row, "source_text": job.example.text})
        else:
            result.rows.append(row)
            seen.add((at, text))
    return result


def _checked_kind(entry: Registered) -> known_kinds.Kind:
    kind = entry.value
    if not isinstance(kind, known_kinds.Kind):
        raise plugin_error(entry, "must be registered as an rpdmw.training.Kind.")
    return replace(kind, edit=kind.edit and partial(call_plugin, entry, kind.edit))


def _task(
    examples: Sequence[corpus.Example],
    model: Classifier | None,
    label_map: Mapping[str, str] | None,
    multi_label: bool,
) -> tuple[Sequence[corpus.Example], tuple[str, ...], Classifier | None]:
    """The examples in the model's own labels, those labels, and the model to attack."""
    given = () if model else corpus.label_set(examples)
    labels = model.labels if model else corpus.new_labels(given, label_map, multi_label)
    examples = corpus.relabelled(examples, labels, label_map, multi_label)
    if not multi_label:
        return examples, labels, model
    unnamed = {} if FLAGGED in labels else {FLAGGED: "|".join(labels)}
    examples = [replace(e, label=unnamed.get(e.label, e.label)) for e in examples]
    return examples, (*labels, NOT_FLAGGED), model and WithNoLabel(model)
