"""`--config`, `--dictionary` and `--synonyms`: settings that reach a command as `args.settings`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rpdmw.perturb import Perturber, Repairer

NO_MODEL = ("federate", "plugins")
# These use a model but no defence, and have a seed of their own, which is no secret.
MODEL_ONLY = ("export", "generate", "train")
MODEL_OPTIONS = ("model", "device", "precision")


def add_arguments(parser: ArgumentParser, command: str) -> None:
    if command in NO_MODEL:
        return
    parser.add_argument("--config", metavar="FILE", help="a defence in TOML; options override it")
    if command not in MODEL_ONLY:
        parser.add_argument("--dictionary", metavar="FILE", help="more correct words, one a line")
        parser.add_argument("--synonyms", metavar="FILE", help="a thesaurus in place of WordNet")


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
        for name in MODEL_OPTIONS + (() if args.command in MODEL_ONLY else ("method", "seed")):
            if name in settings and hasattr(args, name) and getattr(given, name) is None:
                setattr(args, name, settings[name])
    for name in ("dictionary", "synonyms"):
        if getattr(args, name, None) is not None:
            settings[name] = getattr(args, name)


def perturber(args: Namespace) -> "Perturber":
    from rpdmw.hooks import listed
    from rpdmw.perturb import Perturber

    settings = _picked(args, "perturbations", "weights", "dictionary", "synonyms")
    if args.perturbations is not None:  # the file's weights are for its own list
        settings |= {"perturbations": args.perturbations, "weights": None}
    protect = [*args.protect, *listed(args.settings.get("protect", ()))]
    return Perturber(seed=args.seed, protect=protect, **settings)


def repairer(args: Namespace, vocabulary: Iterable[str]) -> "Repairer":
    from rpdmw.perturb.repairer import DEFAULT_REPAIRS, Repairer

    steps = args.settings.get("repairs", DEFAULT_REPAIRS)
    return Repairer(steps, vocabulary=vocabulary, **_picked(args, "dictionary", "protect"))


def _picked(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name, value in args.settings.items() if name in names}
