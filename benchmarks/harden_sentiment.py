"""The stock and the hardened `sentiment` under attack: python -m benchmarks.harden_sentiment

It trains into --model unless that folder exists, and resumes a training run that was cut short.
"""

import argparse
from pathlib import Path

import rpdmw
from benchmarks.common import held_out_sst2, print_table, rows
from benchmarks.scoring import accuracy, columns
from rpdmw.evaluation.attack import attack
from rpdmw.evaluation.metrics import wilson_interval
from rpdmw.training import train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=Path("build/hardened-sentiment"))
    parser.add_argument("--rows", type=int, default=160, help="how many to attack")
    args = parser.parse_args()
    if not args.model.exists():
        train(*columns(rows("sst2/train")), args.model, model="sentiment", on_epoch=print)

    test = held_out_sst2()
    texts, labels = columns(test)
    body = []
    for name, model in (("stock", "sentiment"), ("hardened", args.model)):
        defense = rpdmw.Defense(model, seed=0)
        clean = [f"{accuracy(d, test):.1%}" for d in (defense.replace(method="none"), defense)]
        report = attack(defense, texts[: args.rows], labels[: args.rows])
        tried = round(report.clean_accuracy * report.rows)
        low, high = wilson_interval(round(report.success_rate * tried), tried)
        success = f"{report.success_rate:.1%} ({low:.0%} to {high:.0%})"
        body.append(
            [name, defense.model.precision, *clean, success, f"{report.attacked_accuracy:.1%}"]
        )
    header = ["Clean, bare", "Clean, `shield`", "Attack success (95% interval)", "Accuracy left"]
    print_table(["Model", "Precision", *header], body)


if __name__ == "__main__":
    main()
