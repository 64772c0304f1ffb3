"""`rpdmw repair`: clean texts up, with no model call."""

from argparse import ArgumentParser, Namespace

from rpdmw.cli import options, stream
from rpdmw.tables import Row, to_json


def add_arguments(parser: ArgumentParser) -> None:
    stream.add_arguments(parser)
    parser.add_argument(
        "--bold", action="store_true", help="take every likely reading: for a model, not for people"
    )
    options.add(parser, "model", default=None, help="leave the words that this model knows alone")
    options.add(parser, "seed", help="has no effect: repair draws nothing")
    options.add(parser, "device")


def run(args: Namespace) -> None:
    def show(row: Row, text: str) -> None:
        if args.json:
            print(to_json(stream.beside(row, {"repaired_text": text})))
        else:
            stream.print_text(text)

    with stream.source(args, keep_blank=True) as table:
        words = options.settings(args).words()
        if args.model:
            words = words.knowing(options.defense(args, method="none").model.vocabulary())
        stream.deliver(
            args,
            table,
            stream.results(table, words.repairer(args.bold).repair, if_empty=str),
            columns={"repaired_text": str},
            show=show,
            line=lambda row: row["repaired_text"],
        )
