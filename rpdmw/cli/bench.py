"""`rpdmw bench`: latency, throughput, start-up time and memory, for your model and texts."""

import itertools
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rpdmw.atomic import atomic_file
from rpdmw.cli import options
from rpdmw.defense import methods
from rpdmw.errors import Error
from rpdmw.evaluation import latency, latency_results
from rpdmw.evaluation.page import text_table
from rpdmw.hooks import Registry, listed
from rpdmw.models.tokenizer import sample_texts
from rpdmw.tables import open_table, to_json

DEFAULT_BATCH = 32


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "model", "seed", "precision", "input", *options.READING, "force", "json")
    options.add(parser, "method", type=options.names, help="one or more (default: none,shield)")
    options.add(parser, "device", type=options.names, help="one or more of auto, cpu and cuda")
    options.add(parser, "output", type=Path, help="FILE.json; the plot goes to FILE.svg")
    add = parser.add_argument
    add("--report", metavar="FILE.html", help="write a page with the charts and the figures")
    add("--batch-size", type=_numbers, metavar="N,...", help=f"default: 1,{DEFAULT_BATCH}")
    add("--words", type=_numbers, metavar="N,...", help="recut the texts to these lengths")
    add("--count", type=options.positive, default=100, help="texts to time (default: 100)")
    add("--rounds", type=options.positive, default=3, help="processes for each case (default: 3)")
    add("--budget-ms", type=float, metavar="N", help="recommend the strongest method within N ms")
    add(
        "--compare",
        nargs="+",
        metavar="FILE.json",
        help="an earlier run to compare this one with; or two runs, and nothing is measured",
    )


def run(args: Namespace) -> None:
    _check(args)
    runs = [latency_results.read_run(path) for path in args.compare or ()]
    if len(runs) < 2:
        with options.aside():
            runs.append(_measure(args))
    result = runs[-1]
    if args.output:
        with atomic_file(args.output) as file:
            file.write(to_json(result).encode())
        latency_results.write_run_page(args.output.with_suffix(".svg"), result, picture=True)
    sections = [latency_results.run_tables(result)]
    if args.budget_ms:
        result["recommendation"] = latency_results.recommend(result, args.budget_ms)
        sections.append(_advice(result["recommendation"], args.budget_ms))
    if args.compare:
        result["comparison"] = latency_results.compare(*runs)
        sections.append(text_table(*latency_results.comparison_table(result["comparison"])))
    if args.report:
        latency_results.write_run_page(args.report, result)
    print(to_json(result) if args.json else "\n\n".join(sections))


def _check(args: Namespace) -> None:
    if len(args.compare or ()) > 2:
        raise Error("--compare takes one run or two.")
    if args.budget_ms is not None and not args.budget_ms > 0:
        raise Error(f"--budget-ms must be above 0, not {args.budget_ms}.")
    if args.output and (args.output.suffix != ".json" or not args.output.parent.is_dir()):
        raise Error(f"--output must be a .json file in a folder that exists, not {args.output}.")
    options.spare_inputs(args.output, args.input, *args.compare or (), force=args.force)
    options.spare_page(args.report, args.output, force=args.force)
    plot = args.output and args.output.with_suffix(".svg")
    if plot and plot.exists() and not (args.output.exists() or args.force):
        raise Error(f"{plot} is not the plot of an earlier run. Write elsewhere, or pass --force.")


def _measure(args: Namespace) -> latency.Run:
    words = args.words or [None]
    enough = max(args.count, *args.batch_size or [DEFAULT_BATCH]) + latency.WARM_UP_TEXTS
    texts = _read(args, enough, max(args.words or [0])) if args.input else sample_texts()
    with_batches = not args.budget_ms and not args.words and len(texts) > DEFAULT_BATCH
    installed = Registry("methods", methods).entries
    ladder = [name for name in latency_results.WEAKEST_FIRST if name in installed]
    return latency.bench(
        texts,
        methods=listed(args.method or ()) or (ladder if args.budget_ms else ["none", "shield"]),
        batch_sizes=args.batch_size or ([1, DEFAULT_BATCH] if with_batches else [1]),
        words=words,
        devices=listed(args.device or "auto"),
        count=args.count,
        rounds=args.rounds,
        model=args.model,
        seed=args.seed,
        precision=args.precision,
        **{name: value for name, value in args.settings.items() if name not in options.DEFENSE},
    )


def _read(args: Namespace, count: int, length: int) -> list[str]:
    """Just enough of the input to make `count` different texts of `length` words."""
    texts: dict[str, None] = {}
    words = 0
    with open_table(args.input, **options.reading(args)) as table:
        for _, _, text in itertools.chain.from_iterable(table.batches()):
            words += 0 if text in texts else len(text.split())
            texts[text] = None
            if len(texts) >= count and words >= count * length:
                break
    return list(texts)


def _advice(best: dict[str, Any] | None, budget_ms: float) -> str:
    if best is None:
        return f"Nothing that was measured answers 95% of calls within {budget_ms:g} ms."
    warning = " That is the bare model: no defence fits." if best["method"] == "none" else ""
    return (
        f"Strongest within {budget_ms:g} ms: --method {best['method']} --device {best['device']}, "
        f"in batches of {best['batch_size']} (p95 {best['p95_ms']:.1f} ms).{warning}"
    )


def _numbers(value: str) -> list[int]:
    return [options.positive(number.strip()) for number in value.split(",")]
