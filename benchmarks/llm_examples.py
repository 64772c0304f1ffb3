"""The published method from end to end: python -m benchmarks.llm_examples --endpoint URL

A language model writes all five kinds, a CNN trains on them, and it is tested on the variants of
other rows. The texts are news items, which a small language model can manage.
"""

import argparse
from collections import Counter
from pathlib import Path

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.scoring import accuracy, columns
from rpdmw.training import generate, train
from rpdmw.training.examples.kinds import BUILT_INS


def cell(folder: Path, table: list[dict]) -> str:
    return f"{accuracy(rpdmw.Defense(folder, 'none'), table):.3f}" if table else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--endpoint", required=True)
    parser.add_argument("--llm", default="SmolLM2-135M-Instruct")
    parser.add_argument("--rows", type=int, default=40, help="to rewrite for training")
    parser.add_argument("--work", type=Path, default=Path("build/llm_examples"))
    args = parser.parse_args()
    server = {"generator": "llm", "endpoint": args.endpoint, "llm": args.llm, "concurrency": 16}
    server["journal"] = args.work / "replies.journal"
    training, test = columns(rows("ag-news/train")[:1000]), rows("ag-news/test")
    taught = generate(*training, rows=args.rows, templates="training", **server)
    asked = generate(*columns(test), rows=args.rows // 2, **server)
    for name, made in (("training", taught), ("test", asked)):
        reasons = dict(Counter(row["reason"] for row in made.rejects))
        print(f"For {name}, review kept {len(made.rows)} and rejected {reasons}.\n")

    models = {"Baseline": [], "With the language model's examples": taught.rows}
    folders = [
        train(
            *training, args.work / str(at), plain=True, adversarial=added, epochs=10, force=True
        ).folder
        for at, added in enumerate(models.values())
    ]
    sets = {"clean": test} | {k: [r for r in asked.rows if r["kind"] == k] for k in BUILT_INS}
    print_table(
        ["Set", "Rows", *models],
        ([name, len(table), *(cell(f, table) for f in folders)] for name, table in sets.items()),
    )


if __name__ == "__main__":
    main()
