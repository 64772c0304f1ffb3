"""Everything that is registered, through every hook."""

import importlib
import re
from dataclasses import dataclass

from rpdmw.hooks import HOOKS, Registered, Registry, installed_plugins

BUILT_INS = {
    "perturbations": "rpdmw.perturb.perturbations",
    "repairs": "rpdmw.perturb.repairs",
    "methods": "rpdmw.defense.methods",
    "loaders": "rpdmw.models.loaders",
    "attacks": "rpdmw.evaluation.attack.kinds",
    "kinds": "rpdmw.training.examples.kinds",
    "generators": "rpdmw.training.examples.sets",
}


@dataclass(frozen=True)
class Catalogue:
    entries: list[tuple[str, Registered]]  # each with its hook
    problems: dict[str, list[str]]  # by plugin; empty for a sound one

    def plugin_named(self, name: str) -> str | None:
        """The installed plugin that `name` stands for, with or without `rpdmw-` in front."""
        return next((p for p in self.problems if short_name(p) == short_name(name)), None)


def short_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower().removeprefix("rpdmw-")


def catalogue() -> Catalogue:
    loaded, failures = installed_plugins()
    found = Catalogue([], {plugin: [] for plugin in (*loaded, *failures)})
    for hook in HOOKS:
        registry = Registry(hook, importlib.import_module(BUILT_INS[hook]))
        problems = list(registry.failures.items())
        for name, entries in registry.entries.items():
            found.entries.extend((hook, entry) for entry in entries)
            if len(entries) > 1:
                problems += [(entry.plugin, registry.clash(name)) for entry in entries]
        for plugin, problem in problems:
            if problem not in found.problems.get(plugin, [problem]):
                found.problems[plugin].append(problem)
    return found
