"""Runs one registered table or function on texts, the way rpdmw would."""

import sys
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rpdmw.defense import Defense
from rpdmw.hooks import Registered
from rpdmw.perturb import CharacterTable, Perturber, Repairer, WordTable

LABELS = ("even", "odd")
REPLICATES = 3
TABLE_KEYS = 8
PLAIN_TEXTS = [
    "The film was good, though the ending felt slow and the jokes were bad.",
    "A wonderfull cast canot save such a terible scrpit. We left early!",
    "Doctors found a small tumor; the patient is doing well and isn't in pain.",
    "Shares ROSE sharply on Monday after the company beat its own forecast.",
]
# What is no word must come through as often as it went in.
LANDMARKS = ["https://example.com/a_b", "me@example.com", "3.14", "2024", "🙂", "<br>", "\n", "\t"]
MARKED_TEXTS = [
    f"See {mark} for the good film and teh revieww 7 {mark} 7 more" for mark in LANDMARKS
]
ODD_TEXTS = [
    "",
    " \r\n\x00",
    "İstanbul Straße ǅungla ﬁnal ΟΔΟΣ naïve cafe\u0301",
    "日本語のテキスト 한국어 नमस्ते שלום \u202eمرحبا\u202c",
    "gr\u200beat gооd 𝐛𝐨𝐥𝐝 ｗｉｄｅ 👩\u200d👩\u200d👧 family",
    "lone \ud800 surrogate \U0010ffff \ufeff",
    "a I x' -- ''",
    "z" + "\u0301" * 200 + " " + "long" * 500,
]

# For each text, the strings that came of it.
Run = Callable[[list[str]], list[list[str]]]


@dataclass(frozen=True)
class Trial:
    start: Callable[[Registered], Run]
    unit: str  # what speed is counted by
    budget_ms: float
    edits_words: bool = False


def parity_model(texts: list[str]) -> list[list[float]]:
    """A model that costs nothing, and whose score moves with every edit."""
    sums = (zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in texts)
    return [[share, 1 - share] for share in (0.48 + 0.5 * (n % 1000) / 1000 for n in sums)]


def _perturb(entry: Registered) -> Run:
    perturber = Perturber([entry], seed=0)
    return lambda texts: perturber.perturb(texts, k=5, replicates=REPLICATES)


def _repair(entry: Registered) -> Run:
    repairer = Repairer([entry])
    return lambda texts: [[text] for text in repairer.repair(texts)]


def _predict(entry: Registered) -> Run:
    defense = Defense(parity_model, entry, seed=0, labels=LABELS)
    return lambda texts: [[f"{p.label} {p.score:.6f}"] for p in defense.predict(texts)]


def _attack(entry: Registered) -> Run:
    from rpdmw.evaluation.attack import attack

    defense = Defense(parity_model, "none", labels=LABELS)

    def run(texts: list[str]) -> list[list[str]]:
        labels = [prediction.label for prediction in defense.predict(texts)]
        return [[e.text] for e in attack(defense, texts, labels, [entry], queries=30).examples]

    return run


TRIALS = {
    "perturbations": Trial(_perturb, "variant", 1, edits_words=True),
    "repairs": Trial(_repair, "text", 1, edits_words=True),
    "methods": Trial(_predict, "text", 50),
    "attacks": Trial(_attack, "text", 200),
}


def table_texts(entry: Registered) -> list[str]:
    """A text that a table is sure to apply to."""
    value = entry.value
    table = value.replacements if isinstance(value, WordTable | CharacterTable) else value
    if not isinstance(table, Mapping):
        return []
    return [" ".join(sorted(map(str, table))[:TABLE_KEYS])]


if __name__ == "__main__":  # the same trial in another process
    import json

    from rpdmw.plugins.catalogue import catalogue

    hook, name, texts = json.load(sys.stdin)
    [entry] = [e for own, e in catalogue().entries if (own, e.name) == (hook, name)]
    print("\n" + json.dumps(TRIALS[hook].start(entry)(texts)))
