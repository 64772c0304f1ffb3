"""`rpdmw perturb`: write random variants, one row each."""

from argparse import ArgumentParser, Namespace
from functools import partial
from operator import itemgetter

from rpdmw.cli import cluster, options, stream
from rpdmw.defense import Settings
from rpdmw.perturb import Perturber
from rpdmw.tables import Row, Table, to_json


def add_arguments(parser: ArgumentParser) -> None:
    stream.add_arguments(parser)
    cluster.add_argument(parser)
    options.add(parser, "seed")
    parser.add_argument("-k", "--k", type=int, default=5, help="edits a variant (default: 5)")
    parser.add_argument(
        "--replicates", type=options.positive, default=7, help="variants a text (default: 7)"
    )


def _perturber(settings: Settings) -> Perturber:
    return settings.words().perturber()


def _vary(perturber: Perturber, table: Table, args: Namespace) -> None:
    def show(row: Row, variant: tuple[int, str]) -> None:
        if args.json:
            fields = {name: value(variant) for name, value in columns.items()}
            print(to_json(stream.beside(row, fields)))
        else:
            stream.print_text(variant[1])

    columns = {"replicate": itemgetter(0), "perturbed_text": itemgetter(1)}
    work = partial(perturber.perturb, k=args.k, replicates=args.replicates)
    batches = (
        [(row, variant) for row, variants in batch for variant in enumerate(variants)]
        for batch in stream.results(table, work, lambda text: [text] * args.replicates)
    )
    line = itemgetter("perturbed_text")
    stream.deliver(args, table, batches, columns=columns, show=show, line=line)


def run(args: Namespace) -> None:
    if args.ray:
        cluster.write_shards(args, _perturber, _vary)
        return
    perturber = _perturber(options.settings(args))
    with stream.source(args) as table:
        _vary(perturber, table, args)
