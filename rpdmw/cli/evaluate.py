"""`rpdmw evaluate`: score models on labelled files."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rpdmw.cli import cluster, options, stream
from rpdmw.errors import Error
from rpdmw.evaluation.labels import FLAGGED, NOT_FLAGGED, answer_of, is_guarded
from rpdmw.evaluation.metrics import measure_answers
from rpdmw.hooks import listed
from rpdmw.tables import Row, Table, open_table, to_json, write_rows
from rpdmw.tables.formats import format_of

if TYPE_CHECKING:
    from rpdmw.defense import Defense
    from rpdmw.defense.decision import Decision


class _Scored(NamedTuple):
    decision: "Decision"
    method: str
    # Rows by their true label, answer (None if abstained) and the kind that `generate` writes.
    counts: Counter[tuple[str, str | None, str]]


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "input", required=True, action="extend", nargs="+")
    options.add(parser, "model", default=None, action="extend", nargs="+")
    options.add(parser, *options.DEFENSE[1:], *options.READING, *options.LABELS, *options.OUTPUT)
    cluster.add_argument(parser)
    parser.add_argument("--report", metavar="FILE.html", help="write a page comparing the models")


def _score(defense: "Defense", table: Table, args: Namespace) -> _Scored:
    scored = _Scored(defense.decision, defense.method, Counter())
    truth = stream.true_labels(table, defense, args)
    for batch in stream.results(table, defense.predict):
        for row, prediction in batch:
            answer = None if prediction.abstained else answer_of(defense.decision, prediction)
            scored.counts[truth.popleft(), answer, str(row.get("kind") or "")] += 1
    return scored


def _score_on_ray(path: str, args: Namespace) -> _Scored:
    pieces = cluster.results(args, path, options.defense, lambda d, rows, _: _score(d, rows, args))
    if (scored := next(pieces, None)) is None:
        raise Error(f"{path} has no rows.")
    for piece in pieces:
        scored.counts.update(piece.counts)
    return scored


def _scores(args: Namespace) -> Iterator[tuple[str, str, _Scored]]:
    with cluster.connection(args):
        for model in listed(args.model or "sentiment"):
            chosen = Namespace(**vars(args) | {"model": model})
            if args.ray:
                yield from ((model, path, _score_on_ray(path, chosen)) for path in args.input)
                continue
            defense = options.defense(chosen)
            for path in args.input:
                with open_table(path, **options.reading(args)) as table:
                    yield model, path, _score(defense, table, args)


def _write_report(path: str, results: dict[tuple[str, str], _Scored]) -> None:
    from rpdmw.evaluation.report import Outcome, write_report

    files = {file for _, file in results}
    short = {file: Path(file).name.partition(".")[0] for file in files}
    pairs = defaultdict(list)
    for (model, file), scored in results.items():
        name = short[file] if len(set(short.values())) == len(files) else file
        for truth, predicted, kind in scored.counts.elements():
            if predicted is None:
                continue
            pair = [truth, predicted]
            if scored.decision.multi_label:
                pair = [FLAGGED if is_guarded(scored.decision, n) else NOT_FLAGGED for n in pair]
            pairs[model, f"{name}: {kind}" if kind else name].append(pair)
    write_report(path, [Outcome(*key, *zip(*rows, strict=True)) for key, rows in pairs.items()])


def _describe(summary: Row) -> str:
    low, high = summary["accuracy_interval"]
    return (
        f"{summary['model']} ({summary['method']}) on {summary['input']}: {summary['rows']} rows, "
        f"accuracy {summary['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"micro F1 {summary['micro_f1']:.3f}, macro F1 {summary['macro_f1']:.3f}"
        + f", on the {summary['coverage']:.1%} that were answered"
        * (summary["coverage"] < 1)
    )


def _describe_classes(summary: Row) -> str:
    names = ("precision", "recall", "false_positive_rate")
    width = max(map(len, summary["classes"]))
    lines = [f"  {'':{width}}     rows  precision     recall  false pos."]
    for label, figures in summary["classes"].items():
        shares = ("-" if figures[name] is None else f"{figures[name]:.1%}" for name in names)
        cells = "".join(f"{share:>11}" for share in shares)
        lines.append(f"  {stream.printable(label):{width}}{figures['rows']:9}{cells}")
    return "\n".join([_describe(summary), *lines])


def run(args: Namespace) -> None:
    for output in (args.output, args.report):
        options.spare_inputs(output, *args.input, force=args.force)
    if args.output:
        format_of(Path(args.output))
    for path in args.input:  # a mistake in the last name should not wait for the first scores
        if path != "-" and not Path(path).exists():
            raise Error(f"Cannot read {path}: No such file or directory.")
    results, summaries = {}, []
    for model, path, scored in _scores(args):
        results[model, path] = scored
        pairs = Counter(row[:2] for row in scored.counts.elements())
        summary = measure_answers(scored.decision, pairs).summary()
        summaries.append(summary | {"model": model, "method": scored.method, "input": path})
        print((to_json if args.json else _describe_classes)(summaries[-1]), flush=True)
    if args.output:
        write_rows(args.output, [summaries], line=_describe)
    if args.report:
        _write_report(args.report, results)
