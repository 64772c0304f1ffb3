"""Plugin hooks. They only register: each hands a plugin `register(name, value)`."""

import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from rpdmw.errors import Crash, Error, unknown

GROUP = "rpdmw"
BUILT_IN = "built-in"
OWN_CODE = "your code"
NAME = re.compile(r"\w[\w.-]*")
hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)

Register = Callable[[str, Any], None]


class Hooks:
    @_hookspec
    def rpdmw_register_perturbations(self, register: Register) -> None:
        """Ways to change a word: a table, or a function from sites to replacements."""

    @_hookspec
    def rpdmw_register_repairs(self, register: Register) -> None:
        """Repair steps: a table, or a function from suspect words to replacements."""

    @_hookspec
    def rpdmw_register_methods(self, register: Register) -> None:
        """Defence methods: a function from a toolkit and texts to verdicts."""

    @_hookspec
    def rpdmw_register_loaders(self, register: Register) -> None:
        """Loaders of models named `NAME:rest`: a function from a request to a model."""

    @_hookspec
    def rpdmw_register_attacks(self, register: Register) -> None:
        """Kinds of attack: a function from target words to the replacements to try."""

    @_hookspec
    def rpdmw_register_kinds(self, register: Register) -> None:
        """Kinds of generated example: an `rpdmw.training.Kind`."""

    @_hookspec
    def rpdmw_register_generators(self, register: Register) -> None:
        """Generators of examples: a function from jobs and a setup to drafts."""


HOOK_PREFIX = f"{GROUP}_register_"
HOOKS = tuple(name.removeprefix(HOOK_PREFIX) for name in vars(Hooks) if HOOK_PREFIX in name)


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """A hook's name is enough, so a forgotten `@hookimpl` cannot hide it."""
        marked = super().parse_hookimpl_opts(plugin, name)
        return {} if marked is None and name.startswith(HOOK_PREFIX) else marked


@dataclass(frozen=True)
class Registered:
    name: str
    value: Any
    plugin: str


def as_entry(value: object) -> Registered:
    """The entry for a table or function that was passed directly."""
    if isinstance(value, Registered):
        return value
    ours = callable(value) and type(value).__module__.startswith(f"{GROUP}.")  # Rpd(k=3)
    name = getattr(value, "__name__", type(value).__name__.lower())
    return Registered(name, value, BUILT_IN if ours else OWN_CODE)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


@cache
def installed_plugins() -> tuple[dict[str, object], dict[str, str]]:
    """The installed plugins that load, and why each of the others does not."""
    loaded, failures = {}, {}
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        plugin = point.dist.name if point.dist else point.name
        if plugin in loaded or plugin in failures:
            plugin = f"{plugin}:{point.name}"
        try:
            loaded[plugin] = point.load()
        except (Exception, SystemExit) as error:
            failures[plugin] = describe(error)
    return loaded, failures


class Registry:
    """What the built-ins and the installed plugins register through one hook.

    A broken plugin, or a name that two plugins took, is an error only when it is asked for.
    """

    def __init__(self, hook: str, built_ins: object) -> None:
        self.kind = hook.removesuffix("s")
        self.entries: dict[str, list[Registered]] = {}
        self._manager = _Manager(GROUP)
        self._manager.add_hookspecs(Hooks)
        self._hook = getattr(self._manager.hook, HOOK_PREFIX + hook)
        self._collect(BUILT_IN, built_ins)
        loaded, failures = installed_plugins()
        self.failures = dict(failures)
        for plugin, module in loaded.items():
            try:
                self._collect(plugin, module)
            except (Exception, SystemExit) as error:
                self.failures[plugin] = describe(error)

    def _collect(self, plugin: str, module: object) -> None:
        # One plugin at a time, so that every entry and every failure has an owner.
        found: list[Registered] = []

        def register(name: str, value: Any) -> None:
            if not isinstance(name, str) or not NAME.fullmatch(name):
                raise Error(f"A name has letters, digits, - . and _ only, unlike {name!r:.60}.")
            found.append(Registered(name, value, plugin))

        try:
            self._manager.register(module, plugin)
            defined = [caller.name for caller in self._manager.get_hookcallers(module) or ()]
            for name in defined:
                if not hasattr(Hooks, name):
                    raise unknown("hook", name, (HOOK_PREFIX + hook for hook in HOOKS))
            if not defined:
                raise Error(f"Its entry point must be a module with a {HOOK_PREFIX}* function.")
            self._hook(register=register)
        finally:
            self._manager.unregister(module, plugin)
        for entry in found:
            self.entries.setdefault(entry.name, []).append(entry)

    def find(self, name: str) -> Registered:
        entries = self.entries.get(name, []) if isinstance(name, str) else []
        if len(entries) > 1:
            raise Error(self.clash(name))
        if not entries:
            broken = (
                f" Plugin {name} failed to load: {why}" for name, why in self.failures.items()
            )
            raise Error(f"{unknown(self.kind, name, self.entries)}{''.join(broken)}")
        return entries[0]

    def clash(self, name: str) -> str:
        owners = " and ".join(entry.plugin for entry in self.entries[name])
        return f"The {self.kind} name {name!r} is taken twice, by {owners}. Rename or remove one."

    def resolve(self, value: object) -> Registered:
        """The entry for a registered name, or for a table or function given in its place."""
        return self.find(value) if isinstance(value, str) else as_entry(value)

    def __getitem__(self, name: str) -> Any:
        return self.find(name).value


def listed(values: Any) -> tuple[Any, ...]:
    """Several names, tables or functions, also when only one is given."""
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return tuple(values) if several else (values,)


def with_defaults(values: Any, defaults: tuple[str, ...]) -> tuple[Any, ...]:
    """`values` in place of the defaults; or before them, if a name starts with a plus."""
    given = listed(values)
    named = tuple(v.removeprefix("+") if isinstance(v, str) else v for v in given)
    is_added = any(isinstance(value, str) and value.startswith("+") for value in given)
    return (*named, *(name for name in defaults if is_added and name not in named))


def call_plugin(
    entry: Registered,
    function: Callable[..., Any],
    *arguments: object,
    unchanged: tuple[type[Exception], ...] = (Crash,),
) -> Any:
    """Call a plugin's code, so that a failure names the plugin instead of weakening a defence."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        # The command line turns SIGTERM into an exit with a status from 128 up.
        code = getattr(error, "code", None) if isinstance(error, SystemExit) else None
        is_signal = isinstance(code, int) and code >= 128
        if entry.plugin == BUILT_IN or is_signal or isinstance(error, unchanged):
            raise
        if isinstance(error, Error):
            raise plugin_error(entry, f"failed: {error}") from error
        raise plugin_error(entry, f"raised {describe(error)}{_place(error)}", Crash) from error


def _place(error: BaseException) -> str:
    """The first line outside rpdmw, since the command line shows no traceback."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").partition(".")[0] != GROUP:
            return f" ({frame.f_code.co_filename}, line {line})"
    return ""


def plugin_error(entry: Registered, problem: str, kind: type[Error] = Error) -> Error:
    return kind(f"{entry.name!r} (from {entry.plugin}) {problem}")


def call_for_words(
    entry: Registered, function: Callable[[list[Any]], Any], items: list[Any], noun: str = "words"
) -> list[str | None]:
    """Call a batch function that owes one replacement, or None, for each item."""
    count = len(items)
    answers = call_plugin(entry, function, items)
    if not isinstance(answers, list | tuple) or len(answers) != count:
        size = f" of {len(answers)}" if isinstance(answers, list | tuple) else ""
        raise plugin_error(
            entry,
            f"returned a {type(answers).__name__}{size} for {count} {noun}. "
            "It must return a list with a string or None for each.",
        )
    for kind in set(map(type, answers)):
        if not issubclass(kind, str | None):
            raise plugin_error(entry, f"returned a {kind.__name__} where a string or None belongs.")
    return answers if isinstance(answers, list) else list(answers)
