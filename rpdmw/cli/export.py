"""`rpdmw export`: write a model folder that works offline."""

from argparse import ArgumentParser, Namespace

from rpdmw.cli import options
from rpdmw.models import export_model
from rpdmw.models.folder import FORMAT, read_manifest
from rpdmw.tables import to_json


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "model", "force", "json")
    options.add(parser, "output", required=True, metavar="DIR", help="the folder to write")


def run(args: Namespace) -> None:
    folder = export_model(args.model, args.output, args.force)
    manifest = read_manifest(folder)
    if args.json:
        facts = {"output": str(folder), "format": FORMAT, "kind": manifest.kind}
        print(to_json(facts | {"labels": manifest.labels}))
    else:
        print(f"Wrote {folder} ({', '.join(manifest.labels)}). Use it with --model {folder}")
