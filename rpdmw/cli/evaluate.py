"""`rpdmw evaluate`: score models on labelled files."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rpdmw.cli import options, stream
from rpdmw.errors import Error
from rpdmw.evaluation.metrics import label_matcher, measure
from rpdmw.tables import Row, open_table, to_json, write_rows
from rpdmw.tables.formats import format_of

if TYPE_CHECKING:
    from rpdmw.defense import Defense


class _Scored(NamedTuple):
    truth: list[str]
    predicted: list[str]
    kinds: list[str]  # which `rpdmw generate` writes; empty for other rows


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "input", required=True, action="extend", nargs="+")
    options.add(parser, "model", default=None, action="extend", nargs="+")
    options.add(parser, *options.DEFENSE[1:], *options.READING, *options.LABELS, *options.OUTPUT)
    parser.add_argument("--report", metavar="FILE.html", help="write a page comparing the models")


def _score(defense: "Defense", path: str, args: Namespace) -> _Scored:
    scored = _Scored([], [], [])
    match = label_matcher(defense.labels, args.label_map)

    def noting_labels(labelled: Iterator[tuple[str, Row, str]]) -> Iterator[tuple[str, Row]]:
        for place, row, label in labelled:
            scored.truth.append(match(f"{table.name}, {place}", label))
            scored.kinds.append(str(row.get("kind") or ""))
            yield place, row

    with open_table(path, **options.reading(args)) as table:
        table.placed = noting_labels(table.labelled(table.placed, args.label_column))
        for batch in stream.results(table, defense.predict):
            scored.predicted.extend(prediction.label for _, prediction in batch)
    return scored


def _write_report(path: str, results: dict[tuple[str, str], _Scored]) -> None:
    from rpdmw.evaluation.report import Outcome, write_report

    files = {file for _, file in results}
    short = {file: Path(file).name.partition(".")[0] for file in files}
    pairs = defaultdict(list)
    for (model, file), scored in results.items():
        name = short[file] if len(set(short.values())) == len(files) else file
        for truth, predicted, kind in zip(*scored, strict=True):
            pairs[model, f"{name}: {kind}" if kind else name].append((truth, predicted))
    write_report(path, [Outcome(*key, *zip(*rows, strict=True)) for key, rows in pairs.items()])


def _describe(summary: Row) -> str:
    low, high = summary["accuracy_interval"]
    return (
        f"{summary['model']} ({summary['method']}) on {summary['input']}: {summary['rows']} rows, "
        f"accuracy {summary['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"micro F1 {summary['micro_f1']:.3f}, macro F1 {summary['macro_f1']:.3f}"
    )


def run(args: Namespace) -> None:
    for output in (args.output, args.report):
        options.spare_inputs(output, *args.input, force=args.force)
    if args.output:
        format_of(Path(args.output))
    for path in args.input:  # a mistake in the last name should not wait for the first scores
        if path != "-" and not Path(path).exists():
            raise Error(f"Cannot read {path}: No such file or directory.")
    results, summaries = {}, []
    for model in args.model or ["sentiment"]:
        defense = options.defense(args, model=model)
        for path in args.input:
            scored = results[model, path] = _score(defense, path, args)
            summary = measure(scored.truth, scored.predicted, defense.labels).summary()
            summaries.append(summary | {"model": model, "method": defense.method, "input": path})
            print((to_json if args.json else _describe)(summaries[-1]), flush=True)
    if args.output:
        write_rows(args.output, [summaries], line=_describe)
    if args.report:
        _write_report(args.report, results)
