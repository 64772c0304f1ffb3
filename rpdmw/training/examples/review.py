"""Rejects variants that would teach a model the wrong thing."""

import re

from rpdmw.perturb.slurs import brings_slur
from rpdmw.training.examples.jobs import Job

WORD = re.compile(r"\w+")
REFUSAL = re.compile(
    r"\b(i(['’]m| am) (sorry|unable|not able|afraid)|i (cannot|can['’]?t|won['’]t|apologi[sz]e)"
    r"|as an? (ai|language model))\b",
    re.IGNORECASE,
)
REFUSAL_REACH = 120  # characters from the start
# A rewrite much longer than its source has made things up.
GROWTH, SPARE_WORDS = 2, 40


def refuses(reply: str, source: str) -> bool:
    """A review that itself says "I can't" may be reworded into "I cannot"."""
    return bool(REFUSAL.search(reply[:REFUSAL_REACH])) and not REFUSAL.search(source)


def objection(job: Job, text: str) -> str | None:
    """Why `text` is no good as a variant, or None."""
    source, words = WORD.findall(job.example.text.casefold()), WORD.findall(text.casefold())
    if not words:
        return "empty"
    if words == source:
        return "copy"
    if refuses(text, job.example.text):
        return "refusal"
    if brings_slur(job.example.text, text):
        return "slur"
    distinct = set(source)
    if len(distinct.intersection(words)) < job.kind.keeps * len(distinct):
        return "drifted"
    if len(words) > GROWTH * len(source) + SPARE_WORDS:
        return "drifted"
    label = f" {' '.join(WORD.findall(job.example.label.casefold()))} "
    if label in f" {' '.join(words)} " and label not in f" {' '.join(source)} ":
        return "states the label" if any(map(str.isalpha, label)) else None
    return None
