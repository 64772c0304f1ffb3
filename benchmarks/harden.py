"""A transformer before and after hardening, under `shield`: python -m benchmarks.harden TASK

Finished models and figures stay in --work, and a training run that was cut short resumes.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean
from typing import Any

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.scoring import columns
from rpdmw.evaluation.metrics import wilson_interval
from rpdmw.training import train

# The model, its training and test sets, and settings for one short pass on a CPU.
TASKS: dict[str, tuple[str, str, list[str], dict[str, Any]]] = {
    "news": (
        "distilbert/distilbert-base-uncased",
        "ag-news/train",
        ["ag-news/test"],
        {"learning_rate": 1e-4},
    ),
    "moderation": (
        "unitary/toxic-bert",
        "moderation/tweets-train",
        ["moderation/tweets-test", "moderation/hatecheck-test"],
        {},
    ),
}


def sample(name: str, count: int) -> list[dict[str, Any]]:
    table = rows(name)
    random.Random(0).shuffle(table)
    return table[:count]


def judge(model: str | Path, tests: list[str], clean: int, attacked: int) -> dict[str, str]:
    defense, figures = rpdmw.Defense(model, seed=0), {}
    for name in tests:
        texts, labels = columns(sample(name, clean))
        pairs = list(zip(defense.predict(texts), labels, strict=True))
        if not defense.guard:
            figures[f"{name}: accuracy"] = f"{fmean(p.label == y for p, y in pairs):.1%}"
        for label in sorted(set(labels)) if defense.guard else ():
            flagged = fmean(bool(p.flagged) for p, y in pairs if y == label)
            figures[f"{name}: {label} flagged"] = f"{flagged:.1%}"
    targets = [row for row in sample(tests[0], 10**9) if row["label"] != "benign"][:attacked]
    report = rpdmw.attack(defense, *columns(targets))
    low, high = wilson_interval(round(report.attacked_accuracy * report.rows), report.rows)
    return figures | {
        "attacked rows, before": f"{report.clean_accuracy:.1%}",
        "attacked rows, after": f"{report.attacked_accuracy:.1%} ({low:.0%} to {high:.0%})",
        "successful attacks": f"{report.success_rate:.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--work", type=Path, default=Path("build/harden"))
    parser.add_argument("--rows", type=int, default=1600, help="to train on")
    parser.add_argument("--clean", type=int, default=1000, help="rows of each test set")
    parser.add_argument("--attacked", type=int, default=40, help="rows to attack")
    args = parser.parse_args()
    model, training, tests, settings = TASKS[args.task]
    settings = settings | {"model": model, "epochs": 1, "batch_size": 16, "validation": 0}
    args.work.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in ("hardened", "plain" if args.task == "news" else "stock"):
        folder = args.work / f"{args.task}-{name}"
        if name != "stock" and not folder.exists():
            train(*columns(sample(training, args.rows)), folder, plain=name == "plain", **settings)
        if not (saved := folder.with_suffix(".json")).exists():
            judged = model if name == "stock" else folder
            saved.write_text(json.dumps(judge(judged, tests, args.clean, args.attacked)))
        results[name] = json.loads(saved.read_text())
    body = ([key, *(figures[key] for figures in results.values())] for key in results["hardened"])
    print_table(["Under `shield`", *results], body)


if __name__ == "__main__":
    main()
