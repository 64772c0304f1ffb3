"""The page that compares models and methods on sets of labelled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rpdmw.errors import Error
from rpdmw.evaluation import page
from rpdmw.evaluation.history import read_history
from rpdmw.evaluation.metrics import Metrics, measure
from rpdmw.evaluation.page import section, tag

MATRIX_CLASSES = 60
CURVES = {
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_macro_f1": "Validation macro F1",
    "adversarial_macro_f1": "Validation macro F1 on adversarial variants",
}


@dataclass(frozen=True)
class Outcome:
    """What one model said about one set. An abstention is predicted as None."""

    model: str
    dataset: str
    truth: Sequence[str]
    predicted: Sequence[str | None]
    method: str = ""


Scores = dict[tuple[str, str, str], Metrics]  # by model, method and set


def write_report(path: str | Path, outcomes: Sequence[Outcome]) -> None:
    """The page holds labels and counts, and no text of any row."""
    scores = {}
    for one in outcomes:
        labels = sorted({*one.truth, *(label for label in one.predicted if label is not None)})
        scores[one.model, one.method, one.dataset] = measure(one.truth, one.predicted, labels)
    write_scores(path, scores)


def write_scores(path: str | Path, scores: Scores) -> None:
    if not scores:
        raise Error("There is nothing to report.")
    sets: dict[str, dict[str, Metrics]] = {}
    for (model, method, name), metrics in scores.items():
        series = page.public_name(model) + f" ({method})" * bool(method)
        sets.setdefault(name, {})[series] = metrics
    order = list(dict.fromkeys(series for results in sets.values() for series in results))
    note = "Lines and small figures are 95% intervals. Accuracy is also the micro F1."
    parts = [*section("Each set", note), _overview(sets, order)]
    parts += _training(list(dict.fromkeys(model for model, _, _ in scores)))
    parts += section("Classes", "Matrices have a row a true class and a column a predicted one.")
    for name, results in sets.items():
        matrices = (_confusion(*result) for result in results.items())
        parts += [tag("h3", name), _classes(results, order), tag("div", *matrices, kind="figures")]
    page.write_page(path, "Model comparison", parts)


def _overview(sets: dict[str, dict[str, Metrics]], order: list[str]) -> str:
    rows = (
        [
            tag("span", name, tag("div", tag("small", series))),
            f"{metrics.rows + metrics.abstained:,}",
            page.percent(metrics.coverage),
            page.share_bar(metrics.accuracy, metrics.interval, order.index(series)),
            page.bar({order.index(series): metrics.macro_f1}, f"{metrics.macro_f1:.3f}"),
        ]
        for name, results in sets.items()
        for series, metrics in results.items()
    )
    return page.table(["Set, model and method", "Rows", "Answered", "Accuracy", "Macro F1"], rows)


def _training(models: Sequence[str]) -> Iterator[str]:
    histories = {model: history for model in models if (history := read_history(model))}
    figures = []
    for key, title in CURVES.items():
        lines = {
            at: [epoch[key] for epoch in history]
            for at, history in enumerate(histories.values())
            if key in history[0]
        }
        figures += [page.curves(title, lines)] if lines else []
    if figures:
        yield from (tag("h2", "Training"), page.legend(histories))
        yield tag("div", *figures, kind="figures")


def _classes(results: dict[str, Metrics], order: list[str]) -> str:
    """The class histogram, and each model's recall and precision for each class."""
    spellings: dict[str, str] = {}  # two models may spell a label in different cases
    figures: dict[str, dict[str, Any]] = {}
    for series, metrics in results.items():
        for label, own in metrics.classes().items():
            figures.setdefault(spellings.setdefault(label.casefold(), label), {})[series] = own
    sizes = {label: max(own["rows"] for own in by.values()) for label, by in figures.items()}
    largest = max(1, *sizes.values())
    rows = (
        [
            label,
            page.bar({None: sizes[label] / largest}, f"{sizes[label]:,}"),
            *(class_cell(figures[label].get(series), order.index(series)) for series in results),
        ]
        for label in sorted(sizes, key=lambda label: -sizes[label])
    )
    return page.table(["Class", "Rows answered", *(f"Recall: {name}" for name in results)], rows)


def class_cell(figures: dict[str, Any] | None, series: int) -> str:
    if not figures or not figures["rows"]:
        return "-"
    recall = page.share_bar(figures["recall"], figures["recall_interval"], series)
    return tag("span", recall, tag("small", f"precision {page.percent(figures['precision'])}"))


def _confusion(title: str, metrics: Metrics) -> str:
    counts = metrics.confusion
    errors = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:MATRIX_CLASSES])
    title += f": the {MATRIX_CLASSES} most confused classes" * (len(counts) > MATRIX_CLASSES)
    labels = [metrics.labels[at] for at in shown]
    return page.confusion(title, labels, counts[np.ix_(shown, shown)].tolist())
