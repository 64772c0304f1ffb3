"""Rebuilds the word lists in rpdmw/perturb/data.

Needs `pip install nltk lemminflect`, NLTK's `wordnet`, `omw-1.4` and `stopwords` data, and SCOWL's
word lists (Debian: wamerican-huge and wbritish-large).

    python tools/build_lexicons.py /usr/share/dict/{american-english-huge,british-english-large}
"""

import gzip
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import lemminflect
from nltk.corpus import stopwords, wordnet

from rpdmw.perturb.language import frequency_list
from rpdmw.perturb.shipped import DATA
from rpdmw.perturb.slurs import slurs
from rpdmw.perturb.word_tables import table_lines

MOST_SYNONYMS = 40
PARTS_OF_SPEECH = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
BASE_TAGS = {"NOUN": "NN", "VERB": "VB", "ADJ": "JJ", "ADV": "RB"}
OFFENSIVE_USAGES = ("obscenity.", "ethnic_slur.", "disparagement.")
CONTRACTION_COUNT = 20_000_000  # about 40 in a million words
SPELLINGS = {
    r"(?<=\w\w)our": "or",
    r"(?<=\w[tb])re(?=s?$)": "er",
    r"(?<=\w{3}[iy])s(?=e|ing|ation)": "z",
    r"(?<=\w{3}[ae])ll(?=ed|ing|er|or|ous)": "l",
    r"(?<=[a-z])[ao]e(?=\w{3})": "e",
    r"(?<=\w{3}en)ce": "se",
    r"ogue(?=s?$)": "og",
    r"(?<=\w\w)mme": "m",
    r"mould": "mold",
    r"sceptic": "skeptic",
}
# Swapping these changes the grammar or the polarity, and WordNet knows them only as other words.
FUNCTION_WORDS = """
    never without nothing none cannot could would should might must may shall neither also us
    one ones yet though although whether among upon within
"""


def readings(form: str) -> Iterator[tuple[str, str, str]]:
    """Each lemma, part of speech and Penn tag that `form` can stand for."""
    lemmas = lemminflect.getAllLemmas(form)
    for part, base_tag in BASE_TAGS.items():
        yield form, part, base_tag
        for lemma in lemmas.get(part, ()):
            for tag, forms in lemminflect.getAllInflections(lemma, part).items():
                if form in forms and lemma != form:
                    yield lemma, part, tag


@cache
def inflect(lemma: str, part: str, tag: str) -> str | None:
    if tag == BASE_TAGS[part]:
        return lemma
    return next(iter(lemminflect.getInflection(lemma, tag)), None)


@cache
def offends(lemma: str) -> bool:
    """Whether the word's main sense, as any part of speech, is obscene or a slur."""
    main_senses = (wordnet.synsets(lemma, part)[:1] for part in PARTS_OF_SPEECH.values())
    usages = (usage for senses in main_senses for s in senses for usage in s.usage_domains())
    return any(usage.name().startswith(OFFENSIVE_USAGES) for usage in usages)


def synonyms_of(form: str, known: set[str]) -> dict[str, float]:
    """Synonyms in the same inflection, weighted by how often both words carry the shared sense."""
    weights: Counter[str] = Counter()
    for lemma, part, tag in readings(form):
        for rank, sense in enumerate(wordnet.lemmas(lemma, PARTS_OF_SPEECH[part])):
            if not sense.name().islower():
                continue
            for other in sense.synset().lemmas():
                name = other.name()
                if name != lemma and name.isalpha() and name.islower() and not offends(name):
                    inflected = inflect(name, part, tag)
                    if inflected in known and inflected != form:
                        weight = (sense.count() + 1 / (rank + 1)) * (other.count() + 1) ** 0.5
                        weights[inflected] = max(weights[inflected], weight)
    return dict(weights.most_common(MOST_SYNONYMS))


def missing_counts(known: set[str], counts: dict[str, int]) -> dict[str, int]:
    """symspellpy lacks many American spellings, and gives every contraction a token count."""
    added = {word: CONTRACTION_COUNT for word in (*counts, "ain't") if "'" in word}
    for word, count in counts.items():
        for british, american in SPELLINGS.items():
            twin = re.sub(british, american, word)
            if twin in known and twin not in counts:
                added[twin] = count
    return added


def write(name: str, text: str) -> None:
    (DATA / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def main(word_lists: Iterable[str]) -> None:
    fields = frequency_list().split()
    counts = dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
    listed = {word.lower() for path in word_lists for word in Path(path).read_text().split()}
    listed |= {name.lower() for name in wordnet.all_lemma_names() if name.isalpha()}
    known = {*counts, *(word for word in listed if not word.endswith("'s"))}
    added = missing_counts(known, counts)
    common = {*counts, *added}
    lines = [*sorted(known - common), *(f"{word} {added[word]}" for word in sorted(added))]
    write("rare_words.txt.gz", "\n".join(lines) + "\n")

    fixed = {*stopwords.words("english"), *FUNCTION_WORDS.split()}
    forms = sorted(form for form in known - fixed if len(form) > 2 and form.isalpha())
    offered = common - fixed
    table = {form: found for form in forms if (found := synonyms_of(form, offered))}
    write("synonyms.tsv.gz", table_lines(table, resolution=99, never=slurs()))


if __name__ == "__main__":
    main(sys.argv[1:])
