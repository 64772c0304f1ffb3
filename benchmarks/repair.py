"""Repair beside symspellpy, disarm and decancer: what each restores, damages and costs.

pip install disarm decancer-py
python -m benchmarks.repair [restored] [damaged] [messages] [speed]
"""

import gettext
import re
import sys
import sysconfig
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from random import Random

import decancer_py
import disarm
from symspellpy import Verbosity

import rpdmw
from benchmarks.common import held_out_sst2, print_table, race, rows
from benchmarks.engine_peers import symspell
from rpdmw.perturb.disguises import FAMILIES, disguise
from rpdmw.perturb.frequencies import frequencies

Cleaner = Callable[[Sequence[str]], list[str]]
LANGUAGES = {"de": "German", "es": "Spanish", "fr": "French"}
WORD = re.compile(r"\w+")
WORD_IN_USE_ZIPF = 3.0
SENTENCE = re.compile(r"[^\W\d_]+(?:,? [^\W\d_]+){3,15}\.?")


@cache
def _corrected(word: str) -> str:
    return (
        symspell().lookup(word, Verbosity.TOP, include_unknown=True, transfer_casing=True)[0].term
    )


def _symspell(texts: Sequence[str]) -> list[str]:
    _corrected.cache_clear()
    return [re.sub(r"[\w@$']*[^\W\d][\w@$']*", lambda m: _corrected(m[0]), text) for text in texts]


PEERS: dict[str, Cleaner] = {
    "symspellpy": _symspell,
    "disarm": lambda texts: [disarm.strip_obfuscation(text) for text in texts],
    "decancer": lambda texts: [str(decancer_py.parse(text)) for text in texts],
}
HEADER = [*PEERS, "plain", "bold"]


def cleaners(language: str | None = None) -> list[Cleaner]:
    ours = (rpdmw.Repairer(bold=bold, language=language).repair for bold in (False, True))
    return [*PEERS.values(), *ours]


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def share_alike(texts: Sequence[str], others: Sequence[str]) -> float:
    return sum(words(a) == words(b) for a, b in zip(texts, others, strict=True)) / len(texts)


def restored() -> None:
    sets = [("NoisyHate", "noisyhate", None), ("HateCheck", "hatecheck", None)]
    sets += [(f"HateCheck, {name}", f"hatecheck-{code}", code) for code, name in LANGUAGES.items()]
    body = []
    for title, name, code in sets:
        cases = [row for row in rows(f"moderation/{name}-test") if row.get("original")]
        texts, originals = ([row[key] for row in cases] for key in ("text", "original"))
        shares = (share_alike(clean(texts), originals) for clean in cleaners(code))
        body.append([f"{title} ({len(cases)})", *(f"{share:.0%}" for share in shares)])
    sentences = [row["text"] for row in held_out_sst2()]
    texts = [disguise(text, kind, Random(text), 0.15) for kind in FAMILIES for text in sentences]
    shares = (share_alike(clean(texts), sentences * len(FAMILIES)) for clean in cleaners())
    body.append([f"SST-2, {len(FAMILIES)} made kinds", *(f"{share:.0%}" for share in shares)])
    print_table(["Restored word for word", *HEADER], body)


def _library_lines() -> list[str]:
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*/*.py"))[::5]
    lines = (line for path in paths for line in path.read_text("utf-8", "ignore").splitlines())
    return [line for line in lines if line.strip()][::4]


def _clean_hatecheck(name: str) -> list[str]:
    return [r["text"] for r in rows(f"moderation/{name}-test") if not r["kind"].startswith("spell")]


def _loses_a_word(text: str, repaired: str, language: str | None) -> bool:
    """Whether a word that people commonly write is gone, which a corrected slip is not."""
    zipf = frequencies(language or "en").zipf
    return any(zipf(w) >= WORD_IN_USE_ZIPF for w in set(words(text)) - set(words(repaired)))


def damaged() -> None:
    sets = [
        ("Comments", [row["original"] for row in rows("moderation/noisyhate-test")], None),
        ("Tweets", [row["text"] for row in rows("moderation/tweets-test")], None),
        ("SMS", [row["text"] for row in rows("spam/test")], None),
        (
            "Prompts",
            [r["text"] for n in ("test", "hard-benign") for r in rows(f"prompts/{n}")],
            None,
        ),
        ("Python's library, lines", _library_lines(), None),
        ("HateCheck", _clean_hatecheck("hatecheck"), None),
    ]
    for code, name in LANGUAGES.items():
        texts = _clean_hatecheck(f"hatecheck-{code}")
        sets += [(f"{name}, not set", texts, None), (f"{name}, set", texts, code)]
    body = []
    for title, texts, code in sets:
        *theirs, plain, bold = (clean(texts) for clean in cleaners(code))
        shares = [1 - share_alike(texts, cleaned) for cleaned in theirs]
        shares += [sum(map(str.__ne__, texts, ours)) / len(texts) for ours in (plain, bold)]
        shares.append(sum(map(partial(_loses_a_word, language=code), texts, plain)) / len(texts))
        body.append([title, *(f"{share:.1%}" for share in shares)])
    print_table(["Clean texts changed", *HEADER, "plain, a common word"], body)


def _messages(code: str) -> list[str]:
    """Half of the sentences in a Linux system's translations. The other half is for tuning."""
    texts = set()
    for path in Path("/usr/share/locale", code).glob("LC_MESSAGES/*.mo"):
        if not path.name.startswith(("iso_", "xkeyboard")):  # lists of names
            with path.open("rb") as file, suppress(UnicodeError, IndexError):
                pairs = gettext.GNUTranslations(file)._catalog.items()
                texts |= {new for old, new in pairs if new != old and SENTENCE.fullmatch(new)}
    return sorted(text for text in texts if zlib.crc32(text.encode()) % 2)


def messages() -> None:
    """Languages that coin long words, which no word list holds."""
    body = []
    for code in ("nl", "fi", "tr", "hu", "sv"):
        texts = _messages(code)
        made = (clean(texts) for clean in cleaners(code)[len(PEERS) :])
        shares = (sum(map(str.__ne__, texts, own)) / len(texts) for own in made)
        body.append([f"{code} ({len(texts)})", *(f"{share:.1%}" for share in shares)])
    print_table(["Messages changed", "plain", "bold"], body)


def speed() -> None:
    reviews = [row["text"] for row in rows("imdb/test")]
    sets = {
        "Clean reviews": reviews,
        **{
            f"Every word: {kind}": [disguise(text, kind, Random(text), 1) for text in reviews[:250]]
            for kind in ("typos", "digits and symbols", "look-alike letters", "separators")
        },
    }
    body, ours = [], cleaners()
    for title, texts in sets.items():
        rates = []
        for clean in ours:
            own = texts[: len(texts) // 20] if clean is _symspell else texts
            clean(own[:2])
            seconds = race({"clean": partial(clean, own)})["clean"]
            rates.append(sum(len(text.encode()) for text in own) / seconds / 1e6)
        body.append([title, *(f"{rate:.2g}" if rate < 100 else f"{rate:.0f}" for rate in rates)])
    print_table(["MB/s", *HEADER], body)


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (restored, damaged, messages, speed)}
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
