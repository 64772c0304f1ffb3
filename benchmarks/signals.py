"""How well the agreement and the count of repairs tell an attacked text from its original.

python -m benchmarks.signals
"""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

import rpdmw
from benchmarks.common import SST2_TUNING_ROWS, print_table, rows

SETS = {
    "IMDB, DeepWordBug": ("attacks-textattack/imdb-deepwordbug", 100),
    "IMDB, TextBugger": ("attacks-textattack/imdb-textbugger", 100),
    "IMDB, TextFooler": ("attacks-textattack/imdb-textfooler", 100),
    "SST-2, PWWS": ("attacks-sst2/pwws", 300),
    "SST-2, TextFooler": ("attacks-sst2/textfooler", 300),
}
METHODS = ("shield", "rpd")
THRESHOLD = 0.8

SUSPICION: dict[str, Callable[[rpdmw.Prediction], float]] = {
    "repairs": lambda prediction: prediction.repairs,
    "agreement": lambda prediction: -prediction.agreement,
    "score": lambda prediction: -prediction.score,
}


def pairs(name: str, count: int) -> list[dict[str, str]]:
    """The first rows of a set whose originals were not tuned on."""
    tuned_on = {"".join(row["text"].split()) for row in rows("sst2/dev")[:SST2_TUNING_ROWS]}
    return [row for row in rows(name) if "".join(row["original"].split()) not in tuned_on][:count]


def abstaining(predictions: Sequence[rpdmw.Prediction], labels: Sequence[str]) -> str:
    right = np.array([p.label.lower() == true for p, true in zip(predictions, labels, strict=True)])
    answered = np.array([not prediction.abstained for prediction in predictions])
    return f"{1 - answered.mean():.0%} | {right.mean():.0%} → {right[answered].mean():.0%}"


def main() -> None:
    loaded = rpdmw.Defense(seed=0, abstain_below=THRESHOLD)
    separation, abstention = [], []
    for method in METHODS:
        defense = loaded.replace(method=method)
        for title, (name, count) in SETS.items():
            chosen = pairs(name, count)
            labels = [row["label"] for row in chosen]
            clean, attacked = (
                defense.predict(row[column] for row in chosen) for column in ("original", "text")
            )
            is_attacked = [False] * len(clean) + [True] * len(attacked)
            areas = (
                roc_auc_score(is_attacked, list(map(signal, clean + attacked)))
                for signal in SUSPICION.values()
            )
            separation.append([f"`{method}`", title, len(chosen), *(f"{a:.2f}" for a in areas)])
            abstention.append(
                [f"`{method}`", title, abstaining(clean, labels), abstaining(attacked, labels)]
            )
    print_table(["Method", "Set", "Pairs", *(f"`{name}`" for name in SUSPICION)], separation)
    outcomes = ["Clean: abstains", "Accuracy", "Attacked: abstains", "Accuracy"]
    print_table(["Method", "Set", *outcomes], abstention)


if __name__ == "__main__":
    main()
