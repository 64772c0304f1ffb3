"""Writes rpdmw/perturb/data/alarming_words.txt.gz: the words that alarm a moderation model alone.

    python tools/build_alarming_words.py

The list is model-labelled, by Unitary's toxic-bert (Apache-2.0). It only says which readings
`shield` tries first; the user's own model scores them.
"""

import gzip
from pathlib import Path

import rpdmw
from rpdmw.perturb.frequencies import ranked_words

OUTPUT = Path(__file__).resolve().parents[1] / "rpdmw/perturb/data/alarming_words.txt.gz"
LEAST_ZIPF = 2.5
LEAST_SCORE = 0.15

if __name__ == "__main__":
    common = [word for zipf, own in ranked_words("en") if zipf >= LEAST_ZIPF for word in own]
    words = [word for word in common if word.isascii() and word.isalpha() and len(word) > 2]
    scores = rpdmw.load_model("unitary/toxic-bert").probabilities(words).max(axis=1)
    alarming = sorted(w for w, score in zip(words, scores, strict=True) if score >= LEAST_SCORE)
    OUTPUT.write_bytes(gzip.compress("\n".join(alarming).encode(), mtime=0))
    print(f"{len(alarming):,} of {len(words):,} words")
