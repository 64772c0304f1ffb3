"""The search for one text's adversarial example.

A search is a generator: it yields sets of edits to try and is sent the true label's margin for
each. So one driver can put the queries of many texts into a single batch.
"""

import math
from collections.abc import Generator
from random import Random

# A word's position among the candidates, mapped to its replacement.
Edits = dict[int, str]
Search = Generator[list[Edits], list[float], None]

QUERIES_A_STEP = 8  # few, so that little is spent past a success
RANKING_SHARE = 0.3
RANDOM_STEPS_WITHOUT_NEWS = 20


def guided(candidates: list[list[str]], most_edits: int, queries: int, margin: float) -> Search:
    """Rank the words by the harm of a first edit, then add and exchange edits greedily.

    Even the ranking uses edits of the attack's own kind, since any wrong answer is a success.
    """
    harm = yield from _rank(candidates, most_edits, int(queries * RANKING_SHARE), margin)
    order = sorted(range(len(candidates)), key=harm.__getitem__, reverse=True)
    edits: Edits = {}
    gains: dict[int, float] = {}
    # A quick pass over all the words first, so that a long text is not left half tried.
    for tries in (QUERIES_A_STEP, None, None):
        for word in order:
            kept = {other: text for other, text in edits.items() if other != word}
            if len(kept) == most_edits:
                del kept[min(kept, key=gains.__getitem__)]
            options = candidates[word][:tries]
            for start in range(0, len(options), QUERIES_A_STEP):
                trials = [kept | {word: text} for text in options[start : start + QUERIES_A_STEP]]
                margins = yield trials
                if (best := min(margins)) < margin:
                    lost = sum(gains.pop(other) for other in edits.keys() - kept.keys())
                    gains[word] = margin - best + lost
                    edits, margin = trials[margins.index(best)], best


def _rank(
    candidates: list[list[str]], most_edits: int, queries: int, margin: float
) -> Generator[list[Edits], list[float], list[float]]:
    """Each word's harm. Where queries are short, neighbours are edited together and share it."""
    size = min(most_edits, math.ceil(len(candidates) / max(queries, 1)))
    words = range(len(candidates))
    blocks = [words[start : start + size] for start in words[::size]][:queries]
    harm = [0.0] * len(candidates)
    for start in range(0, len(blocks), 2 * QUERIES_A_STEP):
        step = blocks[start : start + 2 * QUERIES_A_STEP]
        margins = yield [{word: candidates[word][0] for word in block} for block in step]
        for block, result in zip(step, margins, strict=True):
            for word in block:
                harm[word] = margin - result
    return harm


def blind(candidates: list[list[str]], most_edits: int, queries: int, random: Random) -> Search:
    """Spend the whole edit budget at random. It needs no scores, and re-rolls a random defence."""
    words, size = range(len(candidates)), min(most_edits, len(candidates))
    for _ in range(queries // QUERIES_A_STEP + RANDOM_STEPS_WITHOUT_NEWS):
        yield [
            {word: random.choice(candidates[word]) for word in random.sample(words, size)}
            for _ in range(QUERIES_A_STEP)
        ]
