"""What can be done with measured runs: compare two, fit a budget, tabulate and plot."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from rpdmw.errors import Error
from rpdmw.evaluation.latency import FORMAT, Case, Run
from rpdmw.evaluation.latency_worker import STAGES
from rpdmw.evaluation.report_charts import colour

WEAKEST_FIRST = ("none", "ird", "rpd", "repair", "shield", "shield-strong")
SETTINGS = ("method", "device", "batch_size", "words")
STANDARD_ERRORS = 3  # about a 95% interval, when each run has three rounds


def read_run(path: str | Path) -> Run:
    try:
        run = json.loads(Path(path).read_bytes())
        if run["format"] > FORMAT:
            raise Error(f"{path} has format {run['format']}, newer than this rpdmw. Upgrade it.")
        compare(run, run)
    except (ValueError, KeyError, TypeError) as error:
        raise Error(f"{path} is not the output of rpdmw bench ({error!r}).") from error
    return run


def compare(before: Run, after: Run) -> list[dict[str, Any]]:
    """How the median latency of each shared case changed, against the noise between rounds."""
    earlier = {title(case): case for case in before["cases"]}
    pairs = [(earlier[title(case)], case) for case in after["cases"] if title(case) in earlier]
    if not pairs:
        raise Error("The two runs share no method, device, batch size and text length.")
    return [_change(old, new) for old, new in pairs]


def _change(old: Case, new: Case) -> dict[str, Any]:
    logs = [list(map(math.log, case["round_p50_ms"])) for case in (old, new)]
    first, second = map(statistics.fmean, logs)
    noise = STANDARD_ERRORS * math.sqrt(sum(statistics.variance(log) / len(log) for log in logs))
    if old["texts_digest"] != new["texts_digest"]:
        verdict = "different texts"
    elif abs(second - first) <= noise:
        verdict = "within noise"
    else:
        verdict = "slower" if second > first else "faster"
    return {name: new[name] for name in SETTINGS} | {
        "before_ms": math.exp(first),
        "after_ms": math.exp(second),
        "change": math.expm1(second - first),
        "noise": math.expm1(noise),
        "verdict": verdict,
    }


def recommend(run: Run, budget_ms: float) -> dict[str, Any] | None:
    """The strongest settings whose p95 fits at every text length; of those, the most texts/s."""
    groups = defaultdict(list)
    for case in run["cases"]:
        if case["method"] in WEAKEST_FIRST:
            groups[case["method"], case["device"], case["batch_size"]].append(case)
    slowest = [max(cases, key=lambda case: case["p95_ms"]) for cases in groups.values()]
    best = max(
        (case for case in slowest if case["p95_ms"] <= budget_ms),
        key=lambda case: (WEAKEST_FIRST.index(case["method"]), case["texts_per_second"]),
        default=None,
    )
    return best and {name: best[name] for name in ("method", "device", "batch_size", "p95_ms")}


def title(case: Case) -> str:
    length = f", {case['words']} words" if case["words"] else ""
    return f"{case['method']}, {case['device']}, batch {case['batch_size']}{length}"


def machine(run: Run) -> str:
    hardware = run["hardware"]
    return ", ".join([f"{hardware['cores']} cores of {hardware['cpu']}", *hardware["gpus"]])


def run_tables(run: Run) -> str:
    overall = (
        [
            title(case),
            *(f"{case[f'p{rank}_ms']:.1f}" for rank in (50, 95, 99)),
            f"{case['texts_per_second']:,.1f}",
            f"{case['calls_per_text']:.1f}",
            f"{case['startup_seconds']:.2f}",
            f"{case['peak_memory_mb'] or math.nan:.0f}",
        ]
        for case in run["cases"]
    )
    by_stage = (
        [title(case), *(f"{spent:.3f}" for spent in case["stage_ms_per_text"].values())]
        for case in run["cases"]
    )
    figures = ["p50", "p95", "p99", "texts/s", "calls/text", "start-up s", "peak MB"]
    tables = _table(["ms a call", *figures], overall), _table(["ms a text", *STAGES], by_stage)
    return "\n\n".join([f"{run['model']} on {machine(run)}", *tables])


def comparison_table(changes: list[dict[str, Any]]) -> str:
    rows = (
        [
            title(change),
            *(f"{change[name]:.2f}" for name in ("before_ms", "after_ms")),
            f"{change['change']:+.1%}",
            f"±{change['noise']:.1%}",
            change["verdict"],
        ]
        for change in changes
    )
    return _table(["p50, ms", "before", "after", "change", "noise", "verdict"], rows)


def _table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = [header, *body]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )


def plot(run: Run) -> str:
    """An SVG with each case's percentiles on a log scale, beside its time by stage."""
    cases = run["cases"]
    low = math.floor(math.log10(min(case["p50_ms"] for case in cases)))
    high = math.floor(math.log10(max(case["p99_ms"] for case in cases))) + 1
    bottom = 76 + 26 * len(cases)

    def x(milliseconds: float) -> float:
        return round(290 + 400 * (math.log10(milliseconds) - low) / (high - low), 1)

    def text(left: float, top: float, words: str, style: str = "") -> str:
        return f'<text x="{left}" y="{top}" {style}>{escape(words)}</text>'

    parts = [
        text(10, 22, f"{run['model']} on {machine(run)}", 'font-weight="bold"'),
        text(290, 50, "ms a call: p50 (dot), p95 (thick line), p99 (thin line)"),
        *(text(720 + 54 * i, 50, name, f'fill="{colour(i)}"') for i, name in enumerate(STAGES)),
    ]
    for tick in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} 62V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(tick), bottom + 16, f"{tick:g}", 'text-anchor="middle"'))
    for row, case in enumerate(cases):
        y, median = 82 + 26 * row, x(case["p50_ms"])
        parts.append(text(10, y + 4, title(case)))
        for name, thickness in (("p95_ms", 5), ("p99_ms", 1)):
            line = f'd="M{median} {y}H{x(case[name])}" stroke-width="{thickness}"'
            parts.append(f'<path {line} stroke="#7b8794"/>')
        parts.append(f'<circle cx="{median}" cy="{y}" r="5"/>')
        left, stages = 720.0, case["stage_ms_per_text"].values()
        for index, spent in enumerate(stages):
            width = 260 * spent / sum(stages)
            box = f'x="{left:.1f}" y="{y - 8}" width="{width:.1f}" height="16"'
            parts.append(f'<rect {box} fill="{colour(index)}"/>')
            left += width
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 {bottom + 28}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(parts)}</svg>\n"
    )
