"""`rpdmw audit`: find out whether a defence helps your model, and write its settings."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rpdmw.cli import options, stream
from rpdmw.errors import Error
from rpdmw.limits import checked_fraction
from rpdmw.tables import open_table, to_json
from rpdmw.tables.columns import candidates

# Options that `audit` takes under the same name.
_NUMBERS = {
    "false_positive_rate": "choose thresholds that flag at most this share of harmless texts",
    "target_accuracy": "choose a --min-score from which this share of the answers is right",
    "max_clean_loss": "the recall that a method may cost a class (default: 0.01)",
    "budget": "multiplies the rows that are used, and the time (default: 1)",
    "max_seconds": "use fewer rows rather than take longer (default: 160 times the budget)",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    options.add(parser, "model")
    options.add(parser, "input", required=True)
    options.add(parser, "output", metavar="DEFENSE.toml", help="write the recommended defence")
    add("--report", metavar="PAGE.html", help="write a page with charts and examples")
    add("--unlabelled", action="store_true", help="ignore a column that looks like labels")
    add("--no-texts", action="store_true", help="leave the examples out of the page")
    add(
        "--fail-under",
        type=float,
        metavar="ACCURACY",
        help="exit with 1 if the recommended method's accuracy under attack is lower",
    )
    for name, help in _NUMBERS.items():
        add(f"--{name.replace('_', '-')}", type=float, metavar="N", help=help)
    options.add_methods(parser, "those to compare with none (default: repair,shield)")
    add("--kind", type=options.names, action="extend", help="of attack (default: synonym,typo)")
    options.add(parser, *options.DEFENSE[2:], *options.READING, *options.LABELS, "force", "json")


def _check(args: Namespace) -> None:
    if args.fail_under is not None:
        checked_fraction("--fail-under", args.fail_under)
    options.spare_page(args.report, args.output, force=args.force)
    if args.output and Path(args.output).suffix.lower() != ".toml":
        raise Error(f"--output must be a .toml file, not {args.output}.")
    for output in filter(None, (args.output, args.report)):
        options.spare_inputs(output, args.input, args.config, force=args.force)
        if not Path(output).absolute().parent.is_dir():
            raise Error(f"Cannot write {output}: its folder does not exist.")
    if args.output and not args.force and _is_handwritten(Path(args.output)):
        raise Error(f"{args.output} was not written by an audit. Pass --force to replace it.")


def _is_handwritten(path: Path) -> bool:
    from rpdmw.defense.config_writer import HEADER

    return path.is_file() and not path.read_bytes().startswith(HEADER)


def run(args: Namespace) -> None:
    from tqdm import tqdm

    from rpdmw.evaluation.audit.run import DEFAULT_METHODS, audit

    _check(args)
    bare = options.defense(args, method="none")
    with open_table(args.input, **options.reading(args)) as table:
        columns = [*table.columns, *table.nested]
        found = args.label_column or table.label_column or candidates(columns, "label", None)
        labels = stream.true_labels(table, bare, args) if found and not args.unlabelled else None
        texts = stream.all_texts(table)
    methods = options.methods(args)
    if not isinstance(args.method, list):  # the method of --config joins the usual ones
        methods[:0] = DEFAULT_METHODS
    given = {name: getattr(args, name) for name in _NUMBERS} | {"kinds": args.kind}
    bar = tqdm(total=1.0, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None)
    with bar, options.aside():

        def progress(part: str, done: float) -> None:
            bar.n = max(bar.n, done)
            bar.set_description(part)

        report = audit(
            bare,
            texts,
            labels,
            methods=methods,
            row_numbers=table.numbers(),
            progress=progress,
            **{name: value for name, value in given.items() if value is not None},
        )
    if args.output:
        report.write_config(args.output)
    if args.report:
        report.write_page(args.report, texts=not args.no_texts)
    print(to_json(report.summary()) if args.json else report)
    if args.output and not args.json:
        print(f"\nNext: rpdmw serve --config {shlex.quote(args.output)}")
    if args.fail_under and not report.summary()["attacked_rows"]:
        raise Error("No row has a guarded label, so no attack could test --fail-under.")
    accuracy = report.methods[report.recommended]["attacked_accuracy"]
    if accuracy < (args.fail_under or 0):
        raise Error(
            f"Under attack {report.recommended} is right on {accuracy:.1%}, "
            f"which is below --fail-under {args.fail_under:g}."
        )
