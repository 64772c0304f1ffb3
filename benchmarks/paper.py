"""The table of Swenor and Kalita (2021), on their attacked reviews and our model.

python -m benchmarks.paper [--seeds 0 1 2 3 4]
"""

import argparse
from statistics import fmean, stdev

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.scoring import Remembering, accuracy

ATTACKS = ("bae", "deepwordbug", "fastergenetic", "kuleshov", "pwws", "textbugger", "textfooler")
PUBLISHED = {
    "none": (33, 34, 44, 0, 0, 6, 1),
    "rpd": (80.8, 76.6, 82.2, 60.0, 81.8, 79.2, 83.2),
    "ird": (78.4, 76.8, 82.8, 66.2, 79.2, 77.0, 80.2),
}


def cell(values: list[float]) -> str:
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    seeds = parser.parse_args().seeds
    sets = [rows(f"paper-attacks/{name}") for name in ATTACKS]
    # Six files attack the same reviews; kuleshov attacks mostly others.
    originals = [
        [row | {"text": row["original"]} for row in sets[index] if "original" in row]
        for index in (0, ATTACKS.index("kuleshov"))
    ]
    table = []
    model = Remembering(rpdmw.load_model("sentiment"))
    for method, published in PUBLISHED.items():
        runs = []
        for seed in seeds[:1] if method == "none" else seeds:
            defense = rpdmw.Defense(model, method, seed)
            attacked = [100 * accuracy(defense, own) for own in sets]
            runs.append(
                [*attacked, fmean(attacked), *(100 * accuracy(defense, o) for o in originals)]
            )
        table.append([f"`{method}`, paper", *published, f"{fmean(published):.1f}", "", ""])
        table.append(
            [f"`{method}`, ours", *(cell(list(column)) for column in zip(*runs, strict=True))]
        )
    print_table(["", *ATTACKS, "mean", "original", "kuleshov's original"], table)


if __name__ == "__main__":
    main()
