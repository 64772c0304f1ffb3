"""`rpdmw federate`: train one CNN at several sites."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rpdmw import tables
from rpdmw.cli import options
from rpdmw.cli.train import add_settings
from rpdmw.training.federated import join, serve, simulate
from rpdmw.training.federated.network import ADDRESS
from rpdmw.training.federated.plan import SETTINGS

_HELP = {
    "epochs": "rounds, each an epoch at every site (default: by the number of rows)",
    "learning_rate": "the peak at each site",
}


def _add_plan(parser: ArgumentParser) -> None:
    options.add(parser, "output", required=True, metavar="DIR", help="the model folder to write")
    options.add(parser, "force", "json")
    parser.add_argument("--sites", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--plain", action="store_true", help="make no adversarial examples")
    add_settings(parser, SETTINGS, **_HELP)


def _add_connection(parser: ArgumentParser, timeout: int, waits_for: str) -> None:
    add = parser.add_argument
    add("--address", default=ADDRESS, metavar="HOST:PORT", help="default: %(default)s")
    add("--certificate", required=True, metavar="FILE", help="the server's, for TLS")
    add("--token-file", required=True, metavar="FILE", help="the secret that admits a site")
    add("--timeout", type=int, default=timeout, help=f"seconds to wait for {waits_for} ({timeout})")


def add_arguments(parser: ArgumentParser) -> None:
    roles = parser.add_subparsers(dest="role", required=True, metavar="ROLE")
    simulation = roles.add_parser("simulate", help="split one file among sites, in one process")
    server = roles.add_parser("server", help="average the sites' weights and write the model")
    site = roles.add_parser("site", help="train on one site's file")
    for role in (simulation, site):
        options.add(role, "input", required=True)
        options.add(role, "device", *options.READING, "label-column")
    for role in (simulation, server):
        _add_plan(role)
    for role in (simulation, server, site):
        role.add_argument("--words", metavar="FILE", help="more public words, the same everywhere")
        role.add_argument(
            "--no-secure-aggregation",
            dest="secure",
            action="store_false",
            help="let the server see each site's update, and so its words",
        )
    simulation.add_argument(
        "--skew", type=float, metavar="ALPHA", help="uneven classes: 0.1 very, 10 hardly"
    )
    _add_connection(server, 3600, "a site")
    server.add_argument("--key", required=True, metavar="FILE", help="the certificate's key")
    server.add_argument("--labels", required=True, type=options.names, metavar="NAME,...")
    _add_connection(site, 60, "the server")
    options.add(site, "label-map")


def _report(epoch: dict[str, float]) -> None:
    line = f"round {epoch['epoch']}: {epoch['sites']} sites, loss {epoch['loss']:.3f}"
    print(line, file=sys.stderr, flush=True)


def run(args: Namespace) -> None:
    def given(*names: str) -> dict[str, Any]:
        return {name: getattr(args, name) for name in names}

    common = given("words", "secure")
    if args.role != "simulate":
        token = Path(args.token_file).read_text(encoding="utf-8-sig", errors="replace").strip()
        common |= given("address", "certificate", "timeout") | {"token": token}
    if args.role != "server":
        reading = options.reading(args)
        texts, labels = tables.read_examples(args.input, label_column=args.label_column, **reading)
    if args.role == "site":
        join(texts, labels, **common, **given("label_map", "device"))
        print("Training has ended. The server holds the model.")
        return
    common |= given("sites", "plain", "force", *SETTINGS) | {"on_round": _report}
    if args.role == "simulate":
        trained = simulate(texts, labels, args.output, **common, **given("skew", "device"))
    else:
        trained = serve(args.labels, args.output, key=args.key, **common)
    summary = {"output": args.output, "labels": trained.labels, **trained.best}
    print(tables.to_json(summary) if args.json else f"Wrote {args.output}")
