"""What can be done with measured runs: compare two, fit a budget, tabulate and plot."""

import json
import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from rpdmw.errors import Error
from rpdmw.evaluation import page
from rpdmw.evaluation.latency import FORMAT, Case, Run
from rpdmw.evaluation.latency_worker import STAGES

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


def _overall(run: Run) -> tuple[list[str], list[list[str]]]:
    figures = ["p50", "p95", "p99", "texts/s", "calls/text", "start-up s", "peak MB"]
    return ["ms a call", *figures], [
        [
            title(case),
            *(f"{case[f'p{rank}_ms']:.1f}" for rank in (50, 95, 99)),
            f"{case['texts_per_second']:,.1f}",
            f"{case['calls_per_text']:.1f}",
            f"{case['startup_seconds']:.2f}",
            f"{case['peak_memory_mb'] or math.nan:.0f}",
        ]
        for case in run["cases"]
    ]


def run_tables(run: Run) -> str:
    by_stage = (
        [title(case), *(f"{spent:.3f}" for spent in case["stage_ms_per_text"].values())]
        for case in run["cases"]
    )
    tables = page.text_table(*_overall(run)), page.text_table(["ms a text", *STAGES], by_stage)
    return "\n\n".join([f"{run['model']} on {machine(run)}", *tables])


def comparison_table(changes: list[dict[str, Any]]) -> tuple[list[str], page.Rows]:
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
    return ["p50, ms", "before", "after", "change", "noise", "verdict"], rows


def write_run_page(path: str | Path, run: Run, picture: bool = False) -> None:
    """A picture has the charts alone."""
    cases = run["cases"]
    slowest = max(case["p99_ms"] for case in cases)

    def charts(case: Case) -> list[str]:
        median, p95, p99 = (case[f"p{rank}_ms"] for rank in (50, 95, 99))
        span, aside = (median / slowest, p99 / slowest), f"p95 {p95:,.1f}, p99 {p99:,.1f}"
        stages = list(case["stage_ms_per_text"].values())
        shares = {at: spent / sum(stages) for at, spent in enumerate(stages)}
        return [
            title(case),
            page.bar({None: median / slowest}, f"{median:,.1f} ms", aside, span),
            page.bar(shares, f"{sum(stages):,.2f} ms"),
        ]

    parts: list[str] = [
        page.tag("p", f"{page.public_name(run['model'])} on {machine(run)}"),
        page.legend(STAGES),
        page.table(["Case", "A call: median, line to p99", "A text, by stage"], map(charts, cases)),
    ]
    if not picture:
        parts += [*page.section("All figures"), page.table(*_overall(run))]
        if changes := run.get("comparison"):
            parts += [*page.section("Comparison"), page.table(*comparison_table(changes))]
    page.write_page(path, "Latency", parts, picture * (220 + 46 * len(cases)))
