"""Phrases that use a word as ordinary English does, drawn from the counts of word pairs."""

from collections import defaultdict
from random import Random

from rpdmw.perturb.language import word_pairs

Neighbours = dict[str, dict[str, int]]


class HonestUses:
    def __init__(self) -> None:
        self.before: Neighbours = defaultdict(dict)
        self.after: Neighbours = defaultdict(dict)
        for first, second, count in map(str.split, word_pairs().splitlines()):
            self.after[first][second] = self.before[second][first] = int(count)

    def knows(self, word: str) -> bool:
        return word.lower() in self.before or word.lower() in self.after

    def phrase(self, word: str, reach: int, draw: Random) -> str:
        """`word`, with `reach` words on each side."""
        left, right = (_walk(side, word.lower(), reach, draw) for side in (self.before, self.after))
        return " ".join([*reversed(left), word, *right])


def _walk(neighbours: Neighbours, word: str, steps: int, draw: Random) -> list[str]:
    words = []
    for _ in range(steps):
        counts = neighbours.get(word) or neighbours["and"]  # which goes with any word
        [word] = draw.choices(list(counts), list(counts.values()))
        words.append(word)
    return words
