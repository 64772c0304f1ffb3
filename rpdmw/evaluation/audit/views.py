"""An audit for people: in a terminal, and as a page."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from os import PathLike
from pathlib import Path
from typing import Any

from rpdmw.evaluation import page
from rpdmw.evaluation.audit.findings import Findings
from rpdmw.evaluation.labels import NOT_FLAGGED, answer_of
from rpdmw.evaluation.page import percent, section, share_bar, tag
from rpdmw.evaluation.report import class_cell

Summary = dict[str, Any]
EXAMPLES = 4


def _measures(summary: Summary) -> dict[str, tuple[str, str]]:
    """The headline figures' names, each with the keys of its value and its interval."""
    right = "Caught" if summary["guard"] else "Right"
    measures = {
        "Clean accuracy": ("clean_accuracy", "clean_interval"),
        "False alarms": ("false_positive_rate", "false_positive_interval"),
        "Caught, clean": ("clean_recall", "clean_recall_interval"),
    }
    measures = measures if summary["guard"] else dict(islice(measures.items(), 1))
    return measures | {
        f"{right}, disguised": ("disguised_accuracy", "disguised_interval"),
        f"{right}, attacked": ("attacked_recall", "attacked_recall_interval"),
    }


def _sample(summary: Summary) -> str:
    tuning = f"{summary['tuning_rows']:,} chose the settings, " * bool(summary["tuning_rows"])
    guarded = f" Guarded: {', '.join(summary['guard'])}." * bool(summary["guard"])
    return (
        f"Of {summary['rows']:,} rows, {tuning}{summary['clean_rows']:,} "
        f"{'others ' * bool(tuning)}were read clean, {summary['disguised_rows']:,} disguised, and "
        f"{summary['attacked_rows']:,} attacked with {summary['queries']} queries each.{guarded}"
    )


def _operating_points(summary: Summary) -> Iterator[str]:
    best = summary["methods"][summary["recommended"]]
    if summary["false_positive_rate"] and best["false_positive_rate"] is not None:
        yield (
            f"The threshold {max(best['thresholds'].values())} flags "
            f"{percent(best['false_positive_rate'])} of unseen harmless rows "
            f"({page.between(best['false_positive_interval'])}), for a target of "
            f"{summary['false_positive_rate']:.2%}."
        )
    if summary["target_accuracy"] or best["coverage"] < 1:
        yield (
            f"With min_score {best['min_score'] or 0} it answers {percent(best['coverage'])} of "
            f"unseen rows, and {percent(best['answered_accuracy'])} of those rightly "
            f"({page.between(best['answered_interval'])}). The other figures judge every row."
        )


def describe(summary: Summary) -> str:
    methods = summary["methods"]

    def cell(figures: Summary, value: str, interval: str) -> str:
        low, high = (round(100 * bound) for bound in figures[interval])
        return "-" if figures[value] is None else f"{percent(figures[value])} ({low}-{high})"

    rows = [
        [name, *(cell(figures, *keys) for figures in methods.values())]
        for name, keys in _measures(summary).items()
    ]
    objections = [
        f"{name} {figures['objection']}."
        for name, figures in methods.items()
        if "none" not in (name, summary["recommended"]) and figures["objection"]
    ]
    lines = [summary["reason"], *_operating_points(summary), *objections, *summary["notes"]]
    table = page.text_table(["(95% intervals)", *methods], [*rows, *_costs(methods)])
    paragraphs = (textwrap.fill(page.visible(line), 100) for line in lines)
    return "\n".join(
        [textwrap.fill(page.visible(_sample(summary)), 100), "", table, "", *paragraphs]
    )


def _costs(methods: dict[str, Summary]) -> list[list[str]]:
    forms = {
        "Clean answers changed": "{changed:,}",
        "Latency, median / p95": "{p50_ms:,.1f} / {p95_ms:,.1f} ms",
        "Model calls a text": "{calls_per_text:.1f}",
    }
    return [[name, *map(form.format_map, methods.values())] for name, form in forms.items()]


def write_audit_page(path: str | PathLike[str], summary: Summary, texts: Findings | None) -> None:
    methods, best = summary["methods"], summary["recommended"]
    numbered = list(enumerate(methods.values()))
    verdict = [summary["reason"], *_operating_points(summary)]
    overview = [
        [name, *(share_bar(own[value], own[interval], at) for at, own in numbered)]
        for name, (value, interval) in _measures(summary).items()
    ]
    verdicts = ["Verdict", *(own["objection"] or tag("b", "use this") for _, own in numbered)]
    parts = [
        tag("p", _sample(summary), kind="note"),
        tag(
            "div",
            tag("h2", f"Recommended: {best}"),
            *(tag("p", s) for s in verdict),
            kind="verdict",
        ),
        *(tag("p", note) for note in summary["notes"]),
        *section(
            "The methods", "none is the bare model. Lines and small figures are 95% intervals."
        ),
        page.table(["", *methods], [*overview, *_costs(methods), verdicts]),
    ]
    if families := methods["none"]["disguises"]:
        by_family = (
            [name, *(_family_bar(own["disguises"][name], at) for at, own in numbered)]
            for name in sorted(families, key=lambda name: families[name]["accuracy"])
        )
        kept = "still caught" if summary["guard"] else "still right"
        note = f"The share {kept} when half of a text's longer words are disguised."
        parts += [*section("By family of disguise", note), page.table(["", *methods], by_family)]
    if texts:
        parts += _examples(texts, best)
    classes = (
        [
            f"{label} ({bare['rows']:,} rows)",
            *(class_cell(own["classes"][label], at) for at, own in numbered),
        ]
        for label, bare in methods["none"]["classes"].items()
    )
    parts += [
        *section("Each class on clean text", "Each bar is a class's recall."),
        page.table(["", *methods], classes),
    ]
    page.write_page(Path(path), f"Audit of {summary['model']}", parts)


def _family_bar(figures: Summary, series: int) -> str:
    return share_bar(figures["accuracy"], figures["interval"], series)


def _examples(findings: Findings, best: str) -> Iterator[str]:
    """Of the recommended method, or else of the last: what it mends, misses and changes."""
    name = best if best != "none" else list(findings.trials)[-1]
    bare, trial = findings.trials["none"], findings.trials[name]

    def example(about: str, label: str, answers: Sequence[str], old: str, new: str) -> str:
        if findings.decision.multi_label:
            label, *answers = ("no flag" if a == NOT_FLAGGED else a for a in (label, *answers))
        said = f"{about}. Expected: {label}. Bare model: {answers[0]}. {name}: {answers[1]}."
        return tag("div", tag("small", said), page.marked(old, new), kind="example")

    def disguises(mended: bool) -> Iterator[str]:
        right = findings.truth() == trial.classes()
        clean = {row.number for row in compress(findings.rows, right)}
        shown: set[int | str] = set()  # each example has another row and another family
        for own, old, new in zip(findings.disguises, bare.disguised, trial.disguised, strict=True):
            row = own.row
            fits = not findings.holds(row, old) and findings.holds(row, new) == mended
            if fits and row.number in clean and shown.isdisjoint({row.number, own.family}):
                shown |= {row.number, own.family}
                about = f"Row {row.number}, {own.family}"
                yield example(about, row.label, (old, new), row.text, own.text)

    def attacks() -> Iterator[str]:
        for row, found in zip(findings.targets, trial.attacks, strict=False):
            if found.outcome == "fooled":
                old = answer_of(bare.defense.decision, bare.defense.predict([found.text])[0])
                answers = old, found.predicted_label
                yield example(f"Row {row.number}", row.label, answers, row.text, found.text)

    def changed() -> Iterator[str]:
        answers = list(zip(bare.answers(), trial.answers(), strict=True))
        for at in (bare.classes() != trial.classes()).nonzero()[0]:
            row = findings.rows[at]
            votes = trial.defense.explain(row.text, words=0).variants
            read = max(votes, key=lambda vote: (vote.label == trial.clean[at].label, vote.count))
            yield example(f"Row {row.number}", row.label, answers[at], row.text, read.text)

    yield from section("Examples", "Struck-out words were replaced by the underlined ones.")
    for title, found in {
        f"Disguises that {name} sees through": disguises(True),
        f"Disguises that get past {name}": disguises(False),
        f"Attacks that beat {name}": attacks(),
        f"Clean rows whose answer {name} changes, and how it read them": changed(),
    }.items():
        if shown := list(islice(found, EXAMPLES)):
            yield from (tag("h3", title), *shown)
