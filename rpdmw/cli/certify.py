"""`rpdmw certify`: prove how many word edits cannot change the smoothed classifier's label."""

import dataclasses
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rpdmw.cli import options, stream
from rpdmw.tables import Row, to_json

if TYPE_CHECKING:
    from rpdmw.defense import Certificate

Batch = list[tuple[Row, "Certificate"]]


def add_arguments(parser: ArgumentParser) -> None:
    stream.add_arguments(parser)
    options.add(parser, *(name for name in options.DEFENSE if name != "method"), "label-map")
    options.add(parser, "method", help="smooth (the default) is the one with a certificate")
    options.add(parser, "label-column", help="also print the certified accuracy by radius")
    parser.add_argument("--samples", type=options.positive, default=1000, help="default: 1000")
    parser.add_argument("--deletion", type=float, help="each word's chance (default: 0.8)")
    parser.add_argument("--confidence", type=float, help="default: 0.95")


def run(args: Namespace) -> None:
    from rpdmw.defense import Certificate, Smooth, certified_accuracy

    given = {name: getattr(args, name) for name in ("deletion", "confidence")}
    given = {name: value for name, value in given.items() if value is not None}
    method = getattr(args.method, "value", args.method)  # --config may have set it up
    method = Smooth() if method in (None, "smooth") else method
    method = dataclasses.replace(method, **given) if isinstance(method, Smooth) else args.method
    certificates: list[Certificate] = []

    def show(row: Row, certificate: Certificate | None) -> None:
        if certificate is None:
            stream.show_no_result(table, row, Certificate, args.json)
        elif args.json:
            print(to_json(stream.beside(row, dataclasses.asdict(certificate))))
        else:
            label = certificate.label or "(abstained)"
            print(stream.tabbed([label, certificate.radius, table.text(row)]))

    def noting_certificates(batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            certificates.extend(found for _, found in batch if found and args.label_column)
            yield batch

    with stream.source(args) as table:
        defense = options.defense(args, method=method)
        truth = stream.true_labels(table, defense, args) if args.label_column else ()
        batches = stream.results(
            table, lambda texts: defense.certify(texts, args.samples), stream.no_result
        )
        stream.deliver(
            args,
            table,
            noting_certificates(batches),
            columns={"certified_label": lambda c: c.label, "certified_radius": lambda c: c.radius},
            show=show,
            line=lambda row: stream.tabbed(row.values()),
        )
    for radius, accuracy in enumerate(certified_accuracy(certificates, truth)):
        print(f"certified accuracy at radius {radius}: {accuracy:.1%}", file=sys.stderr)
