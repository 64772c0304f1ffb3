"""Baseline, hardened CNN and SVM on pathology reports: python -m benchmarks.tcga

`--corpus` does the same on short texts. Finished models stay in --work, so a run that was cut
short goes on where it stopped.
"""

import argparse
import json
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
from benchmarks.scoring import columns
from rpdmw.evaluation.metrics import measure
from rpdmw.training import generate

TCGA = "tcga-reports"
# What comes before "train" and "test" in each corpus's name.
CORPORA = {TCGA: f"{TCGA}/", "news": "ag-news/", "spam": "spam/", "tweets": "moderation/tweets-"}
KINDS = ("semantic", "synonym", "rearrangement", "negation", "phrases")
SETS = ("clean", "raw OCR", *KINDS, "negation, strength 4", "phrases, strength 4")
SHORT_SETS = ("clean", "phrases")
BINS = 15
SURE_ACCURACY = 0.995


def f1(defense: rpdmw.Defense, texts: Sequence[str], labels: Sequence[str]) -> list[float]:
    scores = measure(labels, [answer.label for answer in defense.predict(texts)], defense.labels)
    return [scores.micro_f1, scores.macro_f1]


def attacked(texts: list[str], labels: list[str], kind: str, **options: Any) -> list[str]:
    """A row whose variant was rejected keeps its text, so every set has the same rows."""
    variants = {
        row["source_id"]: row["text"] for row in generate(texts, labels, kind, **options).rows
    }
    return [variants.get(number, text) for number, text in enumerate(texts, 1)]


def judge(defense: rpdmw.Defense, corpus: str, name: str, seed: int) -> list[float]:
    """A generated set is made anew against this model, from test rows and the test templates."""
    kind, _, strength = name.partition(", strength ")
    texts, labels = columns(rows(CORPORA[corpus] + ("raw-ocr" if kind == "raw OCR" else "test")))
    if kind in KINDS:
        options = {"model": defense.model, "seed": seed, "strength": int(strength or 1)}
        texts = attacked(texts, labels, kind, **options)
    return f1(defense, texts, labels)


def trust(defense: rpdmw.Defense, corpus: str) -> list[float]:
    """The expected calibration error, and the most rows that a least score answers that well."""
    texts, labels = columns(rows(CORPORA[corpus] + "test"))
    scores = defense.model.probabilities(texts)
    sure, right = scores.max(1), np.array(defense.labels)[scores.argmax(1)] == labels
    gaps = np.bincount((sure * BINS).astype(int).clip(max=BINS - 1), sure - right)
    counts = np.arange(1, len(texts) + 1)
    answered = counts[right[np.argsort(-sure)].cumsum() >= SURE_ACCURACY * counts]
    return [float(np.abs(gaps).sum()) / len(texts), int(answered.max(initial=0)) / len(texts)]


def train(corpus: str, folder: Path, *options: str) -> None:
    source = DATA / f"{CORPORA[corpus]}train.jsonl.gz"
    command = [sys.executable, "-m", "rpdmw.cli", "train", "--output", folder, "--input", source]
    start = time.perf_counter()
    subprocess.run([*command, *options], check=True, stderr=subprocess.DEVNULL)
    print(f"Training took {time.perf_counter() - start:.0f} s.", flush=True)


def result(work: Path, corpus: str, name: str, seed: int) -> dict[str, list[float]]:
    folder = work / f"{name}-{seed}"
    saved = folder.with_suffix(".json")
    if not saved.exists():
        if name != "svm" and not folder.exists():
            train(corpus, folder, f"--seed={seed}", *["--plain"] * (name == "baseline"))
        bare = rpdmw.Defense(svm(corpus) if name == "svm" else folder, "none")
        sets = SETS if corpus == TCGA else SHORT_SETS
        scores = {key: judge(bare, corpus, key, seed) for key in sets}
        saved.write_text(json.dumps(scores | {"calibration error/answered": trust(bare, corpus)}))
    return json.loads(saved.read_text())


@cache
def svm(corpus: str) -> Pipeline:
    steps = TfidfVectorizer(sublinear_tf=True), LinearSVC(class_weight="balanced")
    return make_pipeline(*steps).fit(*columns(rows(CORPORA[corpus] + "train")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--models", nargs="+", default=["baseline", "hardened", "svm"])
    parser.add_argument("--work", type=Path, default=Path("build"))
    parser.add_argument("--corpus", choices=CORPORA, default=TCGA)
    args = parser.parse_args()
    work = args.work / args.corpus
    work.mkdir(parents=True, exist_ok=True)
    runs = [[result(work, args.corpus, name, seed) for seed in args.seeds] for name in args.models]

    def mean(seeds: list[dict[str, list[float]]], key: str) -> str:
        return "/".join(f"{value:.3f}" for value in np.mean([run[key] for run in seeds], 0))

    body = ([key, *(mean(seeds, key) for seeds in runs)] for key in runs[0][0])
    print_table(["Set", *args.models], body)


if __name__ == "__main__":
    main()
