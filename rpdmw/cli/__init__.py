"""The `rpdmw` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from rpdmw.cli import config
from rpdmw.errors import Error

COMMANDS = {
    "audit": "find out which defence helps your model, and write its settings",
    "predict": "classify texts with a defended model",
    "perturb": "write random variants of texts",
    "repair": "undo disguised letters, split words and misspellings",
    "evaluate": "score a model on a labelled file",
    "attack": "attack a defended model and report what survives",
    "certify": "prove how many edits each prediction withstands",
    "export": "write a self-contained model folder",
    "generate": "write adversarial examples for training",
    "train": "train or harden a model",
    "federate": "train one CNN at several sites, without pooling their texts",
    "serve": "answer over HTTP, with a playground page",
    "bench": "measure latency and throughput",
    "plugins": "list plugins, or start a new one",
}


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rpdmw",
        description="Keep a text classifier right when its input is attacked or mangled.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:  # start-up is paid on every call, so import just this one
            module = importlib.import_module(f"rpdmw.cli.{name}")
            module.add_arguments(command)
            config.add_arguments(command, name)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print("rpdmw", version("rpdmw"))
        parser.exit()
    if not args.command:
        parser.print_help(sys.stderr)
        parser.exit(2)
    config.apply(args, commands.choices[args.command], argv[1:])
    return args


def _prepare_process() -> bool:
    """Whether standard output is open."""
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        # Unwinding, unlike the default action, removes partial outputs. nohup's choice stays.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    is_open = sys.stdout is not None
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # or the next file that is opened would take its number
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return is_open


def _flush_or_drop_output() -> None:
    """Or the flush at exit would fail again, with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    can_print = _prepare_process() if argv is None else True
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        if not (can_print or getattr(args, "output", None) or args.command == "serve"):
            raise Error("Standard output is closed, so the result would be lost.")
        status = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `rpdmw predict | head`
        return 141
    except (Error, OSError) as error:
        print(f"rpdmw: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rpdmw: interrupted", file=sys.stderr)
        return 130
    finally:
        _flush_or_drop_output()
    return status or 0
