"""Arithmetic on changes: sorted spans of a text, each with what it becomes."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, TypeVar

Change = tuple[int, int, str]
Place = TypeVar("Place", bound=tuple[int, int, Any])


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
