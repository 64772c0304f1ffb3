"""Each method's accuracy on clean, replayed and live-attacked text.

    python -m benchmarks.defenses [--methods ...] [--parts ...] [--every N]

`--every N` thins the large IMDB sets and the live attacks to every Nth row.
"""

import argparse
from collections.abc import Callable
from statistics import fmean
from typing import Any

import rpdmw
from benchmarks.common import DATA, held_out_sst2, print_table, rows
from benchmarks.scoring import accuracy, columns, tfidf, transformer

METHODS = ("none", "repair", "rpd", "ird", "shield", "shield-strong")
SHORT_REVIEW_WORDS = 60
Figures = dict[str, str]


def defended(method: str, name: str = "sentiment") -> rpdmw.Defense:
    model = transformer(name) if name == "sentiment" else tfidf(f"{name}/train")
    return rpdmw.Defense(model, method, seed=0)


def attacked(defense: rpdmw.Defense, sample: list[dict[str, Any]], **settings: Any) -> str:
    report = rpdmw.attack(defense, *columns(sample), **settings)
    return f"{100 * report.attacked_accuracy:.1f} of {100 * report.clean_accuracy:.1f}"


def mean_accuracy(method: str, pattern: str, every: int = 1) -> str:
    names = [
        f"{path.parent.name}/{path.name.split('.')[0]}" for path in DATA.glob(f"{pattern}.*gz")
    ]
    defense = defended(method)
    return f"{100 * fmean(accuracy(defense, rows(name)[::every]) for name in names):.1f}"


def sentences(method: str, every: int) -> Figures:
    return {
        "clean SST-2": f"{100 * accuracy(defended(method), held_out_sst2()):.1f}",
        "attacks-sst2": mean_accuracy(method, "attacks-sst2/*"),
    }


def reviews(method: str, every: int) -> Figures:
    return {
        "clean IMDB": mean_accuracy(method, "imdb/test", every),
        "paper-attacks": mean_accuracy(method, "paper-attacks/*"),
        "attacks-textattack, IMDB": mean_accuracy(method, "attacks-textattack/imdb-*", every),
    }


def live(method: str, every: int) -> Figures:
    defense, sample = defended(method), held_out_sst2()[:160:every]
    return {
        "SST-2, default attack": attacked(defense, sample),
        **{f"SST-2, {kind}": attacked(defense, sample, kinds=kind) for kind in ("typo", "unicode")},
    }


def live_reviews(method: str, every: int) -> Figures:
    short = [row for row in rows("imdb/test") if len(row["text"].split()) <= SHORT_REVIEW_WORDS]
    return {"short IMDB, default attack": attacked(defended(method), short[:40:every])}


def other_attacks(method: str, every: int) -> Figures:
    defense, sample = defended(method), held_out_sst2()[:50:every]
    return {
        "SST-2, distractor": attacked(defense, sample, kinds="distractor"),
        "SST-2, labels only": attacked(defense, sample, scores=False),
    }


def linear(method: str, every: int) -> Figures:
    news, reports = defended(method, "ag-news"), defended(method, "tcga-reports")
    cut = [row | {"text": " ".join(row["text"].split()[:8])} for row in rows("ag-news/test")]
    return {
        "TCGA test": f"{100 * accuracy(reports, rows('tcga-reports/test')[::every]):.1f}",
        "AG News test": f"{100 * accuracy(news, rows('ag-news/test')[::every]):.1f}",
        "AG News test, first 8 words": f"{100 * accuracy(news, cut[::every]):.1f}",
        "AG News, default attack": attacked(news, rows("ag-news/test")[:200:every]),
    }


PARTS: dict[str, Callable[[str, int], Figures]] = {
    part.__name__: part for part in (sentences, reviews, live, live_reviews, other_attacks, linear)
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    for part in args.parts:
        found = [PARTS[part](method, args.every) for method in args.methods]
        print_table([part, *args.methods], ([n, *(f[n] for f in found)] for n in found[0]))


if __name__ == "__main__":
    main()
