"""What plugins cost, and what the packages in plugins/ do. Install those first.

python -m benchmarks.plugins [speed] [protection] [ocr] [mlm]
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import rpdmw
from benchmarks.common import held_out_sst2, print_table, race, rows
from rpdmw.evaluation.labels import match_labels
from rpdmw.evaluation.metrics import measure
from rpdmw.perturb.language import Language
from rpdmw.perturb.protection import Protection
from rpdmw.perturb.repairer import DEFAULT_REPAIRS

REPLICATES = 7
RESAMPLES = 500
# Written apart from the plugin's own patterns, so that it can find what they miss.
PLAINLY_CLINICAL = re.compile(
    r"\b(?:y?pT[0-4][a-d]?(?:N[0-3][a-c]?)?|\d+ ?(?:mg|cm|mm|grams)|left|right|(?<=no )evidence of"
    r"|negative for|no|not|stage [IV]+[ABC]?)\b",
    re.I,
)


def texts_of(name: str) -> list[str]:
    return [row["text"] for row in rows(name)]


def speed() -> None:
    import nlpaug.augmenter.char as peers

    texts = texts_of("sst2/dev") * 4
    options = Language().synonyms.options
    words = {w for text in texts_of("imdb/train") for w in re.findall("[a-z]+", text)}
    words |= {w for text in texts for w in re.findall("[a-z]+", text)}
    table = {word: found for word in words if (found := options(word))}
    plugins = {
        "built-in `synonym`": "synonym",
        f"its entries for {len(table):,} words, as a plugin's table": table,
        "`keyboard`": "keyboard",
        "`ocr`": "ocr",
        "`clinical`, with its protection": "clinical",
        "a function that does nothing": lambda sites: [None] * len(sites),
    }
    runners: dict[str, Callable[[], object]] = {}
    for name, plugin in plugins.items():
        runners[name] = partial(rpdmw.Perturber([plugin], seed=0).perturb, texts, 5, REPLICATES)
        runners[name]()
    each = {name: s / len(texts) / REPLICATES for name, s in race(runners, rounds=21).items()}
    few = texts[:200] * REPLICATES
    for peer in (peers.KeyboardAug, peers.OcrAug):
        augmenter = peer(aug_char_min=1, aug_char_max=1, aug_word_min=5, aug_word_max=5)
        seconds = race({"peer": partial(augmenter.augment, few)})["peer"]
        each[f"nlpaug's `{peer.__name__}`"] = seconds / len(few)
    base = each["built-in `synonym`"]
    print_table(
        ["Perturbation", "µs a variant", "Against `synonym`"],
        [
            [name, f"{1e6 * seconds:.2f}", f"{seconds / base:.2f}x"]
            for name, seconds in each.items()
        ],
    )


def _coin(texts: list[str]) -> list[list[float]]:
    return [[0.5, 0.5]] * len(texts)


def protection() -> None:
    from rpdmw_clinical import PROTECTED

    reports, finder = texts_of("tcga-reports/test"), Protection(PROTECTED)
    others = ["drop", "spell", "synonym", "ocr", "keyboard"]
    body = []
    for extra in ([], ["clinical"]):
        perturber = rpdmw.Perturber(others + extra, seed=0)
        steps = [*DEFAULT_REPAIRS, *extra]
        # A model that is never sure makes `shield` draw all its votes.
        unsure = rpdmw.Defense(_coin, seed=0, labels=["a", "b"], repairs=steps)
        totals, lost = Counter[str](), Counter[str]()
        for report in reports:
            [variants] = perturber.perturb([report], 200, REPLICATES)
            variants += [vote.text for vote in unsure.explain(report).variants]
            wanted = {
                "own": Counter(report[start:end] for start, end in finder.spans(report)),
                "plain": Counter(PLAINLY_CLINICAL.findall(report)),
            }
            for variant in variants:
                own = Counter({term: variant.count(term) for term in wanted["own"]})
                kept = {"own": own, "plain": Counter(PLAINLY_CLINICAL.findall(variant))}
                for kind, terms in wanted.items():
                    totals[kind] += terms.total()
                    lost[kind] += (terms - kept[kind]).total()
        counts = [f"{lost[kind]:,} of {totals[kind]:,}" for kind in totals]
        body.append(["with `clinical`" if extra else "without", *counts])
    print_table(["Terms lost", "The plugin's terms", "By a separate pattern"], body)


def gain(truth: Sequence[str], new: Sequence[str], old: Sequence[str]) -> str:
    """The difference in micro F1, in points, with a paired bootstrap's 95% interval."""
    wins = (np.array(new) == truth).astype(int) - (np.array(old) == truth)
    means = np.random.default_rng(0).choice(wins, (RESAMPLES, len(wins))).mean(1)
    low, high = 100 * np.quantile(means, [0.025, 0.975])
    return f"{100 * wins.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def ocr() -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    train, test, raw = (rows(f"tcga-reports/{name}") for name in ("train", "test", "raw-ocr"))
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True, min_df=2), LinearSVC(random_state=0))
    model.fit([row["text"] for row in train], [row["label"] for row in train])
    clean = [row["text"] for row in test]
    # Keyed by the word, as a scanner tends to misread a word the same way throughout a page.
    noisy = [
        rpdmw.Perturber("ocr", seed=number).perturb_by_word([text], 0.5, 1)[0][0]
        for number, text in enumerate(clean)
    ]
    sets = {"test": (clean, test), "test, half the words misread": (noisy, test)}
    sets["raw OCR"] = ([row["text"] for row in raw], raw)
    defenses = {
        "bare": rpdmw.Defense(model, "none"),
        "repair": rpdmw.Defense(model, "repair"),
        "clinical": rpdmw.Defense(model, "repair", repairs=[*DEFAULT_REPAIRS, "clinical"]),
    }
    for name in ("repair", "clinical"):
        defenses[f"{name} shield"] = defenses[name].replace(method="shield", seed=0)
    columns = []
    for texts, source in sets.values():
        truth = [row["label"] for row in source]
        answers = {k: [p.label for p in d.predict(texts)] for k, d in defenses.items()}
        scores = [measure(truth, own, defenses["bare"].labels) for own in answers.values()]
        cells = [f"{m.micro_f1:.3f} / {m.macro_f1:.3f}" for m in scores]
        gains = [
            gain(truth, answers[f"clinical{m}"], answers[f"repair{m}"]) for m in ("", " shield")
        ]
        columns.append([len(truth), *cells, *gains])
    titles = ["Reports", "Bare", "`repair`", "`repair` with `clinical`", "`shield`"]
    titles += ["`shield` with `clinical`", "Gain for `repair`", "Gain for `shield`"]
    print_table(["Micro / macro F1", *sets], zip(titles, *columns, strict=True))


def mlm() -> None:
    sets = {"Clean SST-2": held_out_sst2(), "Replayed PWWS": rows("attacks-sst2/pwws")}
    usual, body = rpdmw.Defense(seed=0), []
    for name, table in sets.items():
        texts = [row["text"] for row in table]
        truth = match_labels([row["label"] for row in table], usual.labels)
        old, new = (
            [prediction.label for prediction in defense.predict(texts)]
            for defense in (usual, usual.replace(perturbations=["mlm"]))
        )
        body.append(
            [name, len(texts), f"{np.mean(np.array(old) == truth):.1%}", gain(truth, new, old)]
        )
    print_table(["Set", "Rows", "`shield`", "Points gained with `mlm`"], body)


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (speed, protection, ocr, mlm)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
