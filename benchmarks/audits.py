"""Audits four models, then checks each recommended setting on rows that its audit never saw.

python -m benchmarks.audits [toxic-bert] [spam] [pathology] [sentiment]
"""

import sys
import time
from pathlib import Path
from typing import Any

import rpdmw
from benchmarks.common import SST2_TUNING_ROWS, held_out_sst2, print_table, rows
from benchmarks.scoring import columns
from rpdmw.evaluation.labels import answer_of, class_of, is_guarded, match_labels
from rpdmw.evaluation.metrics import wilson_interval

OUTPUT = Path(__file__).resolve().parents[1] / "build" / "audits"
Rows = list[dict[str, Any]]
Case = tuple[Any, dict[str, Any], Rows, Rows]  # a model, options, rows to audit and new rows


def toxic_bert() -> Case:
    tweets = rows("moderation/tweets-train"), rows("moderation/tweets-test")
    return "unitary/toxic-bert", {"false_positive_rate": 0.05}, *tweets


def spam() -> Case:
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    train = rows("spam/train")
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=30))
    joblib.dump(model.fit(*columns(train[::2])), OUTPUT / "spam.joblib")
    options = {"guard": "spam", "false_positive_rate": 0.01}
    return f"sklearn:{OUTPUT / 'spam.joblib'}", options, train[1::2], rows("spam/test")


def pathology() -> Case:
    train, folder = rows("tcga-reports/train"), OUTPUT / "pathology"
    if not folder.exists():
        rpdmw.train(*columns(train[::2]), folder)
    return folder, {"target_accuracy": 0.99}, train[1::2], rows("tcga-reports/test")


def sentiment() -> Case:
    tuning = rows("sst2/dev")[:SST2_TUNING_ROWS]
    return "sentiment", {"target_accuracy": 0.95}, tuning, held_out_sst2()


def share(outcomes: list[bool]) -> str:
    return with_interval(
        sum(outcomes) / len(outcomes), wilson_interval(sum(outcomes), len(outcomes))
    )


def with_interval(value: float, interval: Any) -> str:
    return f"{100 * value:.1f} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def check(name: str, case: Case) -> tuple[list[str], list[list[str]]]:
    """A row for the table of targets, and one for each method."""
    model, options, audited, new = case
    # No time limit, so that a busy machine uses the same rows.
    started = time.perf_counter()
    report = rpdmw.audit(model, *columns(audited), max_seconds=1e6, **options)
    print(f"{report}\n{name}: {time.perf_counter() - started:.0f} s\n", file=sys.stderr)
    report.write_page(OUTPUT / f"{name}.html")
    report.write_config(OUTPUT / f"{name}.toml")
    defense = rpdmw.load_defense(OUTPUT / f"{name}.toml", seed=1)
    decision, (texts, labels) = defense.decision, columns(new)
    truth = match_labels(labels, defense.labels, multi_label=decision.multi_label)
    pairs = list(zip(defense.predict(texts), truth, strict=True))
    best = report.methods[report.recommended]
    if "false_positive_rate" in options:
        stated = with_interval(best["false_positive_rate"], best["false_positive_interval"])
        found = share([bool(p.flagged) for p, label in pairs if not is_guarded(decision, label)])
        gain = share([bool(p.flagged) for p, label in pairs if is_guarded(decision, label)])
        target = [f"false alarms {options['false_positive_rate']:.0%}", stated, found]
        target += [f"caught {best['clean_recall']:.1%}", gain]
    else:
        right = [
            class_of(decision, answer_of(decision, p)) == label
            for p, label in pairs
            if not p.abstained
        ]
        stated = with_interval(best["answered_accuracy"], best["answered_interval"])
        target = [f"accuracy {options['target_accuracy']:.0%}", stated, share(right)]
        target += [f"answered {best['coverage']:.1%}", share([not p.abstained for p, _ in pairs])]
    methods = [
        [
            name,
            method + " (recommended)" * (method == report.recommended),
            with_interval(own["clean_accuracy"], own["clean_interval"]),
            with_interval(own["disguised_accuracy"], own["disguised_interval"]),
            with_interval(own["attacked_recall"], own["attacked_recall_interval"]),
        ]
        for method, own in report.methods.items()
    ]
    return [name, *target], methods


CASES = {"toxic-bert": toxic_bert, "spam": spam, "pathology": pathology, "sentiment": sentiment}

if __name__ == "__main__":
    OUTPUT.mkdir(parents=True, exist_ok=True)
    results = [check(name, CASES[name]()) for name in sys.argv[1:] or CASES]
    by_method = (row for _, methods in results for row in methods)
    print_table(["Model", "Method", "Clean", "Disguised", "Attacked"], by_method)
    header = ["Model", "Target", "Audit states", "New rows", "At that, audit states", "New rows"]
    print_table(header, (target for target, _ in results))
