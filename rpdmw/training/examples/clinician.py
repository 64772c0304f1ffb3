"""A page on which a person reviews generated examples, and what becomes of their rejections."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rpdmw.defense import Repair
from rpdmw.defense.reasons import changes_between
from rpdmw.errors import Error
from rpdmw.evaluation.page import Html, marked, tag, write_page
from rpdmw.training.corpus import digest

WORD = re.compile(r"(\w+)")
CONTEXT = 100  # characters shown on each side of a change
INTRODUCTION = (
    "Each example should mean what its source means. Tick a change to reject it in every text, or "
    "a heading to reject that example. Then save, and run the same command with --rejected FILE."
)


def write_review(
    path: str | Path, rows: Sequence[Mapping[str, Any]], sources: Sequence[str]
) -> None:
    """`sources` has the text that each of the generated `rows` was made from."""
    script = (Path(__file__).with_name("data") / "review.js").read_text(encoding="utf-8")
    bar = tag("p", tag("button", "Save rejections"), style="position:fixed;top:0;right:1rem")
    parts = [bar, tag("p", INTRODUCTION), *map(_example, rows, sources)]
    write_page(path, "Review of generated examples", parts, script=script)


def _example(row: Mapping[str, Any], source: str) -> Html:
    def with_box(change: Repair, marks: Html) -> Html:
        return _box({"rejected": "change", "before": change.before, "after": change.after}, marks)

    name, text = str(row["id"]), row["text"]
    heading = _box(
        {"rejected": "example", "id": name, "digest": digest(text)}, f"{name}: {row['label']}"
    )
    return tag("section", tag("h3", heading), marked(source, text, CONTEXT, len(text), with_box))


def _box(rejection: Mapping[str, str], *shown: str) -> Html:
    return tag("label", tag("input", type="checkbox", value=json.dumps(rejection)), *shown)


class Rejections:
    """Rows with the `digest` of an example, or the `before` and `after` of a change."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self.digests, self._changes = set[str](), set[tuple[str, str]]()
        for number, row in enumerate(rows, 1):
            if row.get("digest"):
                self.digests.add(str(row["digest"]))
            elif row.get("before") or row.get("after"):
                self._changes.add(_key(row.get("before"), row.get("after")))
            else:
                raise Error(f"Rejection {number} has no digest, and no before and after.")

    def undone(self, source: str, text: str) -> str:
        """`text` without the rejected changes."""
        if not self._changes:
            return text
        text = self._swapped_back(source, text)
        for change in reversed(changes_between(text, source)):
            if _key(change.after, change.before) in self._changes:
                kept = change.after + " " * (not change.before)
            else:
                kept = self._swapped_back(change.after, change.before)
            text = text[: change.start] + kept + text[change.end :]
        return text

    def _swapped_back(self, source: str, text: str) -> str:
        """Word for word, since a difference can run several changes together."""
        old, new = WORD.split(source), WORD.split(text)
        if len(old) != len(new):
            return text
        pairs = zip(old, new, strict=True)
        return "".join(a if _key(a, b) in self._changes else b for a, b in pairs)


def _key(before: object, after: object) -> tuple[str, str]:
    return str(before or "").strip().casefold(), str(after or "").strip().casefold()
