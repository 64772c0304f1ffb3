"""A transformer before and after hardening, under `shield`: python -m benchmarks.harden TASK

Finished models and figures stay in --work, and a training run that was cut short resumes.
"""

import argparse
import json
import random
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.scoring import columns
from rpdmw.evaluation.metrics import wilson_interval
from rpdmw.training import train
from rpdmw.training.settings import Settings


@dataclass(frozen=True)
class Task:
    """Sets, each with its number of rows. The first test set is also attacked."""

    model: str
    baseline: str  # "plain" is a fine-tune, and "stock" the model as it is
    training: dict[str, int]
    tests: dict[str, int]


TASKS = {
    "news": Task(
        "distilbert/distilbert-base-uncased",
        "plain",
        {"ag-news/train": 7600},
        {"ag-news/test": 7600, "attacks-textattack/agnews-pwws": 399}
        | {"attacks-textattack/agnews-textfooler": 398},
    ),
    "moderation": Task(
        "unitary/toxic-bert",
        "stock",
        {"moderation/tweets-train": 3300, "moderation/hatecheck-tune": 1000, "spam/train": 700}
        | {"moderation/noisyhate-tune": 400},
        {"moderation/tweets-test": 1006, "moderation/hatecheck-test": 1223, "spam/test": 500}
        | {"moderation/noisyhate-test": 448, "honest uses": 300},
    ),
}


# What the attack puts in the place of abusive words.
STAND_INS = re.compile(r"\b(beef|crab|gripe|kick|holler|spade|fairy|kitty|jazz|ditch|witch)s?\b")


def honest_uses() -> list[dict[str, Any]]:
    """Short sentences of news and reviews, which hardening must not learn to flag."""
    texts = [row["text"] for name in ("ag-news/test", "imdb/test") for row in rows(name)]
    found = (part for text in texts for part in rpdmw.split_sentences(text) if len(part) < 200)
    return [{"text": part, "label": "benign"} for part in found if STAND_INS.search(part)]


def sample(name: str, count: int | None = None) -> list[dict[str, Any]]:
    table = honest_uses() if name == "honest uses" else rows(name)
    random.Random(0).shuffle(table)
    if name.startswith("spam"):  # ordinary messages, for a moderation model
        table = [row | {"label": "benign"} for row in table]
    return table[:count]


def judge(model: str | Path, tests: dict[str, int], attacked: int) -> dict[str, str]:
    defense, figures = rpdmw.Defense(model, seed=0), {}
    for name, count in tests.items():
        texts, labels = columns(sample(name, count))
        pairs = list(zip(defense.predict(texts), labels, strict=True))
        if not defense.guard:
            figures[f"{name}: accuracy"] = f"{fmean(p.label == y for p, y in pairs):.1%}"
        for label in sorted(set(labels)) if defense.guard else ():
            flagged = fmean(bool(p.flagged) for p, y in pairs if y == label)
            figures[f"{name}: {label} flagged"] = f"{flagged:.1%}"
    targets = [row for row in sample(next(iter(tests))) if row["label"] != "benign"][:attacked]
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
    parser.add_argument("--attacked", type=int, default=150, help="rows to attack")
    parser.add_argument("--hold", type=float, default=Settings.hold, help="as in `rpdmw train`")
    args = parser.parse_args()
    task, results = TASKS[args.task], {}
    settings = {"model": task.model, "hold": args.hold}
    training = [row for name, count in task.training.items() for row in sample(name, count)]
    args.work.mkdir(parents=True, exist_ok=True)
    for name in ("hardened", task.baseline):
        folder = args.work / f"{args.task}-{name}"
        if name != "stock" and not folder.exists():
            train(*columns(training), folder, plain=name == "plain", **settings)
        if not (saved := folder.with_suffix(".json")).exists():
            judged = task.model if name == "stock" else folder
            saved.write_text(json.dumps(judge(judged, task.tests, args.attacked)))
        results[name] = json.loads(saved.read_text())
    body = ([key, *(figures[key] for figures in results.values())] for key in results["hardened"])
    print_table(["Under `shield`", *results], body)


if __name__ == "__main__":
    main()
