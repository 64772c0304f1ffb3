"""The engine beside its peers, and its accuracy at sentences, spelling and repair.

    python -m benchmarks.engine [speed] [accuracy] [identical_ids] [repair_damage]

The last part needs `hunspell` with Debian's hunspell-en-us and hunspell-en-med.
"""

import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import nltk
import pysbd
from huggingface_hub import hf_hub_download
from nlpaug.augmenter.word import RandomWordAug
from tokenizers import Tokenizer

import rpdmw
from benchmarks import engine_peers as peers
from benchmarks.common import DATA, print_table, race, rows
from rpdmw._fast.sentences import trimmed_sentences
from rpdmw._fast.text import Texts
from rpdmw._fast.wordpiece import WordPiece

START_UP = """
import time
start = time.perf_counter()
import rpdmw
imported = time.perf_counter()
rpdmw.Perturber().perturb(["A fine film."])
called = time.perf_counter()
print(f"import {imported - start:.3f} s, first Perturber call {called - imported:.3f} s")
"""
SPELL = rpdmw.Perturber("spell")


def corrected(words: list[str]) -> list[str]:
    return [word for [word] in SPELL.perturb(words, 1, 1)]


def compare(
    work: str, peer: str, amount: float, theirs: Callable[[], object], ours: Callable[[], object]
) -> list[str]:
    theirs(), ours()  # both start with warm caches
    seconds = race({"theirs": theirs, "ours": ours}, rounds=5)
    rates = (f"{amount / seconds[side]:,.1f}" for side in ("theirs", "ours"))
    return [work, peer, *rates, f"{seconds['theirs'] / seconds['ours']:.1f}x"]


def bert_tokenizer() -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download("google-bert/bert-base-uncased", "tokenizer.json"))


def speed() -> None:
    tokenizer = bert_tokenizer()
    reviews = [row["text"] for row in rows("imdb/test")]
    few, megabytes = reviews[:400], Texts(reviews).nbytes / 1e6
    sentences = list(trimmed_sentences(few)[0])
    typos = [row["wrong"].lower() for row in rows("misspellings/birkbeck")[::6]]
    encoder = WordPiece(tokenizer)
    mixed, drop = rpdmw.Perturber(seed=0), rpdmw.Perturber(["drop"], seed=0)
    deleter = RandomWordAug("delete", aug_min=5, aug_max=5)

    def our_ids() -> object:
        batch = Texts(few)
        units, counts = trimmed_sentences(batch)
        return encoder.encode(mixed.variants(units, mixed.keys(batch, counts), 5, 7))

    def their_ids() -> object:
        rng = random.Random(0)
        variants = [variant for text in few for variant in peers.rpd_variants(text, rng)]
        return [row.ids for row in tokenizer.encode_batch_fast(variants)]

    table = [
        compare(
            "text to RPD variants as ids, thousand variants/s",
            "nltk, cached symspellpy, tokenizers",
            7 * len(sentences) / 1e3,
            their_ids,
            our_ids,
        ),
        compare(
            "drop, to strings, thousand variants/s",
            "nlpaug",
            7 * 2,
            lambda: [deleter.augment(sentence, n=7) for sentence in sentences[:2000]],
            lambda: drop.perturb(sentences[:2000], 5, 7),
        ),
        compare(
            "sentences, MB/s",
            "nltk punkt",
            megabytes,
            lambda: [nltk.sent_tokenize(text) for text in reviews],
            lambda: [rpdmw.split_sentences(text) for text in reviews],
        ),
        compare(
            "WordPiece, MB/s",
            "tokenizers",
            megabytes,
            lambda: [row.ids for row in tokenizer.encode_batch_fast(reviews)],
            lambda: encoder.encode(reviews),
        ),
        compare(
            "spelling, thousand words/s",
            "symspellpy",
            len(typos) / 1e3,
            lambda: [peers.corrected(word) for word in typos],
            lambda: corrected(typos),
        ),
    ]
    print_table(["Work", "Peer", "Peer's rate", "rpdmw", "Ratio"], table)
    subprocess.run([sys.executable, "-c", START_UP], check=True)


def accuracy() -> None:
    table, segmenter = [], pysbd.Segmenter()
    for name in ("golden-rules", "ewt-dev"):
        cases = rows(f"sentences/{name}")
        right = (
            sum([s.strip() for s in split(case["text"])] == case["sentences"] for case in cases)
            for split in (segmenter.segment, rpdmw.split_sentences)
        )
        table.append([f"{name}, exact of {len(cases)}", "pysbd", *right])
    pairs = [(row["wrong"].lower(), row["right"].lower()) for row in rows("misspellings/birkbeck")]
    typos = [wrong for wrong, _ in pairs]
    shares = (
        sum(fix == right for fix, (_, right) in zip(fixes, pairs, strict=True)) / len(pairs)
        for fixes in (map(peers.corrected, typos), corrected(typos))
    )
    table.append(["birkbeck, right", "symspellpy", *(f"{share:.1%}" for share in shares)])
    print_table(["Set", "Peer", "Peer's score", "rpdmw"], table)


def identical_ids() -> None:
    tokenizer = bert_tokenizer()
    names = [f"{path.parent.name}/{path.name.split('.')[0]}" for path in DATA.glob("*/*.gz")]
    texts = [row.get("text") or row.get("wrong", "") for name in names for row in rows(name)]
    ids, offsets = WordPiece(tokenizer).encode(texts)
    theirs = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    same = sum(
        ids[a:b].tolist() == t.ids for (a, b), t in zip(pairwise(offsets), theirs, strict=True)
    )
    print(f"WordPiece ids are identical on {same:,} of {len(texts):,} texts")


def repair_damage() -> None:
    texts = [r["text"] for name in ("test", "raw-ocr") for r in rows(f"tcga-reports/{name}")]
    words = re.compile(r"\b[A-Za-z]+\b").findall
    before, changed = Counter(), Counter()
    for text, repaired in zip(texts, rpdmw.repair(texts), strict=True):
        before.update(words(text))
        changed.update(Counter(words(text)) - Counter(words(repaired)))
    command = ["hunspell", "-d", "en_US,en_med_glut", "-G"]
    judged = subprocess.run(
        command, input="\n".join(before), capture_output=True, text=True, check=True
    )
    correct = {word for word in judged.stdout.split() if len(word) > 1}
    lost, total = (sum(counts[word] for word in correct) for counts in (changed, before))
    print(f"repair changes {lost} of {total:,} correctly spelt pathology words: {lost / total:.3%}")


if __name__ == "__main__":
    parts = [speed, accuracy, identical_ids, *[repair_damage] * bool(shutil.which("hunspell"))]
    PARTS = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
