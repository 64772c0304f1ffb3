"""What a defence costs beside the same model undefended, in rpdmw and in the fastest peer.

python -m benchmarks.defense_speed [shield] [windows]
"""

import itertools
import random
import sys

import numpy as np

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.model_peers import Peers
from benchmarks.model_speed import MODELS, batch_seconds, settings_of, single_seconds

PEER = "OpenVINO bf16"  # the fastest that keeps fp32's decisions, by model_speed.py


def texts_of(examples: list[dict[str, str]]) -> list[str]:
    return [row["text"] for row in examples]


def shield() -> None:
    short, reviews, model = rows("moderation/tweets-test"), rows("imdb/test")[:16], "bert"
    defense = rpdmw.Defense(MODELS[model], seed=0)
    sides = {
        f"{PEER}, undefended": settings_of(Peers(MODELS[model]), PEER),
        "rpdmw, undefended": [defense.replace(method="none").predict],
        "rpdmw, `shield`": [defense.predict],
    }
    sets = texts_of(short[:200]), texts_of(reviews)
    seconds = [batch_seconds(sides, texts) for texts in sets]
    body = [
        [
            name,
            *(f"{len(own) / spent[name]:.1f}" for own, spent in zip(sets, seconds, strict=True)),
            f"{single_seconds(runs[-1], sets[0][:60]) * 1e3:.1f}",
        ]
        for name, runs in sides.items()
    ]
    calls = (np.mean([answer.calls for answer in defense.predict(own)]) for own in sets)
    body.append(["Model calls a text under `shield`", *(f"{own:.2f}" for own in calls), ""])
    print_table([model, "Short texts/s", "Reviews/s", "One short text, ms"], body)


def windows() -> None:
    """Accuracy on reviews that are past the model's limit, by their nature or by padding."""
    model, reviews = rpdmw.load_model("sentiment"), rows("imdb/test")
    long = [row for row in reviews if len(row["text"]) > 2600][:100]
    short = [row for row in reviews if len(row["text"]) < 700][:60]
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shield, windows)}
    for part in sys.argv[1:] or parts:
        parts[part]()
