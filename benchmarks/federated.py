"""Five sites on pathology reports: python -m benchmarks.federated [RUN ...]

Finished runs stay in --work, so they can be made one at a time. Without a name, all are made.
"""

import argparse
import json
import time
from pathlib import Path

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.scoring import columns
from benchmarks.tcga import KINDS, attacked, f1
from rpdmw.training import corpus, train
from rpdmw.training.federated import simulate
from rpdmw.training.federated.simulation import split_sites

SITES = 5
SKEWS = {"even": None, "skewed": 0.5}
RUNS = [f"{split}-{kind}" for split in SKEWS for kind in ("alone", "federated")]
SETS = ["clean", *KINDS]


def fit(run: str, folder: Path) -> None:
    texts, labels = columns(rows("tcga-reports/train"))
    split, _, kind = run.partition("-")
    if kind == "alone":
        parts = split_sites(corpus.checked_examples(texts, labels), SITES, SKEWS[split])
        site = sorted(parts, key=len)[SITES // 2]
        print(f"{split}: sites of {[len(part) for part in parts]} reports")
        train([e.text for e in site], [e.label for e in site], folder)
    else:
        simulate(texts, labels, folder, sites=SITES, skew=SKEWS[split])


def judge(folder: Path) -> list[float]:
    """Micro F1 on each set, made anew against this model. A class that it lacks counts as wrong."""
    bare = rpdmw.Defense(folder, "none")
    every = list(zip(*columns(rows("tcga-reports/test")), strict=True))
    known = [(text, label) for text, label in every if label in bare.labels]
    texts, labels = map(list, zip(*known, strict=True))
    sets = [texts, *(attacked(texts, labels, kind, model=bare.model) for kind in KINDS)]
    return [f1(bare, made, labels)[0] * len(known) / len(every) for made in sets]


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
        ["Run", *SETS],
        (
            [run, *(f"{score:.3f}" for score in json.loads(saved.read_text()))]
            for run in RUNS
            if (saved := args.work / f"{run}.json").exists()
        ),
    )


if __name__ == "__main__":
    main()
