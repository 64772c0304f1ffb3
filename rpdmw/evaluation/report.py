"""One self-contained HTML page that compares models on sets of labelled rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from rpdmw.errors import Error
from rpdmw.evaluation import report_charts as charts
from rpdmw.evaluation.history import read_history
from rpdmw.evaluation.metrics import measure
from rpdmw.tables import atomic_file

MATRIX_CLASSES = 60
CURVES = {
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_macro_f1": "Validation macro F1",
    "adversarial_macro_f1": "Validation macro F1 on adversarial variants",
}


@dataclass(frozen=True)
class Outcome:
    """What one model said about one set."""

    model: str
    dataset: str
    truth: Sequence[str]
    predicted: Sequence[str]

    def pairs(self) -> Counter[tuple[str, str]]:
        return Counter(zip(self.truth, self.predicted, strict=True))


Sets = dict[str, dict[str, Outcome]]  # by set, then by model


def write_report(path: str | Path, outcomes: Sequence[Outcome]) -> None:
    """The page holds labels and counts, and no text of any row."""
    if not outcomes:
        raise Error("There is nothing to report.")
    models = list(dict.fromkeys(outcome.model for outcome in outcomes))
    sets: Sets = {}
    for outcome in outcomes:
        sets.setdefault(outcome.dataset, {})[outcome.model] = outcome
    parts = ["<h2>F1 on each set</h2>", _scores(sets, models), *_training(models)]
    parts.append("<h2>Classes</h2>")
    for number, (name, results) in enumerate(sets.items()):
        parts.append(f"<details{'' if number else ' open'}><summary>{escape(name)}</summary>")
        parts += [_classes(results, models), '<div class="figures">']
        parts += [*map(_confusion, results.values()), "</div></details>"]
    frame = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    with atomic_file(path) as file:
        file.write(frame.replace("<!-- body -->", "\n".join(parts)).encode(errors="replace"))


def _scores(sets: Sets, models: Sequence[str]) -> str:
    rows = {}
    for name, results in sets.items():
        micro, macro = [""] * len(models), [""] * len(models)
        for model, outcome in results.items():
            labels, at = sorted({*outcome.truth, *outcome.predicted}), models.index(model)
            scores = measure(outcome.truth, outcome.predicted, labels)
            micro[at] = charts.bar(scores.micro_f1, f"{scores.micro_f1:.3f}", charts.colour(at))
            macro[at] = charts.bar(scores.macro_f1, f"{scores.macro_f1:.3f}", charts.colour(at))
        rows[name] = [f"{scores.rows:,}", "".join(micro), "".join(macro)]
    return charts.legend(models) + charts.table(["Set", "Rows", "Micro F1", "Macro F1"], rows)


def _training(models: Sequence[str]) -> Iterator[str]:
    histories = {at: history for at, model in enumerate(models) if (history := read_history(model))}
    if not histories:
        return
    yield f'<h2>Training</h2>{charts.legend(models)}<div class="figures">'
    for key, title in CURVES.items():
        if lines := {
            at: [e[key] for e in past] for at, past in histories.items() if key in past[0]
        }:
            yield charts.curves(title, lines)
    yield "</div>"


def _classes(results: dict[str, Outcome], models: Sequence[str]) -> str:
    """The class histogram, and each model's accuracy on each class."""
    sizes: Counter[str] = Counter()
    for outcome in results.values():  # two models may spell a label in different cases
        sizes |= Counter(map(str.lower, outcome.truth))
    largest = max(sizes.values())
    rows = {label: [charts.bar(n / largest, f"{n:,}")] for label, n in sizes.most_common()}
    for model, outcome in results.items():
        hits: dict[str, list[bool]] = {label: [] for label in rows}
        for true, guess in zip(outcome.truth, outcome.predicted, strict=True):
            hits[true.lower()].append(true == guess)
        for label, own in hits.items():
            share, fill = sum(own) / max(len(own), 1), charts.colour(models.index(model))
            rows[label].append(charts.bar(share, f"{share:.0%}", fill) if own else "")
    return charts.table(["Class", "Rows", *(f"Accuracy of {model}" for model in results)], rows)


def _confusion(outcome: Outcome) -> str:
    pairs = outcome.pairs()
    labels = sorted({label for pair in pairs for label in pair})
    title = f"{outcome.model}: true class by row, predicted class by column"
    if len(labels) > MATRIX_CLASSES:
        errors = Counter(label for a, b in pairs.elements() if a != b for label in (a, b))
        labels = sorted(sorted(labels, key=lambda label: -errors[label])[:MATRIX_CLASSES])
        title += f" (the {MATRIX_CLASSES} most confused classes)"
    return charts.confusion(title, labels, pairs)
