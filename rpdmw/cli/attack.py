"""`rpdmw attack`: search for edits that make a defended model wrong."""

import dataclasses
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpdmw.cli import options, stream
from rpdmw.tables import Row, open_table, to_json, write_rows
from rpdmw.tables.formats import format_of


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "input", required=True)
    options.add(
        parser, *options.DEFENSE, *options.READING, *options.LABELS, *options.OUTPUT, "exact-cells"
    )
    parser.add_argument(
        "--kind",
        type=options.names,
        action="extend",
        help="synonym, typo, unicode or distractor, with commas (default: synonym,typo)",
    )
    parser.add_argument("--queries", type=options.positive, help="for each text (default: 500)")
    parser.add_argument("--edit-share", type=float, help="of the words (default: 0.1)")
    parser.add_argument("--least-edits", type=options.positive, help="default: 2")
    parser.add_argument("--labels-only", action="store_true", help="hide the scores from it")
    parser.add_argument(
        "--secrets", type=options.positive, help="guide it by the mean over this many secrets"
    )


def _describe(summary: Row) -> str:
    def accuracy(name: str) -> str:
        low, high = summary[f"{name}_interval"]
        return f"{name} accuracy {summary[f'{name}_accuracy']:.1%} ({low:.1%} to {high:.1%})"

    return (
        f"{summary['rows']} rows: {accuracy('clean')}, {accuracy('attacked')}, "
        f"{summary['success_rate']:.1%} of {summary['attacked_rows']} attacks succeeded, "
        f"{summary['queries']:.0f} queries a text, "
        f"{summary['words_changed']:.1%} of the words changed in a success"
    )


def run(args: Namespace) -> None:
    from tqdm import tqdm

    from rpdmw.evaluation.attack import attack

    options.spare_inputs(args.output, args.input, force=args.force)
    if args.output:
        format_of(Path(args.output))
    with open_table(args.input, **options.reading(args)) as table:
        defense = options.defense(args)
        labels = stream.true_labels(table, defense, args)
        texts = stream.all_texts(table)
    given = {
        "kinds": args.kind,
        "queries": args.queries,
        "edit_share": args.edit_share,
        "least_edits": args.least_edits,
        "secrets": args.secrets,
        "seed": args.seed,
        "synonyms": args.settings.get("synonyms"),
    }
    with tqdm(total=len(texts), unit="text", leave=False, disable=None) as bar, options.aside():
        report = attack(
            defense,
            texts,
            labels,
            scores=not args.labels_only,
            progress=lambda _: bar.update(),
            **{name: value for name, value in given.items() if value is not None},
        )
    print((to_json if args.json else _describe)(report.summary() | {"method": defense.method}))
    if args.output:
        numbered = zip(table.numbers(), report.examples, strict=False)
        rows = [{"id": number} | dataclasses.asdict(example) for number, example in numbered]
        write_rows(args.output, [rows], exact=args.exact_cells)
