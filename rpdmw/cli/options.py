"""The options that commands share, and the objects that they stand for."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpdmw.errors import Error
from rpdmw.tables import FORMATS

if TYPE_CHECKING:
    from rpdmw.defense import Defense, Settings


def positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not {value!r}")
    return int(value)


def names(value: str) -> list[str]:
    return [name.strip() for name in value.split(",") if name.strip()]


def pairs(value: str) -> dict[str, str]:
    split = [pair.rpartition("=") for pair in names(value)]
    if not all(left and right for left, _, right in split):
        raise ArgumentTypeError(f"expected pairs such as a=b,c=d, not {value!r}")
    return {left.strip(): right.strip() for left, _, right in split}


def thresholds(value: str) -> Any:
    try:
        if "=" in value:
            return {label: float(number) for label, number in pairs(value).items()}
        return [float(number) for number in value.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"expected 0.9, or a=0.9,b=0.5, not {value!r}") from None


_NAMES: dict[str, Any] = {"type": names, "action": "extend"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "model": {
        "default": "sentiment",
        "help": "a model folder, a Hugging Face id or folder, a URL, sklearn:FILE, "
        "python:MODULE:ATTRIBUTE, or sentiment (the default)",
    },
    "method": {"help": "shield (the default), shield-strong, smooth, rpd, ird, repair or none"},
    "seed": {"help": "any number or text; fixes the secret behind the random draws"},
    "device": {"default": "auto", "help": "auto (the default), cpu or cuda"},
    "precision": {"default": "auto", "help": "the model's arithmetic (default: auto)"},
    "labels": _NAMES | {"metavar": "NAME,...", "help": "new names for the model's labels"},
    "multi-label": {
        "action": "store_true",
        "default": None,
        "help": "the scores of a function or a remote model are independent",
    },
    "guard": _NAMES | {"metavar": "LABEL,...", "help": "the labels that attackers want to escape"},
    "threshold": {
        "type": thresholds,
        "metavar": "SCORE",
        "help": "the score that flags a guarded label: 0.9, or toxic=0.5,threat=0.3",
    },
    "min-score": {"type": float, "metavar": "SCORE", "help": "abstain below this score"},
    "language": {"metavar": "CODE", "help": "the texts' language, such as de"},
    "perturbations": _NAMES | {"metavar": "NAME,...", "help": "default: spell,synonym,drop"},
    "repairs": _NAMES | {"metavar": "NAME,...", "help": "the steps, in order; +NAME adds one"},
    "protect": _NAMES | {"metavar": "WORD,...", "help": "never change these"},
    "dictionary": {"metavar": "FILE", "help": "more correct words, one a line"},
    "synonyms": {"metavar": "FILE", "help": "a thesaurus in place of WordNet"},
    "abstain-below": {
        "type": float,
        "metavar": "AGREEMENT",
        "help": "abstain when a smaller share of the votes agrees, from 0 to 1",
    },
    "input": {"metavar": "FILE", "help": f"{', '.join(FORMATS)}, gzipped or not; - for stdin"},
    "text-column": {"metavar": "NAME", "help": "default: text, review or the like; a.b is nested"},
    "label-column": {"metavar": "NAME", "help": "default: label, class, sentiment or the like"},
    "label-map": {
        "type": pairs,
        "metavar": "OLD=NEW,...",
        "help": "which of the model's labels each label of the file means",
    },
    "format": {"choices": FORMATS, "help": "the input's format, if its name does not give it"},
    "encoding": {"help": "the input's encoding (default: utf-8)"},
    "quotes": {
        "action": BooleanOptionalAction,
        "help": 'whether " encloses cells in CSV or TSV, or is part of the text',
    },
    "no-header": {"action": "store_true", "help": "CSV or TSV has none; columns are 1, 2, ..."},
    "exact-cells": {"action": "store_true", "help": "put no ' before formulas in CSV or TSV"},
    "output": {"metavar": "PATH", "help": "where to write; the extension gives the format"},
    "force": {"action": "store_true", "help": "allow replacing an input, a model or other data"},
    "json": {"action": "store_true", "help": "print JSON"},
}

DEFENSE = ("model", "method", "seed", "device", "precision")
DECISION = ("labels", "multi-label", "guard", "threshold", "min-score", "abstain-below")
WORDS = ("language", "perturbations", "repairs", "protect", "dictionary", "synonyms")
# Measurements repeat without a seed of the user's own, which would be their secret.
PUBLIC_SEED = "0"
READING = ("text-column", "format", "encoding", "quotes", "no-header")
LABELS = ("label-column", "label-map")
OUTPUT = ("output", "force", "json")


def add(parser: ArgumentParser, *options: str, **changes: Any) -> None:
    """Add shared options by name. `changes`, such as `required=True`, go to `add_argument`."""
    for option in options:
        parser.add_argument(f"--{option}", **_OPTIONS[option] | changes)


def add_methods(parser: ArgumentParser, help: str) -> None:
    add(parser, "method", type=names, action="append", nargs="+", metavar="NAME", help=help)


def methods(args: Namespace) -> list[Any]:
    """What `add_methods` read. A method that --config names keeps the settings it has there."""
    if not isinstance(args.method, list):
        return [args.method] if args.method else []
    own = args.settings.get("method")
    named = dict.fromkeys(name for option in args.method for part in option for name in part)
    return [own if getattr(own, "name", None) == name else name for name in named]


def settings(args: Namespace, **changes: Any) -> "Settings":
    """What the options and --config describe. What they leave out keeps its default."""
    from rpdmw.defense import Settings

    named = {name: getattr(args, name, None) for name in DEFENSE} | changes
    given = {name: value for name, value in named.items() if value is not None}
    return Settings(**getattr(args, "settings", {}) | given)


def aside() -> AbstractContextManager[object]:
    """Keeps what the user's own model prints, such as a progress bar, out of the results."""
    return redirect_stdout(sys.stderr)


def defense(args: Namespace, **changes: Any) -> "Defense":
    from rpdmw.defense import Defense

    with aside():
        return Defense.from_settings(settings(args, **changes))


def reading(args: Namespace) -> dict[str, Any]:
    """The `READING` options as arguments for `open_table` and `read_examples`."""
    return {
        "text_column": args.text_column,
        "format": args.format,
        "encoding": args.encoding,
        "quotes": args.quotes,
        "header": not args.no_header,
    }


def spare_inputs(output: str | Path | None, *inputs: str | Path | None, force: bool) -> None:
    """Refuse an output that is one of the input files, under any name."""
    if force or output is None or not Path(output).exists():
        return
    for source in filter(None, inputs):
        path = Path("/dev/stdin" if source == "-" else source)
        if path.exists() and path.samefile(output):
            raise Error(f"{output} is the input. Write elsewhere, or pass --force to replace it.")


def spare_page(page: str | Path | None, *others: str | Path | None, force: bool) -> None:
    """Refuse a report that would replace one of the `others`, or anything but an earlier report."""
    if page is None:
        return
    path = Path(page)
    if any(path.resolve() == Path(other).resolve() for other in filter(None, others)):
        raise Error(f"{page} cannot be both the report and another file. Write elsewhere.")
    if path.is_file() and path.stat().st_size and not force:
        with path.open("rb") as file:
            start = file.read(1024)
        # Of the pages that users keep, only a report forbids itself every request.
        if not (start.startswith(b"<!doctype html>") and b"default-src 'none'" in start):
            raise Error(f"{page} is not an earlier report. Write elsewhere, or pass --force.")
