"""Draws docs/robustness.png from the tables in docs/robustness.md.

python -m benchmarks.plot
"""

import re
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.defenses import METHODS

DOCS = Path(__file__).resolve().parents[1] / "docs"
PANELS = {"Replayed attacks": "attacks-sst2", "Live attack": "SST-2, default attack"}
CROWDED = {("attacks-sst2", "repair"), ("SST-2, default attack", "ird")}


def row(name: str) -> dict[str, float]:
    lines = (DOCS / "robustness.md").read_text(encoding="utf-8").splitlines()
    cells = next(line for line in lines if line.startswith(f"| {name} |")).split("|")[2:]
    numbers = (re.search(r"[\d.]+", cell) for cell in cells)
    return {method: float(n[0]) for method, n in zip(METHODS, numbers, strict=False) if n}


if __name__ == "__main__":
    figure, milliseconds = Figure((9, 3.2), dpi=110, layout="constrained"), row("SST-2, median ms")
    for axes, (title, name) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        for method, accuracy in row(name).items():
            point = milliseconds[method], accuracy
            axes.scatter(*point, color="#0b6e4f" if method.startswith("shield") else "#777777")
            offset = (6, -9) if (name, method) in CROWDED else (6, 0)
            axes.annotate(method, point, xytext=offset, textcoords="offset points")
        axes.set(title=title, xlabel="Median ms for one SST-2 sentence", ylabel="Accuracy, %")
        axes.set_xlim(0, 1.35 * max(milliseconds.values()))
        axes.margins(y=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "robustness.png")
