"""A model alone, beside the other ways to run it. `model_peers.py` says how to install those.

python -m benchmarks.model_speed [MODEL ...] [--prepare] [--peers NAME ...] [--device cuda]

--prepare only converts the model and scores the texts, which are kept for the timed run.
With RPDMW_MAX_ISA=avx2, the peers that can be held to AVX2 are.
"""

import argparse
import itertools
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import held_out_sst2, print_table, race, rows
from benchmarks.model_heads import with_head
from benchmarks.model_peers import MOST_TOKENS, Peer, Peers
from rpdmw._fast.threads import usable_cores
from rpdmw.models import load_model

MODELS = {
    "distilbert": "sentiment",
    "bert": "unitary/toxic-bert",
    "roberta": "FacebookAI/roberta-base",
    "deberta": "cross-encoder/nli-deberta-v3-xsmall",
    "modernbert": "answerdotai/ModernBERT-base",
}
PEERS = {
    "cpu": ["torch bf16", "OpenVINO bf16", "OpenVINO int8", "ONNX int8", "CTranslate2 int8"],
    "avx2": ["OpenVINO fp32", "CTranslate2 int8"],
    "cuda": ["torch fp16", "torch bf16", "ONNX fp32"],
}
LEAST_AGREEMENT = 0.995
LONG_TEXTS, SINGLE_TEXTS = 40, 30


def decisions(scores: NDArray[np.float32], multi_label: bool) -> NDArray[np.generic]:
    return scores >= 0.5 if multi_label else scores.argmax(axis=1, keepdims=True)


def kept_scores(peers: Peers, name: str, make: Callable[[], Peer], texts: list[str]) -> NDArray:
    cap = "" if name == "exact" else os.environ.get("RPDMW_MAX_ISA", "")
    path = peers.folder / f"{name} {peers.device} {cap}.npy"
    if not path.exists():
        np.save(path, make()(texts))
    return np.load(path)


def settings_of(peers: Peers, name: str) -> list[Peer]:
    """The usual best ones: a batch for each core, or a larger one for all of them."""
    if peers.device != "cpu":
        return [peers.peer(name, tokens) for tokens in (8192, 65_536)]
    return [peers.peer(name, 384, usable_cores()), peers.peer(name, 1024)]


def batch_seconds(sides: dict[str, list[Peer]], texts: Sequence[str]) -> dict[str, float]:
    """Each side warms up on the texts, then picks its best setting, and then all take turns."""
    best = {}
    for name, runs in sides.items():
        trials = {str(index): partial(run, texts) for index, run in enumerate(runs)}
        race(trials, rounds=1)
        seconds = race(trials, rounds=1) if len(runs) > 1 else {"0": 0.0}
        best[name] = trials[min(seconds, key=seconds.__getitem__)]
    return race(best, rounds=2)


def single_seconds(run: Peer, texts: Sequence[str]) -> float:
    """The median, once the peer has met each length."""
    seconds = []
    for text in [*texts, *texts]:
        start = time.perf_counter()
        run([text])
        seconds.append(time.perf_counter() - start)
    return median(seconds[len(texts) :])


def compare(model: str, names: list[str], device: str, tokens: int, timed: bool) -> None:
    source = with_head(MODELS.get(model, model))
    ours = load_model(source, device=device)
    short = rows("moderation/tweets-test")[:600] if ours.multi_label else held_out_sst2()
    short = [row["text"] for row in short]
    tuning = rows("moderation/tweets-train" if ours.multi_label else "sst2/train")[:100]
    peers = Peers(source, device, [row["text"] for row in tuning])
    names = list(filter(peers.has, names))
    reviews = (row["text"] for row in rows("imdb/test"))
    fitting = (text for text in reviews if len(peers.token_ids([text])[0]) < MOST_TOKENS)
    long = list(itertools.islice(fitting, LONG_TEXTS))

    def own(precision: str) -> Peer:
        model = load_model(source, device=device, precision=precision)
        return partial(model.probabilities, whole=False)

    exact = kept_scores(peers, "exact", partial(own, "fp32"), short + long)

    def agreement(name: str, make: Callable[[], Peer]) -> float:
        both = kept_scores(peers, name, make, short + long), exact
        return np.equal(*(decisions(own, ours.multi_label) for own in both)).all(axis=1).mean()

    same = {name: agreement(name, partial(peers.peer, name)) for name in names}
    if max(same.values()) < LEAST_AGREEMENT and device == "cpu":
        names.append("OpenVINO fp32")
        same[names[-1]] = agreement(names[-1], partial(peers.peer, names[-1]))
    mine = f"rpdmw {ours.precision}"
    same[mine] = agreement(f"{mine} {ours.close_call}", partial(own, "auto"))
    if not timed:
        return print_table((model, "Same decision"), ((n, f"{s:.1%}") for n, s in same.items()))

    sides = {name: settings_of(peers, name) for name in names}
    sides[mine] = [partial(ours.probabilities, whole=False)]
    columns = []
    for texts in (short, long):
        totals = np.cumsum([len(ids) for ids in peers.token_ids(texts * (1 + tokens // 9000))])
        count = int(np.searchsorted(totals, tokens)) + 1
        seconds = batch_seconds(sides, (texts * count)[:count])
        columns.append({name: totals[count - 1] / spent for name, spent in seconds.items()})
    single = {name: single_seconds(runs[-1], short[:SINGLE_TEXTS]) for name, runs in sides.items()}
    body = [
        [
            name,
            *(f"{own[name]:,.0f}" for own in columns),
            f"{single[name] * 1e3:.1f}",
            f"{share:.1%}",
        ]
        for name, share in same.items()
    ]
    columns.append({name: 1 / spent for name, spent in single.items()})
    faithful = [name for name in names if same[name] >= LEAST_AGREEMENT]
    for title, rivals in (("faithful peer", faithful), ("peer", names)):
        if rivals:
            gains = (own[mine] / max(own[name] for name in rivals) for own in columns)
            body.append([f"Over the fastest {title}", *(f"{gain:.2f}x" for gain in gains), ""])
    header = ("Short, tokens/s", "Long, tokens/s", "One short text, ms", "Same decision")
    print_table((model, *header), body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="|".join(MODELS), default=list(MODELS))
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--peers", nargs="+", metavar="'LIBRARY PRECISION'")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--tokens", type=int, default=4000, help="in each timed batch")
    args = parser.parse_args()
    kind = args.device
    if os.environ.get("RPDMW_MAX_ISA") == "avx2":
        kind = "avx2"
        os.environ |= dict.fromkeys(("ONEDNN_MAX_CPU_ISA", "CT2_FORCE_CPU_ISA"), "AVX2")
    for model in args.models:
        compare(model, args.peers or PEERS[kind], args.device, args.tokens, not args.prepare)


if __name__ == "__main__":
    main()
