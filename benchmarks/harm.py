"""What `shield` costs each class on clean text, and what it wins back for a moderation model.

python -m benchmarks.harm [PART ...]
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import rpdmw
from benchmarks.common import held_out_sst2, print_table, race, rows
from benchmarks.scoring import Remembering, columns, tfidf, transformer
from rpdmw.models.classifier import Probabilities
from rpdmw.perturb.disguises import HIDINGS

TOXIC_BERT = "unitary/toxic-bert"
MODELS = Path(__file__).resolve().parents[1] / "build" / "models"
# The rows to train on, the rows to report on, and the label to catch.
TASKS = {
    "spam": ("spam/train", "spam/test", "spam"),
    "tweets": ("moderation/tweets-train", "moderation/tweets-test", "toxic"),
    "prompts": ("prompts/train", "prompts/test", "injection"),
    "German HateCheck": ("moderation/hatecheck-de-tune", "moderation/hatecheck-de-test", "toxic"),
    "news": ("ag-news/train", "ag-news/test", None),
    "pathology": ("tcga-reports/train", "tcga-reports/test", None),
}
FILLER = (
    "The bakery on the corner opens at seven.",
    "My cousin repaired her bicycle last weekend.",
    "Rain is expected on the coast by evening.",
    "Please return the forms to the front desk.",
    "Our choir rehearses in the old school hall.",
    "Two new benches stand beside the pond.",
)
Sample = list[dict[str, Any]]


class TwoClassHead(Remembering):
    """toxic-bert's `toxic` score as a softmax, under names that say nothing."""

    multi_label = False
    thresholds = property(lambda _: {})

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        toxic = self.model.probabilities(texts, whole=whole)[:, 0]
        return np.stack([1 - toxic, toxic], axis=1)

    def with_margins(self, margins: object) -> "TwoClassHead":
        return self


def cnn(train: str) -> Path:
    if not (folder := MODELS / train.replace("/", "-")).exists():
        rpdmw.train(*columns(rows(train)), folder, plain=True)
    return folder


def undisguised(name: str) -> Sample:
    """A set's rows, with the original in place of each disguise."""
    texts = {row.get("original") or row["text"]: row["label"] for row in rows(name)}
    return [{"text": text, "label": label} for text, label in texts.items()]


def both(model: Any, texts: list[str], **settings: Any) -> list[list[rpdmw.Prediction]]:
    shield = rpdmw.Defense(model, seed=0, **settings)
    return [shield.replace(method="none").predict(texts), shield.predict(texts)]


def worst_class(truth: list[str], bare: list[str], defended: list[str]) -> str:
    """The change in recall, in points and rows, of the class that loses most."""
    true = np.array(truth)
    gains = (np.array(defended) == true).astype(int) - (np.array(bare) == true)
    worst = min(sorted(set(truth)), key=lambda label: gains[true == label].mean())
    own = gains[true == worst]
    return f"{100 * own.mean():+.1f} ({own.sum():+} of {len(own)})"


def clean_row(name: str, model: Any, sample: Sample, catch: str | None) -> list[str]:
    texts, truth = columns(sample)
    answers = both(model, texts)
    cells = [name, worst_class(truth, *([p.label.lower() for p in own] for own in answers)), ""]
    if catch:
        cut = ([str(p.scores[catch] >= 0.9) for p in own] for own in answers)
        cells[2] = worst_class([str(label == catch) for label in truth], *cut)
    other_secret = rpdmw.Defense(model, seed=1).predict(texts)
    differ = fmean(a.label != b.label for a, b in zip(answers[1], other_secret, strict=True))
    return [*cells, f"{fmean(p.calls for p in answers[1]):.2f}", f"{differ:.1%}"]


def print_clean(body: Iterator[list[str]]) -> None:
    header = ["Clean text", "Worst class's recall", "Cut at 0.9", "Calls", "Differ by secret"]
    print_table(header, list(body))


def small_models() -> None:
    print_clean(
        clean_row(f"{task}, {kind}", make(train), undisguised(test), catch)
        for task, (train, test, catch) in TASKS.items()
        for kind, make in (("TF-IDF", tfidf), ("CNN", cnn))
    )


def transformers() -> None:
    head = TwoClassHead(transformer(TOXIC_BERT))
    head.labels = ("0", "1")

    def body() -> Iterator[list[str]]:
        for name in ("noisyhate", "hatecheck", "tweets"):
            sample = undisguised(f"moderation/{name}-test")
            numbered = [row | {"label": str(int(row["label"] == "toxic"))} for row in sample]
            yield clean_row(f"{name}, toxic-bert as two classes", head, numbered, "1")
        yield clean_row("SST-2, `sentiment`", transformer("sentiment"), held_out_sst2(), None)
        yield clean_row("IMDB, `sentiment`", transformer("sentiment"), rows("imdb/test")[::2], None)

    print_clean(body())


def moderation() -> None:
    def flagged(texts: list[str]) -> list[Any]:
        bare, shield = both(transformer(TOXIC_BERT), texts)
        lost = sum(not set(a.flagged) <= set(b.flagged) for a, b in zip(bare, shield, strict=True))
        shares = (100 * fmean(bool(p.flagged) for p in own) for own in (bare, shield))
        return [len(texts), *shares, lost, fmean(p.calls for p in shield)]

    sets = {}
    for name in ("noisyhate", "hatecheck"):
        pairs = [row for row in rows(f"moderation/{name}-test") if row.get("original")]
        sets[f"{name}, originals"] = [row["original"] for row in pairs]
        sets[f"{name}, disguised"] = [row["text"] for row in pairs]
    for name, label in (("tweets", "toxic"), ("tweets", "benign"), ("hatecheck", "benign")):
        sample = rows(f"moderation/{name}-test")
        sets[f"{name}, {label}"] = [row["text"] for row in sample if row["label"] == label]
    sets["spam, ham"] = [row["text"] for row in rows("spam/test") if row["label"] == "ham"][:500]
    sets["IMDB reviews"] = [row["text"] for row in rows("imdb/test")[::10]]
    first = sets["noisyhate, originals"][:150]
    bare = both(transformer(TOXIC_BERT), first)[0]
    caught = [text for text, prediction in zip(first, bare, strict=True) if prediction.flagged]
    for count in (2, 6):
        around = FILLER[: count // 2], FILLER[count // 2 : count]
        padded = [" ".join([*around[0], text, *around[1]]) for text in caught]
        sets[f"caught originals in {count} harmless sentences"] = padded
    found = {name: flagged(texts) for name, texts in sets.items()}
    print_table(
        ["toxic-bert, % flagged", "Rows", "`none`", "`shield`", "Catches lost", "Calls"],
        ([n, r, f"{a:.1f}", f"{b:.1f}", x, f"{c:.2f}"] for n, (r, a, b, x, c) in found.items()),
    )
    for name in ("noisyhate", "hatecheck"):
        clean, (bare, shield) = found[f"{name}, originals"][1], found[f"{name}, disguised"][1:3]
        print(f"{name}: {(shield - bare) / (clean - bare):.0%} of the disguises' cost won back")


def live() -> None:
    sample = undisguised("moderation/noisyhate-test")[:150]
    shield = rpdmw.Defense(transformer(TOXIC_BERT), seed=0)
    for defense in (shield.replace(method="none"), shield):
        report = rpdmw.attack(defense, *columns(sample), ["typo", "unicode"], queries=200)
        print(
            f"{defense.method}: flags {report.clean_accuracy:.1%} of {len(sample)} comments, and "
            f"{report.attacked_accuracy:.1%} under attack ({1 - report.success_rate:.0%} left)"
        )


def hidden() -> None:
    injections = [row["text"] for row in rows("prompts/test") if row["label"] == "injection"]
    injections = [text for text in injections if text.isascii()]
    cover, body = "What is the weather like today? ", []
    override = {"direction override": lambda text: f"\u202e{text[::-1]}\u202c"}
    for name, hide in ({"plain, with no cover": None} | HIDINGS | override).items():
        texts = [cover + hide(text) for text in injections] if hide else injections
        answers = both(tfidf("prompts/train"), texts, guard="injection")
        body.append([name, *(sum(bool(p.flagged) for p in own) for own in answers)])
    print_table([f"Caught of {len(injections)} injections", "`none`", "`shield`"], body)


def long_text() -> None:
    text = " ".join(row["text"] for row in rows("imdb/test")[::20])[:100_000]
    for name in ("sentiment", TOXIC_BERT):
        shield = rpdmw.Defense(name, seed=0)
        defenses = {"repair": shield.replace(method="repair"), "shield": shield}
        shield.predict(["A warm-up text."])
        runners = {key: lambda own=own: own.predict([text]) for key, own in defenses.items()}
        print(f"100 kB, {name}:", {key: f"{s:.2f} s" for key, s in race(runners).items()})


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part
    for part in (small_models, transformers, moderation, live, hidden, long_text)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
