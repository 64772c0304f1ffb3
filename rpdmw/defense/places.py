"""Where a variant, or a word of it, lies in the text as sent. It may be a single sentence."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import accumulate

from rpdmw.defense.results import Repair
from rpdmw.perturb.changes import WORD, Span

_ANCHORS = 6  # the rarest words of a variant, which say where it lies
_DRIFT = 5  # in words, by those that were dropped, split or joined
_SURELY_A_PART = 10  # a variant this many times shorter, however it was edited


class Places:
    def __init__(self, text: str, repaired: str, repairs: list[Repair], hides: bool) -> None:
        self._hides = hides
        self.whole, self._repaired, self._repairs = (0, len(text)), repaired, repairs
        shifts = accumulate((len(r.after) - len(r.before) for r in repairs), initial=0)
        self._starts = [r.start + shift for r, shift in zip(repairs, shifts, strict=False)]
        self._words = list(WORD.finditer(repaired))
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, word in enumerate(self._words):
            self._positions[word[0]].append(position)

    def of_variant(self, variant: str) -> Span:
        """Empty for a short text that was hidden, or many would each repeat their cover."""
        start, end = self._stretch(variant)
        is_apart = self._hides and end - start > _SURELY_A_PART * len(variant)
        return (start, start) if is_apart and variant != self._repaired else (start, end)

    def _stretch(self, variant: str) -> Span:
        words = list(WORD.finditer(variant))
        if not 0 < len(words) < len(self._words):
            return self.whole
        if (start := self._repaired.find(variant)) >= 0:
            return self._as_sent(start, start + len(variant))
        first, is_sure = self._offset([word[0] for word in words])
        shorter = len(self._words) / len(words)
        if shorter < (2 if is_sure else _SURELY_A_PART):
            return self.whole
        head = self._nearest(words[0][0], first, _DRIFT)
        tail = max(head, self._nearest(words[-1][0], first + len(words) - 1, _DRIFT))
        start, end = head[0] - words[0].start(), tail[1] + len(variant) - words[-1].end()
        return self._as_sent(max(start, 0), min(end, len(self._repaired)))

    def of_word(self, words: list[str], at: int) -> Span:
        """A word among its neighbours. One that was hidden has the whole text as its place."""
        first, is_sure = self._offset(words)
        if not self._words or (self._hides and not (is_sure and words[at] in self._positions)):
            return self.whole
        return self._as_sent(*self._nearest(words[at], first + at, len(self._words)))

    def _offset(self, words: list[str]) -> tuple[int, bool]:
        """The position at which `words` start, and whether most of them agree on it."""
        found = [(self._positions.get(word, []), at) for at, word in enumerate(words)]
        anchors = sorted(found, key=lambda pair: (not pair[0], len(pair[0])))[:_ANCHORS]
        votes = Counter(position - at for positions, at in anchors for position in positions)
        first = max(votes, key=votes.__getitem__, default=0)
        return first, 2 * votes[first] > len(anchors)

    def _nearest(self, word: str, guess: int, reach: int) -> Span:
        """The use of `word` within `reach` of a position, or else whichever word stands there."""
        near = [own for own in self._positions.get(word, ()) if abs(own - guess) <= reach]
        position = min(near, key=lambda own: abs(own - guess), default=guess)
        return self._words[min(max(position, 0), len(self._words) - 1)].span()

    def _as_sent(self, start: int, end: int) -> Span:
        """A span of the repaired text, widened to whole repairs."""
        if (at := bisect_right(self._starts, start) - 1) >= 0:
            repair = self._repairs[at]
            past = start - self._starts[at] - len(repair.after)
            start = repair.start if past < 0 else repair.end + past
        if (at := bisect_left(self._starts, end) - 1) >= 0:
            repair = self._repairs[at]
            end = repair.end + max(end - self._starts[at] - len(repair.after), 0)
        return start, end
