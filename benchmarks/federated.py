"""Five sites on pathology reports: python -m benchmarks.federated [RUN ...]

Finished runs stay in --work, so they can be made one at a time. Without a name, all are made.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import rpdmw
from benchmarks.common import print_table
from benchmarks.tcga import PUBLISHED, attacked, columns, f1
from rpdmw.training import corpus, train
from rpdmw.training.federated import simulate
from rpdmw.training.federated.simulation import split_sites

SITES = 5
SKEWS = {"even": None, "skewed": 0.5}
RUNS = ["central", *(f"{s}-{kind}" for s in SKEWS for kind in ("alone", "plain", "adversarial"))]
SETS = ["clean", *PUBLISHED]


def fit(run: str, folder: Path) -> None:
    texts, labels = columns("tcga-reports/train")
    split, _, kind = run.partition("-")
    if run == "central":
        train(texts, labels, folder)
    elif kind == "alone":
        parts = split_sites(corpus.checked_examples(texts, labels), SITES, SKEWS[split])
        site = sorted(parts, key=len)[SITES // 2]
        print(f"{split}: sites of {[len(part) for part in parts]} reports")
        train([e.text for e in site], [e.label for e in site], folder)
    else:
        simulate(texts, labels, folder, sites=SITES, skew=SKEWS[split], plain=kind == "plain")


def judge(folder: Path) -> dict[str, list[float]]:
    """Micro F1 on each set, made anew against this model. A class that it lacks counts as wrong."""
    defended = rpdmw.Defense(folder, seed=0)
    bare = defended.replace(method="none")
    every = list(zip(*columns("tcga-reports/test"), strict=True))
    known = [(text, label) for text, label in every if label in bare.labels]
    texts, labels = map(list, zip(*known, strict=True))
    sets = [texts, *(attacked(texts, labels, kind, model=bare.model) for kind in PUBLISHED)]
    return {
        defense.method: [f1(defense, rows, labels)[0] * len(known) / len(every) for rows in sets]
        for defense in (bare, defended)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--work", type=Path, default=Path("build/federated"))
    args = parser.parse_args()
    for run in args.runs or RUNS:
        folder = args.work / run
        if not folder.exists():
            start = time.perf_counter()
            fit(run, folder)
            print(f"{run}: trained in {time.perf_counter() - start:.0f} s", flush=True)
        if not folder.with_suffix(".json").exists():
            folder.with_suffix(".json").write_text(json.dumps(judge(folder)))
    print_table(
        ["Run", "Method", *SETS, "Mean of the five"],
        (
            [run, method, *(f"{100 * score:.1f}" for score in [*scores, np.mean(scores[1:])])]
            for run in RUNS
            if (saved := args.work / f"{run}.json").exists()
            for method, scores in json.loads(saved.read_text()).items()
        ),
    )


if __name__ == "__main__":
    main()
