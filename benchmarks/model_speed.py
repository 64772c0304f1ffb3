"""The sentiment model alone: python -m benchmarks.model_speed [speed] [gate] [windows]"""

import argparse
import itertools
import random
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.common import held_out_sst2, print_table, race, rows
from rpdmw._fast.threads import usable_cores
from rpdmw.models import load_model

LEAST_AGREEMENT = 0.995
MOST_ACCURACY_LOST = 0.003


def speed(device: str, scale: float) -> None:
    """Each peer first finds its best settings on part of the texts; then all take turns."""
    from benchmarks import model_peers as peers

    on_cpu = device == "cpu"
    scale *= 1 if on_cpu else 40
    makers = {"stock ONNX export": partial(peers.stock_onnx_peer, device=device)} | {
        f"torch {dtype}": partial(peers.torch_peer, dtype, device=device)
        for dtype in ("float32", "bfloat16", *(() if on_cpu else ("float16",)))
    }
    grid = ((256, 1024), {1, usable_cores()}) if on_cpu else ((8192, 32768, 131072), (1,))
    precisions = ("int8", "fp32") if on_cpu else ("fp16", "fp32")
    ours = {name: load_model("sentiment", device=device, precision=name) for name in precisions}
    for name, held_out, count in (
        ("IMDB", rows("imdb/test"), 32),
        ("SST-2", held_out_sst2(), 320),
    ):
        texts = [
            row["text"] for row in itertools.islice(itertools.cycle(held_out), int(count * scale))
        ]
        runners: dict[str, Callable[[], np.ndarray]] = {}
        for peer, make in makers.items():
            trials = {
                f"{peer}, {tokens} tokens a batch, {workers} at once": make(tokens, workers)
                for tokens, workers in itertools.product(*grid)
            }
            sample = texts[: len(texts) // 3]
            seconds = {setting: _fastest(partial(run, sample)) for setting, run in trials.items()}
            best = min(seconds, key=seconds.__getitem__)
            runners[best] = partial(trials[best], texts)
        rivals = list(runners)
        for precision, model in ours.items():
            runners[f"rpdmw {precision}"] = partial(model.probabilities, texts, whole=False)
        labels = {runner: run().argmax(axis=1) for runner, run in runners.items()}
        seconds = race(runners)
        tokens = sum(map(len, peers.token_ids(texts)))
        bases = (seconds[rivals[0]], min(seconds[rival] for rival in rivals))
        print_table(
            (f"{name}, {len(texts)} texts", "tokens/s", "x stock", "x best peer", "same labels"),
            (
                (
                    runner,
                    f"{tokens / spent:,.0f}",
                    *(f"{base / spent:.2f}" for base in bases),
                    f"{np.mean(labels[runner] == labels[rivals[1]]):.1%}",
                )
                for runner, spent in seconds.items()
            ),
        )


def gate(device: str, scale: float) -> None:
    """Whether the fast precision may be the default, on rows that played no part in tuning it."""
    fast = load_model("sentiment", device=device, precision="int8" if device == "cpu" else "fp16")
    exact = load_model("sentiment", device=device, precision="fp32")
    kinds = ("bae", "deepwordbug", "pwws", "textbugger", "textfooler")
    sets = {
        "SST-2, clean": held_out_sst2(),
        "SST-2, attacked": rows("attacks-sst2/pwws") + rows("attacks-sst2/textfooler"),
        "IMDB, clean": rows("imdb/test")[: int(500 * scale)],
        "IMDB, attacked": [
            row
            for kind in kinds
            for row in rows(f"attacks-textattack/imdb-{kind}")[: int(100 * scale)]
        ],
    }
    body = []
    for name, examples in sets.items():
        texts = [row["text"] for row in examples]
        truth = np.array([fast.labels.index(row["label"].upper()) for row in examples])
        quick, sure = (model.probabilities(texts) for model in (fast, exact))
        agreement = np.mean(quick.argmax(axis=1) == sure.argmax(axis=1))
        accuracies = [np.mean(scores.argmax(axis=1) == truth) for scores in (quick, sure)]
        passed = (
            agreement >= LEAST_AGREEMENT and accuracies[1] - accuracies[0] <= MOST_ACCURACY_LOST
        )
        moved = np.abs(quick - sure).max(axis=1)
        shares = (f"{share:.2%}" for share in (agreement, *accuracies))
        body.append(
            (name, len(texts), *shares, f"{moved.mean():.4f}", f"{moved.max():.2f}", passed)
        )
    header = ("same label", "accuracy", "in fp32", "score moves, mean", "most", "passes")
    print_table(("Set", "rows", *header), body)


def windows(device: str, scale: float) -> None:
    """Accuracy on reviews that are past the model's limit, by their nature or by padding."""
    model, reviews = load_model("sentiment", device=device), rows("imdb/test")
    long = [row for row in reviews if len(row["text"]) > 2600][: int(200 * scale)]
    short = [row for row in reviews if len(row["text"]) < 700][: int(60 * scale)]
    places = ("bank", "bridge", "library", "market", "museum", "park", "school", "station")
    facts = [
        f"The {place} is {relation} the {other}. "
        for place, other in itertools.permutations(places, 2)
        for relation in ("near", "behind", "opposite")
    ]
    random.Random(0).shuffle(facts)
    cases = {
        "long reviews": (long, "", ""),
        "short reviews": (short, "", ""),
        "the same, after one sentence 200 times": (short, facts[0] * 200, ""),
        "the same, amid 168 different sentences": (
            short,
            "".join(facts[:90]),
            " ".join(facts[90:]),
        ),
    }
    body = []
    for name, (examples, before, after) in cases.items():
        texts = [f"{before}{row['text']} {after}" for row in examples]
        truth = [model.labels.index(row["label"].upper()) for row in examples]
        answers = (
            model.probabilities(texts, whole=whole).argmax(axis=1) for whole in (False, True)
        )
        body.append((name, len(texts), *(f"{np.mean(labels == truth):.0%}" for labels in answers)))
    print_table(("IMDB", "rows", "truncated", "in windows"), body)


def _fastest(run: Callable[[], object], rounds: int = 2) -> float:
    return min(race({"": run}, rounds=1)[""] for _ in range(rounds))


def main() -> None:
    parts = {part.__name__: part for part in (speed, gate, windows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=list(parts))
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of texts")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.device, args.scale)


if __name__ == "__main__":
    main()
