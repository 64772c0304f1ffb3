"""`rpdmw export`: write a model folder that works offline."""

import json
from argparse import ArgumentParser, Namespace

from rpdmw.cli import options
from rpdmw.models import export_model
from rpdmw.models.folder import MANIFEST
from rpdmw.tables import to_json


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "model", "force", "json")
    options.add(parser, "output", required=True, metavar="DIR", help="the folder to write")


def run(args: Namespace) -> None:
    folder = export_model(args.model, args.output, args.force)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if args.json:
        facts = {name: manifest[name] for name in ("format", "kind", "labels")}
        print(to_json({"output": str(folder), **facts}))
    else:
        print(f"Wrote {folder} ({', '.join(manifest['labels'])}). Use it with --model {folder}")
