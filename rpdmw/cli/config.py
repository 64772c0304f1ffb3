"""`--config`, and the options that override it. They reach a command as `args.settings`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from rpdmw.cli import options
from rpdmw.hooks import listed, with_defaults

NO_MODEL = ("federate", "plugins")
# These use a model but no defence, and have a seed of their own, which is no secret.
MODEL_ONLY = ("export", "generate", "train")
NO_DECISION = ("perturb", "repair")
MEASURING = ("attack", "audit", "evaluate")
MODEL_OPTIONS = ("model", "device", "precision")


def _settings_options(command: str) -> tuple[str, ...]:
    if command in NO_MODEL + MODEL_ONLY:
        return ()
    return options.WORDS if command in NO_DECISION else options.DECISION + options.WORDS


def add_arguments(parser: ArgumentParser, command: str) -> None:
    if command not in NO_MODEL:
        parser.add_argument(
            "--config", metavar="FILE", help="a defence in TOML; options override it"
        )
    options.add(parser, *_settings_options(command))


def apply(args: Namespace, parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Fill in from the file each option that `argv`, the command's own arguments, left out."""
    settings: dict[str, Any] = {}
    args.settings = settings
    if getattr(args, "config", None) is not None:
        from rpdmw.defense.config import read_config

        settings |= read_config(args.config)
        # argparse puts in no default where the namespace has a value already.
        given = parser.parse_args(argv, Namespace(**dict.fromkeys(MODEL_OPTIONS)))
        if getattr(settings.get("method"), "name", "") == getattr(given, "method", None):
            given.method = None  # naming the file's method keeps the settings that it has there
        for name in MODEL_OPTIONS if args.command in MODEL_ONLY else options.DEFENSE:
            if name in settings and hasattr(args, name) and getattr(given, name) is None:
                setattr(args, name, settings[name])
    if args.command in MEASURING and args.seed is None:
        args.seed = options.PUBLIC_SEED
    names = (option.replace("-", "_") for option in _settings_options(args.command))
    named = {name: value for name in names if (value := getattr(args, name)) is not None}
    if "perturbations" in named:  # the file's weights are for its own list
        named["weights"] = None
    for name in named.keys() & settings.keys() & {"perturbations", "repairs"}:
        named[name] = with_defaults(named[name], listed(settings[name]))
    if "protect" in named:  # an option must not lift the file's protection
        named["protect"] += listed(settings.get("protect", ()))
    settings |= named
