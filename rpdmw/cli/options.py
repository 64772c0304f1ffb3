"""The options that commands share, and the objects that they stand for."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpdmw.errors import Error
from rpdmw.tables import FORMATS

if TYPE_CHECKING:
    from rpdmw.defense import Defense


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


_OPTIONS: dict[str, dict[str, Any]] = {
    "model": {
        "default": "sentiment",
        "help": "a model folder, a Hugging Face id or folder, a URL, or sentiment (the default)",
    },
    "method": {"help": "shield (the default), shield-strong, smooth, rpd, ird, repair or none"},
    "seed": {"type": int, "help": "fixes the random draws; without it they are secret"},
    "device": {"default": "auto", "help": "auto (the default), cpu or cuda"},
    "precision": {"default": "auto", "help": "the model's arithmetic (default: auto)"},
    "abstain-below": {
        "type": float,
        "metavar": "AGREEMENT",
        "help": "abstain when a smaller share of the votes agrees, from 0 to 1",
    },
    "input": {"metavar": "FILE", "help": f"{', '.join(FORMATS)}, gzipped or not; - for stdin"},
    "text-column": {"metavar": "NAME", "help": "default: text, review, sentence or the like"},
    "label-column": {"metavar": "NAME", "help": "default: label, class, sentiment or the like"},
    "label-map": {
        "type": pairs,
        "metavar": "OLD=NEW,...",
        "help": "which of the model's labels each label of the file means",
    },
    "format": {"choices": FORMATS, "help": "the input's format, if its name does not give it"},
    "encoding": {"help": "the input's encoding (default: utf-8)"},
    "no-quotes": {"action": "store_true", "help": 'read " in CSV or TSV as part of the text'},
    "output": {"metavar": "PATH", "help": "where to write; the extension gives the format"},
    "force": {"action": "store_true", "help": "allow replacing an input or a model folder"},
    "json": {"action": "store_true", "help": "print JSON"},
}

DEFENSE = ("model", "method", "seed", "device", "precision")
READING = ("text-column", "format", "encoding", "no-quotes")
LABELS = ("label-column", "label-map")
OUTPUT = ("output", "force", "json")


def add(parser: ArgumentParser, *options: str, **changes: Any) -> None:
    """Add shared options by name. `changes`, such as `required=True`, go to `add_argument`."""
    for option in options:
        parser.add_argument(f"--{option}", **_OPTIONS[option] | changes)


def defense(args: Namespace, **changes: Any) -> "Defense":
    """The `Defense` that the options describe. What they leave out keeps its default."""
    from rpdmw.defense import Defense

    settings = {name: getattr(args, name, None) for name in (*DEFENSE, "abstain_below")} | changes
    given = {name: value for name, value in settings.items() if value is not None}
    return Defense(**getattr(args, "settings", {}) | given)


def reading(args: Namespace) -> dict[str, Any]:
    """The `READING` options as arguments for `open_table` and `read_examples`."""
    return {
        "text_column": args.text_column,
        "format": args.format,
        "encoding": args.encoding,
        "quotes": not args.no_quotes,
    }


def spare_inputs(output: str | Path | None, *inputs: str | Path | None, force: bool) -> None:
    """Refuse an output that is one of the input files, under any name."""
    if force or output is None or not Path(output).exists():
        return
    for source in filter(None, inputs):
        path = Path("/dev/stdin" if source == "-" else source)
        if path.exists() and path.samefile(output):
            raise Error(f"{output} is the input. Write elsewhere, or pass --force to replace it.")
