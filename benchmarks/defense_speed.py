"""Defended answers beside what a user could assemble, from text to label.

python -m benchmarks.defense_speed
"""

import random
import time
from statistics import fmean, median

import rpdmw
from benchmarks import engine_peers
from benchmarks.common import SST2_TUNING_ROWS, print_table, race, rows
from benchmarks.model_peers import pipeline_peer, stock_onnx_peer, torch_peer
from rpdmw.defense import Rpd
from rpdmw.stages import recording

SETS = {"IMDB": ("imdb/test", 0, 1), "SST-2": ("sst2/dev", SST2_TUNING_ROWS, 8)}


def texts_of(name: str, reviews: int) -> list[str]:
    source, first, scale = SETS[name]
    return [row["text"] for row in rows(source)[first : first + reviews * scale]]


def one_text(defense: rpdmw.Defense) -> None:
    pipeline, table = pipeline_peer(), []
    for name in SETS:
        texts, seconds = texts_of(name, 30), {}
        for side, run in (("pipeline", pipeline), ("shield", defense.predict)):
            run(["A warm-up text."])
            seconds[side] = []
            for text in texts:
                start = time.perf_counter()
                run([text])
                seconds[side].append(time.perf_counter() - start)
        with recording() as stages:
            start = time.perf_counter()
            defense.predict(texts)
            outside = 1 - stages["classify"] / (time.perf_counter() - start)
        theirs, ours = (1000 * median(seconds[side]) for side in ("pipeline", "shield"))
        means = fmean(seconds["pipeline"]) / fmean(seconds["shield"])
        table.append(
            [
                name,
                f"{theirs:.1f}",
                f"{ours:.1f}",
                f"{theirs / ours:.1f}x",
                f"{means:.1f}x",
                f"{outside:.1%}",
            ]
        )
    header = ["One text", "pipeline, p50 ms", "shield, p50 ms", "Ratio", "Ratio of means"]
    print_table([*header, "A batch's time outside the model"], table)


def rpd_batches(defense: rpdmw.Defense) -> None:
    peers = {
        "the paper's way: pipeline, a replicate a call": (pipeline_peer(), 4),
        "by hand, stock ONNX export": (stock_onnx_peer(256, 2), 16),
        "by hand, torch in bfloat16": (torch_peer("bfloat16", 256, 2), 16),
    }
    table = []
    for peer, (classify, reviews) in peers.items():
        ratios = []
        for name in SETS:
            texts = texts_of(name, reviews)
            # Fills the peer's word caches, and warms its model.
            rng = random.Random(0)
            classify([v for text in texts for v in engine_peers.rpd_variants(text, rng)][::10])
            defense.predict(texts[:2])
            runners = {
                "theirs": lambda texts=texts, classify=classify: engine_peers.rpd(texts, classify),
                "ours": lambda texts=texts: defense.predict(texts),
            }
            seconds = race(runners, rounds=1)
            ratios.append(f"{seconds['theirs'] / seconds['ours']:.1f}x")
        table.append([peer, *ratios])
    print_table(["`rpd` against", *SETS], table)


def rpd_agreement(defense: rpdmw.Defense) -> None:
    for name in SETS:
        texts = texts_of(name, 200)
        early, full = (
            defense.predict(texts),
            defense.replace(method=Rpd(early_stop=False)).predict(texts),
        )
        same = sum(a.label == b.label for a, b in zip(early, full, strict=True))
        calls = sum(p.calls for p in early) / sum(p.calls for p in full)
        print(
            f"{name}: {same} of {len(texts)} labels as by the full vote, at {calls:.0%} the calls"
        )


if __name__ == "__main__":
    shield = rpdmw.Defense(seed=0)
    one_text(shield)
    rpd_batches(shield.replace(method="rpd"))
    rpd_agreement(shield.replace(method="rpd"))
