"""Builds the spelling lexicon from reports.

python -m rpdmw_clinical.build_lexicon tcga-reports/train.jsonl.gz > lexicon.txt
"""

import argparse
import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files

from symspellpy import SymSpell, Verbosity

WORD = re.compile(r"\b[a-z]{3,}\b")
LEAST_REPORTS = 5  # also keeps out what is particular to one patient
MISREADING_RATIO = 5
LEAST_LONG_WORD = 6
ENDINGS = re.compile(r"(?:s|ae|a|i|um|us|al|ed|e)$")
CREDIT = """\
# Words in at least {least} of {reports:,} training reports of TCGA-Reports, with how many.
# J. Kefeli and N. Tatonetti, "TCGA-Reports", Patterns 5(3):100933, 2024; The Cancer Genome Atlas
# Research Network; Saluja et al., arXiv:2503.01194. From PathRep-Bench (Apache-2.0) and
# tnm-stage-classifier (MIT, Copyright (c) 2023 Tatonetti Lab).
# Written by python -m rpdmw_clinical.build_lexicon."""


def common_words(reports: Iterable[str]) -> dict[str, int]:
    """Each common word and its number of reports, without the misreadings that OCR repeats."""
    counts = Counter(word for report in reports for word in set(WORD.findall(report.lower())))
    common = {word: count for word, count in counts.items() if count >= LEAST_REPORTS}
    listing = files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt")
    english = set(listing.read_text(encoding="utf-8-sig").split()[::2])
    index = SymSpell(max_dictionary_edit_distance=1)
    for word, count in common.items():
        index.create_dictionary_entry(word, count)

    def is_misreading(word: str) -> bool:
        if word in english:
            return False
        short = len(word) < LEAST_LONG_WORD  # mostly abbreviations, which are near many words
        return any(
            near.count >= MISREADING_RATIO * (1 + short) * common[word]
            and not _same_stem(word, near.term)
            for near in index.lookup(word if short else word.replace("rn", "m"), Verbosity.ALL)
        )

    return {word: common[word] for word in sorted(common) if not is_misreading(word)}


def _same_stem(word: str, other: str) -> bool:
    """As in "ostium" and "ostia". A word that merely lost its last letter does not count."""
    stem = ENDINGS.sub("", word)
    return other == f"{word}s" or (stem != word and stem in (other, ENDINGS.sub("", other)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the lexicon of some TCGA reports.")
    parser.add_argument("reports", help="gzipped JSON lines with a `text` field")
    with gzip.open(parser.parse_args().reports, "rt", encoding="utf-8") as lines:
        reports = [json.loads(line)["text"] for line in lines]
    print(CREDIT.format(least=LEAST_REPORTS, reports=len(reports)))
    for word, count in common_words(reports).items():
        print(word, count)


if __name__ == "__main__":
    main()
