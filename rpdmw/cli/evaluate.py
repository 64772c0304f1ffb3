"""`rpdmw evaluate`: score models on labelled files."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, NamedTuple

from rpdmw.cli import cluster, options, stream
from rpdmw.errors import Error
from rpdmw.evaluation.labels import answer_of
from rpdmw.evaluation.metrics import Metrics, measure_answers
from rpdmw.evaluation.page import percent, public_name, text_table
from rpdmw.hooks import listed
from rpdmw.tables import Row, Table, open_table, to_json, write_rows
from rpdmw.tables.formats import format_of

if TYPE_CHECKING:
    from rpdmw.defense import Defense, Prediction, Settings
    from rpdmw.defense.decision import Decision

MOST_KINDS = 50  # past that, a column named `kind` holds something else


class _Scored(NamedTuple):
    decision: "Decision"
    method: str
    # Rows by their true label, answer (None if abstained) and the kind that `generate` writes.
    counts: Counter[tuple[str, str | None, str]]

    def metrics(self, kind: str | None = None) -> Metrics:
        pairs: Counter[tuple[str, str | None]] = Counter()
        for (truth, answer, own), count in self.counts.items():
            if kind in (None, own):
                pairs[truth, answer] += count
        return measure_answers(self.decision, pairs)


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "input", required=True, action="extend", nargs="+")
    options.add(parser, "model", default=None, action="extend", nargs="+")
    options.add_methods(parser, "one or more, such as none,shield (default: shield)")
    options.add(parser, *options.DEFENSE[2:], *options.READING, *options.LABELS, *options.OUTPUT)
    cluster.add_argument(parser)
    parser.add_argument("--report", metavar="FILE.html", help="write a page that compares them")


def _defenses(args: Namespace, settings: "Settings") -> list["Defense"]:
    from rpdmw.defense import Defense

    with options.aside():
        defense = Defense.from_settings(settings)
    return [defense, *(defense.replace(method=method) for method in options.methods(args)[1:])]


def _settings(args: Namespace) -> "Settings":
    return options.settings(args, method=next(iter(options.methods(args)), "shield"))


def _score(defenses: list["Defense"], table: Table, args: Namespace) -> list[_Scored]:
    """All methods in one reading, since the input may be a pipe."""
    scores = [_Scored(defense.decision, defense.method, Counter()) for defense in defenses]
    truth = stream.true_labels(table, defenses[0], args)

    def work(texts: list[str]) -> list[tuple["Prediction", ...]]:
        return list(zip(*(defense.predict(texts) for defense in defenses), strict=True))

    for batch in stream.results(table, work):
        for row, predictions in batch:
            label, kind = truth.popleft(), str(row.get("kind") or "")
            for scored, prediction in zip(scores, predictions, strict=True):
                answer = None if prediction.abstained else answer_of(scored.decision, prediction)
                scored.counts[label, answer, kind] += 1
    return scores


def _score_on_ray(path: str, args: Namespace) -> list[_Scored]:
    load = partial(_defenses, args)
    pieces = cluster.results(args, path, _settings(args), load, lambda d, t, _: _score(d, t, args))
    if (scores := next(pieces, None)) is None:
        raise Error(f"{path} has no rows.")
    for piece in pieces:
        for scored, more in zip(scores, piece, strict=True):
            scored.counts.update(more.counts)
    return scores


def _scores(args: Namespace) -> Iterator[tuple[str, str, list[_Scored]]]:
    with cluster.connection(args):
        for model in listed(args.model or "sentiment"):
            chosen = Namespace(**vars(args) | {"model": model})
            if args.ray:
                yield from ((model, path, _score_on_ray(path, chosen)) for path in args.input)
                continue
            defenses = _defenses(chosen, _settings(chosen))
            for path in args.input:
                with open_table(path, **options.reading(args)) as table:
                    yield model, path, _score(defenses, table, args)


def _write_report(path: str, results: list[tuple[str, str, _Scored]]) -> None:
    """Each file as a whole, as the command prints it, and then each kind of row in it."""
    from rpdmw.evaluation.report import write_scores

    files = {file for _, file, _ in results}
    short = {file: Path(file).name.partition(".")[0] for file in files}
    scores = {}
    for model, file, scored in results:
        name = short[file] if len(set(short.values())) == len(files) else file
        scores[model, scored.method, name] = scored.metrics()
        kinds = sorted({kind for _, _, kind in scored.counts})
        for kind in kinds if 1 < len(kinds) <= MOST_KINDS else ():
            scores[model, scored.method, f"{name}: {kind or 'no kind'}"] = scored.metrics(kind)
    write_scores(path, scores)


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
    rows = (
        [label, f"{figures['rows']:,}", *(percent(figures[name]) for name in names)]
        for label, figures in summary["classes"].items()
    )
    table = text_table(["", "rows", "precision", "recall", "false pos."], rows)
    return f"{_describe(summary)}\n{indent(table, '  ')}"


def run(args: Namespace) -> None:
    options.spare_inputs(args.output, *args.input, force=args.force)
    options.spare_page(args.report, args.output, force=args.force)
    if args.output:
        format_of(Path(args.output))
    for path in args.input:  # a mistake in the last name should not wait for the first scores
        if path != "-" and not Path(path).exists():
            raise Error(f"Cannot read {path}: No such file or directory.")
    results, summaries = [], []
    for model, path, scores in _scores(args):
        for scored in scores:
            results.append((model, path, scored))
            names = {"model": public_name(model), "method": scored.method, "input": path}
            summaries.append(scored.metrics().summary() | names)
            print((to_json if args.json else _describe_classes)(summaries[-1]), flush=True)
    if args.output:
        write_rows(args.output, [summaries], line=_describe)
    if args.report:
        _write_report(args.report, results)
