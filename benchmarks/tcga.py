"""Baseline, hardened CNN and SVM on pathology reports: python -m benchmarks.tcga

`--corpus ag-news` does the same on news items. Finished models stay in --work, so a run that was
cut short goes on where it stopped.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import rpdmw
from benchmarks.common import DATA, print_table, rows
from rpdmw.evaluation.metrics import measure
from rpdmw.training import generate

TCGA = "tcga-reports"
# Micro/macro F1 of the baseline and the hardened model, on other reports and other variants.
PUBLISHED = {
    "semantic": (".83/.79", ".95/.92"),
    "synonym": (".77/.71", ".92/.88"),
    "rearrangement": (".78/.72", ".95/.93"),
    "negation": (".64/.55", ".93/.89"),
    "phrases": (".41/.42", ".95/.93"),
}
# Each row of the table, with its options for `generate`.
SETS: dict[str, dict[str, int]] = {
    **{name: {} for name in ("clean", *PUBLISHED, "raw OCR")},
    "phrases, 1 candidate": {"candidates": 1},
    "negation, strength 4": {"strength": 4},
    "phrases, strength 4": {"strength": 4},
    "clean, default defence": {},
    "raw OCR, default defence": {},
}


def columns(name: str) -> tuple[list[str], list[str]]:
    return [row["text"] for row in rows(name)], [row["label"] for row in rows(name)]


def f1(defense: rpdmw.Defense, texts: Sequence[str], labels: Sequence[str]) -> list[float]:
    scores = measure(labels, [answer.label for answer in defense.predict(texts)], defense.labels)
    return [scores.micro_f1, scores.macro_f1]


def attacked(texts: list[str], labels: list[str], kind: str, **options: Any) -> list[str]:
    """A row whose variant was rejected keeps its text, so every set has the same rows."""
    variants = {
        row["source_id"]: row["text"] for row in generate(texts, labels, kind, **options).rows
    }
    return [variants.get(number, text) for number, text in enumerate(texts, 1)]


def sets(corpus: str) -> list[str]:
    return [name for name in SETS if corpus == TCGA or not name.startswith("raw OCR")]


def judge(defended: rpdmw.Defense, corpus: str, name: str, seed: int) -> list[float]:
    """A generated set is made anew against this model, from test rows and the test templates."""
    bare = defended.replace(method="none")
    kind = name.partition(",")[0]
    texts, labels = columns(f"{corpus}/raw-ocr" if kind == "raw OCR" else f"{corpus}/test")
    if kind in PUBLISHED:
        texts = attacked(texts, labels, kind, model=bare.model, seed=seed, **SETS[name])
    return f1(defended if name.endswith("default defence") else bare, texts, labels)


def train(corpus: str, folder: Path, *options: str) -> list[float]:
    """Seconds and peak gigabytes of the whole command."""
    command = [sys.executable, "-m", "rpdmw.cli", "train", "--force", "--output", str(folder)]
    start = time.perf_counter()
    child = subprocess.Popen([*command, "--input", DATA / corpus / "train.jsonl.gz", *options])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("Training failed.")
    return [time.perf_counter() - start, usage.ru_maxrss / 1e6]


def result(work: Path, corpus: str, name: str, seed: int) -> dict[str, list[float]]:
    folder = work / f"{name}-{seed}"
    saved = folder.with_suffix(".json")
    scores = json.loads(saved.read_text()) if saved.exists() else {}
    if name != "svm" and "cost" not in scores:
        plain = ["--plain"] * (name == "baseline")
        scores["cost"] = train(corpus, folder, f"--seed={seed}", *plain)
        saved.write_text(json.dumps(scores))
    if missing := [key for key in sets(corpus) if key not in scores]:
        defended = rpdmw.Defense(svm(corpus) if name == "svm" else folder, seed=seed)
        scores |= {key: judge(defended, corpus, key, seed) for key in missing}
        saved.write_text(json.dumps(scores))
    return scores


@cache
def svm(corpus: str) -> Pipeline:
    steps = TfidfVectorizer(sublinear_tf=True), LinearSVC(class_weight="balanced")
    return make_pipeline(*steps).fit(*columns(f"{corpus}/train"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--work", type=Path, default=Path("build"))
    parser.add_argument("--corpus", choices=(TCGA, "ag-news"), default=TCGA)
    args = parser.parse_args()
    work = args.work / args.corpus
    work.mkdir(parents=True, exist_ok=True)
    runs = {
        name: [result(work, args.corpus, name, seed) for seed in args.seeds]
        for name in ("baseline", "hardened", "svm")
    }

    def mean(name: str, key: str) -> str:
        return "/".join(f"{value:.3f}" for value in np.mean([run[key] for run in runs[name]], 0))

    published = PUBLISHED if args.corpus == TCGA else {}
    print_table(
        ["Set", "Published baseline", "Published hardened", "Baseline", "Hardened", "TF-IDF SVM"],
        (
            [key, *published.get(key, ("", "")), *(mean(name, key) for name in runs)]
            for key in sets(args.corpus)
        ),
    )
    for name in ("baseline", "hardened"):
        costs = ("{:.0f} s and {:.2f} GB".format(*run["cost"]) for run in runs[name])
        print(f"Training the {name} model took {', '.join(costs)}.")


if __name__ == "__main__":
    main()
