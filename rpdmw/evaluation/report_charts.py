"""Tables and charts for the report, as HTML and SVG. Every string that comes in is escaped."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 460, 250, 52, 38, 12


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def legend(names: Iterable[str]) -> str:
    keys = (f'<i style="background:{colour(at)}"></i>{escape(n)}' for at, n in enumerate(names))
    return f'<p class="legend"><span>{"</span><span>".join(keys)}</span></p>'


def bar(share: float, text: str, fill: str = "#7b8794") -> str:
    return (
        f'<span class="bar"><b>{escape(text)}</b>'
        f'<span><i style="width:{100 * share:.1f}%;background:{fill}"></i></span></span>'
    )


def table(header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    """`rows` maps each heading to cells that are HTML already."""
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th><td>{"</td><td>".join(cells)}</td></tr>'
        for name, cells in rows.items()
    )
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def confusion(title: str, labels: Sequence[str], counts: Mapping[tuple[str, str], int]) -> str:
    """`counts[true, predicted]`, shaded by the share of the true class."""
    head = "".join(f'<th scope="col"><span>{escape(label)}</span></th>' for label in labels)
    rows = []
    for true in labels:
        row = [counts.get((true, guess), 0) for guess in labels]
        cells = []
        for guess, count in zip(labels, row, strict=True):
            shade = 0.12 + 0.5 * count / max(sum(row), 1)
            hue = "0,158,115" if guess == true else "213,94,0"
            about = escape(f"{true} taken for {guess}")
            filled = f'<td style="background:rgba({hue},{shade:.2f})" title="{about}">{count}</td>'
            cells.append(filled if count else "<td></td>")
        rows.append(f'<tr><th scope="row">{escape(true)}</th>{"".join(cells)}</tr>')
    return (
        f'<figure class="scroll"><figcaption>{escape(title)}</figcaption>'
        f'<table class="confusion"><tr><td></td>{head}</tr>{"".join(rows)}</table></figure>'
    )


def _ticks(low: float, high: float, least_step: float) -> list[float]:
    """Round values that span `low` to `high` in about five steps."""
    rough = max((high - low) / 5, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step)
    return [step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)]


def curves(title: str, series: Mapping[int, Sequence[float]]) -> str:
    """One line for each model, by its number, with a value an epoch."""
    values = [value for line in series.values() for value in line]
    across = _ticks(0, max(map(len, series.values())), 1)
    up = _ticks(min(values), max(values), 0.001)

    def x(epoch: float) -> str:
        return f"{LEFT + epoch / across[-1] * (WIDTH - LEFT - MARGIN):.1f}"

    def y(value: float) -> str:
        return f"{MARGIN + (up[-1] - value) / (up[-1] - up[0]) * (HEIGHT - BOTTOM - MARGIN):.1f}"

    parts = [f'<text x="{x(across[-1] / 2)}" y="{HEIGHT - 3}">epoch</text>']
    parts += [f'<text x="{x(tick)}" y="{HEIGHT - BOTTOM + 17}">{tick:g}</text>' for tick in across]
    for tick in up:
        parts.append(f'<path d="M{LEFT} {y(tick)}H{WIDTH - MARGIN}" stroke="#8884"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{y(tick)}" dy="4" class="up">{tick:.4g}</text>')
    for number, line in series.items():
        points = [(x(epoch), y(value)) for epoch, value in enumerate(line, 1)]
        path = " ".join(map(",".join, points))
        parts.append(f'<polyline points="{path}" stroke="{colour(number)}"/>')
        parts += [f'<circle cx="{a}" cy="{b}" r="2.5" fill="{colour(number)}"/>' for a, b in points]
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img" '
        f'aria-label="{escape(title)}">{"".join(parts)}</svg></figure>'
    )
