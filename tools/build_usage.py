"""Rebuilds the decoder's word lists in rpdmw/perturb/data.

Needs `pip install wordfreq codespell`, SCOWL's word lists (Debian: wamerican-huge and
wbritish-large), and a folder in which this was run:

    npm install cuss naughty-words @cspell/dict-{software-terms,python,fullstack,data-science}

    python tools/build_usage.py FOLDER /usr/share/dict/{american-english-huge,british-english-large}
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path

import wordfreq
from wordfreq.language_info import get_language_info

from rpdmw._fast.lexicon import Role
from rpdmw.perturb.shipped import DATA

WORD = re.compile(r"[^\W_]+(?:['.][^\W_]+)*")
LEAST_FOREIGN_ZIPF = 3.8
SOFTWARE_ZIPF = 2.0
SOFTWARE_WORD = re.compile(r"[a-z][a-z0-9]{2,}")
UNMASKED = str.maketrans("013457", "oieast", ".")


def zipfs(code: str) -> dict[str, float]:
    buckets = enumerate(wordfreq.get_frequency_list(code))
    return {w: 9 - rank / 100 for rank, words in buckets for w in words if WORD.fullmatch(w)}


def lines(words: Mapping[str, float], roles: Mapping[str, int]) -> str:
    """As `Usage` reads them. Steps of a twentieth keep the groups long and the file small."""
    groups = defaultdict(list)
    for word, zipf in sorted(words.items()):
        groups[5 * round(20 * zipf), int(roles.get(word, 0))].append(f"{word}\n")
    return "".join(
        f" {zipf} {role}\n{''.join(group)}" for (zipf, role), group in sorted(groups.items())[::-1]
    )


def write(name: str, text: str) -> None:
    (DATA / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def rude_words(modules: Path) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for code in wordfreq.available_languages():
        if (path := modules / "naughty-words" / f"{code.replace('nb', 'no')}.json").exists():
            found[code].update(json.loads(path.read_text()))
        if (path := modules / "cuss" / f"{code.replace('en', 'index')}.js").exists():
            found[code].update(re.findall(r"^  (\w+): 2", path.read_text(), re.MULTILINE))
    return {code: {w.casefold() for w in words if w.isalpha()} for code, words in found.items()}


def software_words(modules: Path) -> set[str]:
    texts = [
        gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
        for path in modules.glob("@cspell/*/dict/*.txt*")
    ]
    return set(filter(SOFTWARE_WORD.fullmatch, "\n".join(texts).lower().splitlines()))


def misspellings(english: Mapping[str, float]) -> set[str]:
    """Those that are far rarer than the word that was meant, and so no habit of anyone's."""
    table = (files("codespell_lib") / "data" / "dictionary.txt").read_text()
    return {
        wrong
        for wrong, _, meant in (line.partition("->") for line in table.splitlines())
        if wrong.isalpha()
        and english.get(meant.split(",")[0], 0) - max(1, english.get(wrong, 0)) > 1.2
        and (len(wrong) > 4 or sorted(wrong) == sorted(meant))
        and not meant.startswith(f"{wrong}g")
    }


def main(folder: str, word_lists: Iterable[str]) -> None:
    modules, english = Path(folder, "node_modules"), zipfs("en")
    latin = [c for c in wordfreq.available_languages() if get_language_info(c)["script"] == "Latn"]
    common = {
        code: {
            word: zipf
            for word, zipf in zipfs(code).items()
            if zipf >= LEAST_FOREIGN_ZIPF and word.isalpha()
            if code == "en" or zipf > english.get(word, 0) - 0.3  # else it was quoted from English
        }
        for code in sorted(latin)
    }
    write("common_words.txt.gz", "".join(f"#{c}\n{lines(w, {})}" for c, w in common.items()))

    listed = {word for path in word_lists for word in Path(path).read_text().split()}
    roles = {word.lower(): Role.STANDARD | Role.NAME for word in listed}
    roles |= {word: Role.STANDARD for word in listed if word.islower()}
    rude = rude_words(modules)
    # The list also has disguises of its words, which must not become what a disguise is read as.
    rude["en"] = {w for w in rude["en"] if w in roles or english.get(w, 0) >= 3.3}
    rude["en"] |= {f"{word}s" for word in rude["en"] if f"{word}s" in roles}
    write("rude_words.txt.gz", "".join(f"#{c}\n{' '.join(sorted(w))}\n" for c, w in rude.items()))

    software = software_words(modules)
    wrong = misspellings(english).difference(roles, software, *common.values()) | {"teh"}
    wrong |= {w.replace("'", "") for w in listed if w.endswith("n't")} - {*roles, "aint"}
    words = {
        word: zipf
        for word, zipf in english.items()
        if max(word) < "\u0250" and (word.isalpha() or word.translate(UNMASKED) not in rude["en"])
    }
    words |= {word: max(SOFTWARE_ZIPF, words.get(word, 0)) for word in software}
    roles = dict.fromkeys(software, Role.STANDARD | Role.NAME) | roles
    # What is left of "didn't" where a text lost its apostrophes is no typo of "did".
    words |= {w[:-2].lower(): 4.0 for w in listed if w.endswith("n't") and w[:-2] not in roles}
    roles |= dict.fromkeys(wrong, Role.MISSPELT)
    write("english_usage.txt.gz", lines(dict.fromkeys(wrong, 0.0) | words, roles))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
