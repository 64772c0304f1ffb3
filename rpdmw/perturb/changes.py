"""Arithmetic on changes: sorted spans of a text, each with what it becomes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, TypeVar

import regex

Span = tuple[int, int]
Change = tuple[int, int, str]
Place = TypeVar("Place", bound=tuple[int, int, Any])

WORD = regex.compile(r"\p{Han}|[^\s\p{P}\p{Han}]+(?:['’]\p{L}+)*")
_TOKEN = regex.compile(rf"{WORD.pattern}|\p{{P}}")
_WINDOW = 64  # tokens that are compared at once, since difflib's time grows with their square


def applied(text: str, changes: list[Change]) -> str:
    pieces, done = [], 0
    for start, end, new in changes:
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def apart_from(places: list[Place], spans: Sequence[tuple[int, int]]) -> list[Place]:
    """The places that overlap none of the sorted spans."""
    ends = [end for _, end in spans]
    following = (bisect_right(ends, place[0]) for place in places)
    return [
        place
        for place, at in zip(places, following, strict=True)
        if at == len(spans) or spans[at][0] >= place[1]
    ]


def composed(first: list[Change], second: list[Change], result: str) -> list[Change]:
    """As one list, `first` and then `second`, which together made `result`."""
    # Each as a span of the text between them, with how far it grows in the two steps.
    spans, shift = [(start, end, 0, len(new) - (end - start)) for start, end, new in second], 0
    for start, end, new in first:
        spans.append((start + shift, start + shift + len(new), len(new) - (end - start), 0))
        shift += spans[-1][2]
    merged: list[list[int]] = []
    for start, end, earlier, later in sorted(spans):
        if merged and start <= (last := merged[-1])[1]:
            last[1:] = max(last[1], end), last[2] + earlier, last[3] + later
        else:
            merged.append([start, end, earlier, later])
    changes, before, after = [], 0, 0
    for start, end, earlier, later in merged:
        new = result[start + after : end + after + later]
        changes.append((start - before, end - before - earlier, new))
        before, after = before + earlier, after + later
    return changes


def moved(
    places: list[tuple[int, int, Any]], changes: list[Change], result: str
) -> list[tuple[int, int, Any]]:
    """Places with their readings, after `changes`. Those stay that then hold their first one."""
    kept, shift, at = [], 0, 0
    for start, _, readings in places:
        while at < len(changes) and changes[at][1] <= start:
            shift += len(changes[at][2]) - (changes[at][1] - changes[at][0])
            at += 1
        if result.startswith(own := readings[0][0], start + shift):
            kept.append((start + shift, start + shift + len(own), readings))
    return kept


def differences(before: str, after: str) -> list[Change]:
    """The changes, word by word, that make `after` of `before`."""
    changes, old_done, new_done = [], 0, 0
    ends: list[Span] = []
    for was, now in aligned(before, after):
        a = [token.end() for token in _TOKEN.finditer(before, *was)]
        b = [token.end() for token in _TOKEN.finditer(after, *now)]
        # Where words pair up, a protected one then holds back none of its neighbours.
        ends += zip(a, b, strict=True) if len(a) == len(b) else [(was[1], now[1])]
    for old_end, new_end in [*ends, (len(before), len(after))]:
        old, new = before[old_done:old_end], after[new_done:new_end]
        if old != new:
            gap = int(old[:1] == new[:1] == " ")
            changes.append((old_done + gap, old_end, new[gap:]))
        old_done, new_done = old_end, new_end
    return changes


def aligned(before: str, after: str) -> Iterator[tuple[Span, Span]]:
    """Each token that both have, and each stretch between those, as a span of either text."""
    old, new = ([t.span() for t in _TOKEN.finditer(text)] for text in (before, after))
    a, b, i, j = _TOKEN.findall(before), _TOKEN.findall(after), 0, 0

    def span(tokens: list[Span], at: int, count: int, text: str) -> Span:
        start = tokens[at][0] if at < len(tokens) else len(text)
        return start, tokens[at + count - 1][1] if count else start

    while i < len(a) or j < len(b):
        gone, added = 1, 1
        if a[i : i + 1] != b[j : j + 1]:
            gone, added = _first_difference(a[i : i + _WINDOW], b[j : j + _WINDOW])
        yield span(old, i, gone, before), span(new, j, added, after)
        i, j = i + gone, j + added


def _first_difference(a: list[str], b: list[str]) -> tuple[int, int]:
    """How many tokens of each come before they agree again."""
    if a and b and a[1:3] == b[1:3]:
        return 1, 1
    block = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()[0]
    return block.a, block.b
