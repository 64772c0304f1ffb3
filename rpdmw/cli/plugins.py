"""`rpdmw plugins`: list what is installed, start a plugin, or check one."""

import dataclasses
from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib.metadata import entry_points
from itertools import chain, groupby, islice

from rpdmw.cli import options
from rpdmw.errors import Error
from rpdmw.hooks import BUILT_IN, GROUP, installed_plugins
from rpdmw.plugins.catalogue import catalogue
from rpdmw.tables import Row, open_table, to_json

MOST_TEXTS = 100


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "json")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="show every name and its source (the default)")
    new = actions.add_parser("new", help="write a package into the new folder NAME")
    check = actions.add_parser("check", help="test determinism, untouched text, Unicode and speed")
    new.add_argument("name", metavar="NAME")
    check.add_argument("name", metavar="NAME", help="a package, or a name that one registers")
    check.add_argument("--budget-ms", type=float, metavar="N", help="for a variant or a text")
    options.add(check, "input", help=f"also try the first {MOST_TEXTS} texts of this file")
    options.add(check, *options.READING)
    for action in (listing, new, check):
        options.add(action, "json", default=SUPPRESS)


def run(args: Namespace) -> None:
    {"new": _new, "check": _check}.get(args.action, _list)(args)


def _list(args: Namespace) -> None:
    known, modules = catalogue(), installed_plugins()[0]
    versions = {p.dist.name: p.dist.version for p in entry_points(group=GROUP) if p.dist}
    for plugin in (BUILT_IN, *known.problems):
        own = [(hook, entry.name) for hook, entry in known.entries if entry.plugin == plugin]
        row: Row = {
            "plugin": plugin,
            "version": versions.get(plugin.partition(":")[0]),
            "path": getattr(modules.get(plugin), "__file__", None),
            "registers": {
                hook: [name for _, name in names] for hook, names in groupby(own, lambda o: o[0])
            },
            "problems": known.problems.get(plugin, []),
        }
        if args.json:
            print(to_json(row))
            continue
        print("  ".join(filter(None, (plugin, row["version"], row["path"]))))
        for hook, names in row["registers"].items():
            print(f"  {hook:<14} {', '.join(names)}")
        for problem in row["problems"]:
            print(f"  {'BROKEN':<14} {problem}")


def _new(args: Namespace) -> None:
    from rpdmw.plugins.template import new_plugin

    folder = new_plugin(args.name)
    steps = f'  cd {folder}\n  pip install -e ".[test]"\n  pytest'
    print(to_json({"output": str(folder)}) if args.json else f"Wrote {folder}. Next:\n{steps}")


def _check(args: Namespace) -> None:
    from rpdmw.plugins.checks import run_checks

    texts = []
    if args.input:
        with open_table(args.input, **options.reading(args)) as table:
            rows = islice(chain.from_iterable(table.batches()), MOST_TEXTS)
            texts = [text for _, _, text in rows]
    failed = 0
    for finding in run_checks(args.name, texts, "", args.budget_ms):
        print(to_json(dataclasses.asdict(finding)) if args.json else finding, flush=True)
        failed += not finding.passed
    if failed:
        raise Error(f"{args.name} failed {failed} of its checks.")
