"""The one page of `audit`, `evaluate` and `bench`, and its parts. Plain strings stay text."""

import math
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import regex

from rpdmw.atomic import atomic_file
from rpdmw.defense.reasons import changes_between
from rpdmw.defense.results import Repair

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 460, 250, 52, 38, 12
# These would hide in a page, or reorder the words around them.
_UNSEEN = regex.compile(r"(?![\t\n\r])[\p{Cc}\p{Cs}\p{Cf}\U000e0000-\U000effff]")
_UNSEEN_RUN = regex.compile(f"(?:{_UNSEEN.pattern}){{6,}}")
_URL_SECRETS = regex.compile(r"(?<=^https?://)[^/]*@|(?<=^https?://[^?]*)\?.*")

Rows = Iterable[Sequence[str]]


class Html(str):
    """Markup. Only `tag` makes it."""


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda match: f"⟨{ord(match[0]):04X}⟩", text)


def tag(name: str, /, *children: str, **attributes: Any) -> Html:
    """An element. In an attribute's name `_` stands for `-`, and `kind` for `class`."""
    pairs = "".join(
        f' {"class" if key == "kind" else key.replace("_", "-")}="{escape(visible(str(value)))}"'
        for key, value in attributes.items()
    )
    inside = "".join(c if isinstance(c, Html) else escape(visible(c)) for c in children)
    return Html(f"<{name}{pairs}>{inside}</{name}>")


def write_page(
    path: str | Path, title: str, parts: Iterable[str], picture_height: int = 0, script: str = ""
) -> None:
    """One file with no outside resource, in which only `script` runs. With a height, it is SVG."""
    frame = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    body = tag("main", tag("h1", title), *parts, xmlns="http://www.w3.org/1999/xhtml")
    page = Template(frame).substitute(title=escape(visible(title)), body=body)
    if script:
        allowed = f"script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'; "
        page = page.replace("style-src", f"{allowed}style-src", 1)
        page = page.replace("</html>", f"<script>{script}</script>\n</html>")
    if picture_height:
        style = Html(frame[frame.index("<style>") : frame.index("$body")])
        size = {"width": 1100, "height": picture_height}
        inside = tag("foreignObject", body, **size)
        shown = {"xmlns": "http://www.w3.org/2000/svg", "style": "background:Canvas"}
        page = tag("svg", style, inside, **size, **shown)
    with atomic_file(path) as file:
        file.write(page.encode())


def public_name(model: str) -> str:
    """A model's name without the password or the query that a URL may hold."""
    return _URL_SECRETS.sub("", model)


def section(title: str, note: str = "", level: int = 2) -> list[str]:
    return [tag(f"h{level}", title), tag("p", note, kind="note") if note else ""]


def colour(series: int | None) -> str:
    return "#7b8794" if series is None else COLOURS[series % len(COLOURS)]


def legend(names: Iterable[str]) -> Html:
    keys = (
        tag("span", tag("i", style=f"background:{colour(at)}"), name)
        for at, name in enumerate(names)
    )
    return tag("p", *keys, kind="legend")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def between(interval: Sequence[float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def bar(
    shares: Mapping[Any, float], text: str, aside: str = "", span: Sequence[float] = ()
) -> Html:
    """A figure over a track that holds a share for each series, and a line across `span`."""
    marks = [
        tag("i", style=f"width:{share:.1%};background:{colour(series)}")
        for series, share in shares.items()
    ]
    if span:
        marks.append(tag("u", style=f"left:{span[0]:.1%};width:{span[1] - span[0]:.1%}"))
    track = tag("span", *marks, kind="track")
    return tag("span", tag("b", text), " ", tag("small", aside), track, kind="bar")


def share_bar(share: float | None, interval: Sequence[float], series: int) -> str:
    if share is None:
        return "-"
    aside = f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}"
    return bar({series: share}, percent(share), aside, interval)


def table(header: Sequence[str], rows: Rows) -> Html:
    """Each row starts with its heading. On a phone, each cell shows its column's name."""
    head = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in header)))
    body = (
        tag(
            "tr",
            tag("th", heading, scope="row"),
            *(
                tag("td", cell, data_name=name)
                for name, cell in zip(header[1:], cells, strict=True)
            ),
        )
        for heading, *cells in rows
    )
    return tag("div", tag("table", head, tag("tbody", *body), kind="figures-table"), kind="scroll")


def text_table(header: Sequence[str], rows: Rows) -> str:
    """The same table for a terminal."""
    lines = [[visible(" ".join(cell.split())) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )


def marked(
    before: str,
    after: str,
    context: int = 60,
    most: int = 12,
    wrap: Callable[[Repair, Html], str] = lambda _, marks: marks,
) -> Html:
    """`after`, with what it changed in `before` struck out and marked, and long stretches cut."""

    def cut(text: str) -> str:
        text = _UNSEEN_RUN.sub(lambda run: f"⟨{len(run[0]):,} invisible characters⟩", text)
        return text if len(text) <= 2 * context + 3 else f"{text[:context]} … {text[-context:]}"

    changes, pieces, done = changes_between(before, after), [], 0
    for change in changes[:most]:
        marks = Html(tag("del", cut(change.before)) + tag("ins", cut(change.after)))
        pieces += [cut(before[done : change.start]), wrap(change, marks), " " * (not change.before)]
        done = change.end
    rest = f" … and {len(changes) - most:,} more changes" if changes[most:] else cut(before[done:])
    return tag("p", *pieces, rest, dir="auto")


def confusion(title: str, labels: Sequence[str], counts: Sequence[Sequence[int]]) -> Html:
    """`counts[true][predicted]`, shaded by the share of the true class."""

    def cell(true: str, guess: str, count: int, total: int) -> Html:
        if not count:
            return tag("td")
        hue, shade = "0,158,115" if guess == true else "213,94,0", 0.12 + 0.5 * count / total
        style = f"background:rgba({hue},{shade:.2f})"
        return tag("td", str(count), style=style, title=f"{true} taken for {guess}")

    rows = [tag("tr", tag("td"), *(tag("th", tag("span", name), scope="col") for name in labels))]
    for true, row in zip(labels, counts, strict=True):
        cells = (cell(true, *pair, sum(row)) for pair in zip(labels, row, strict=True))
        rows.append(tag("tr", tag("th", true, scope="row"), *cells))
    grid = tag("table", *rows, kind="confusion")
    return tag("figure", tag("figcaption", title), grid, kind="scroll")


def _ticks(low: float, high: float, least_step: float) -> list[float]:
    """Round values that span `low` to `high` in about five steps."""
    rough = max((high - low) / 5, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step)
    return [step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)]


def curves(title: str, series: Mapping[int, Sequence[float]]) -> Html:
    """One line for each model, by its number, with a value an epoch."""
    values = [value for line in series.values() for value in line]
    across = _ticks(0, max(map(len, series.values())), 1)
    up = _ticks(min(values), max(values), 0.001)

    def x(epoch: float) -> str:
        return f"{LEFT + epoch / across[-1] * (WIDTH - LEFT - MARGIN):.1f}"

    def y(value: float) -> str:
        return f"{MARGIN + (up[-1] - value) / (up[-1] - up[0]) * (HEIGHT - BOTTOM - MARGIN):.1f}"

    parts = [tag("text", "epoch", x=x(across[-1] / 2), y=HEIGHT - 3)]
    parts += [tag("text", f"{tick:g}", x=x(tick), y=HEIGHT - BOTTOM + 17) for tick in across]
    for tick in up:
        parts.append(tag("path", d=f"M{LEFT} {y(tick)}H{WIDTH - MARGIN}", stroke="#8884"))
        parts.append(tag("text", f"{tick:.4g}", x=LEFT - 6, y=y(tick), dy=4, kind="up"))
    for number, line in series.items():
        points = [(x(epoch), y(value)) for epoch, value in enumerate(line, 1)]
        parts.append(tag("polyline", points=" ".join(map(",".join, points)), stroke=colour(number)))
        parts += [tag("circle", cx=a, cy=b, r=2.5, fill=colour(number)) for a, b in points]
    box = f"0 0 {WIDTH} {HEIGHT}"
    picture = tag("svg", *parts, viewBox=box, width=WIDTH, role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), picture)
