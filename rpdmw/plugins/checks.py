"""Checks a plugin for determinism, untouched text, odd Unicode and speed."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rpdmw.errors import Error, unknown
from rpdmw.hooks import Registered, as_entry
from rpdmw.limits import checked_texts
from rpdmw.plugins import trials
from rpdmw.plugins.catalogue import catalogue

TIMED_TEXTS = 24
TIMED_ROUNDS = 3
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
STRAY_SPACE = re.compile(r"  |^ | $")


@dataclass(frozen=True)
class Finding:
    hook: str
    name: str
    plugin: str
    check: str
    passed: bool
    detail: str

    def __str__(self) -> str:
        subject = f"{self.hook.removesuffix('s')} {self.name}" if self.hook else "package"
        outcome = "ok  " if self.passed else "FAIL"
        return f"{outcome}  {self.plugin}, {subject}, {self.check}: {self.detail}"


def check_plugin(
    plugin: Any,
    texts: Iterable[str] = (),
    *,
    hook: str = "perturbations",
    budget_ms: float | None = None,
) -> list[Finding]:
    """The findings for a package, a registered name, or a table or function for `hook`.

    `texts` are tried besides the built-in samples. Raises `Error` if any check fails.
    """
    findings = list(run_checks(plugin, texts, hook, budget_ms))
    if failed := [str(finding) for finding in findings if not finding.passed]:
        raise Error("\n".join(["The plugin failed its checks:", *failed]))
    return findings


def run_checks(
    plugin: Any, texts: Iterable[str], hook: str, budget_ms: float | None
) -> Iterator[Finding]:
    own_texts = checked_texts(texts)
    if budget_ms is not None and not budget_ms > 0:
        raise Error(f"The budget must be above 0 ms, not {budget_ms}.")
    if not isinstance(plugin, str):
        if hook not in trials.TRIALS:
            raise unknown("hook to check", hook, trials.TRIALS)
        yield from _Checks(hook, as_entry(plugin), own_texts, budget_ms, False).findings()
        return
    known = catalogue()
    package = known.plugin_named(plugin)
    chosen = [(h, e) for h, e in known.entries if e.plugin == package or e.name == plugin]
    if not package and not chosen:
        names = {*known.problems, *(entry.name for _, entry in known.entries)}
        raise Error(f"{unknown('plugin', plugin, names)} A new one must be installed first.")
    owners = sorted({entry.plugin for _, entry in chosen} | ({package} if package else set()))
    problems = [(owner, why) for owner in owners for why in known.problems.get(owner, ())]
    if package and not chosen and not problems:
        problems.append((package, "It registers nothing."))
    yield from (Finding("", "", owner, "loading", False, why) for owner, why in problems)
    for own_hook, entry in () if problems else chosen:
        yield from _Checks(own_hook, entry, own_texts, budget_ms, True).findings()


@dataclass
class _Checks:
    """Each check returns what it saw, or raises `Error`."""

    hook: str
    entry: Registered
    own_texts: list[str]
    budget_ms: float | None
    installed: bool

    def findings(self) -> Iterator[Finding]:
        if self.hook not in trials.TRIALS:
            yield self._finding("shape", self.shape)
            return
        self.trial = trials.TRIALS[self.hook]
        self.texts = [*self.own_texts, *trials.PLAIN_TEXTS, *trials.table_texts(self.entry)]
        yield (first := self._finding("runs", self.runs))
        if first.passed:
            yield self._finding("determinism", self.determinism)
            if self.trial.edits_words:
                yield self._finding("untouched text", self.untouched_text)
            yield self._finding("odd Unicode", self.odd_unicode)
            yield self._finding("speed", self.speed)

    def _finding(self, title: str, check: Callable[[], str]) -> Finding:
        try:
            passed, detail = True, check()
        except Error as error:
            passed, detail = False, str(error)
        return Finding(self.hook, self.entry.name, self.entry.plugin, title, passed, detail)

    def shape(self) -> str:
        from rpdmw.training import Kind

        if self.hook == "kinds" and not isinstance(self.entry.value, Kind):
            raise Error("It must be an rpdmw.training.Kind.")
        if self.hook != "kinds" and not callable(self.entry.value):
            raise Error("It must be a function.")
        return "of the right type; not run, as it needs your model or data"

    def runs(self) -> str:
        self.run = self.trial.start(self.entry)
        self.results = self.run(self.texts)
        if not self.trial.edits_words:
            return f"answered for {len(self.texts)} texts"
        changed = sum({t} != set(made) for t, made in zip(self.texts, self.results, strict=True))
        advice = "" if changed else "; give it texts that it applies to"
        return f"changed {changed} of {len(self.texts)} texts{advice}"

    def determinism(self) -> str:
        others: dict[str, Callable[[], list[list[str]]]] = {
            "a second time": lambda: self.run(self.texts),
            "in reverse order": lambda: self.run(self.texts[::-1])[::-1],
            "alone": lambda: [self.run([text])[0] for text in self.texts],
        }
        if self.installed:
            others["in a new process"] = self._in_new_process
        for how, run in others.items():
            for text, first, second in zip(self.texts, self.results, run(), strict=True):
                if first != second:
                    raise Error(
                        f"{text!r:.80} gave another result {how}. Draw only from the random "
                        "source that rpdmw hands over, keep no state, and rely on no set's order."
                    )
        return f"the same {', '.join(others)}"

    def _in_new_process(self) -> list[list[str]]:
        hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
        done = subprocess.run(
            [sys.executable, "-P", "-m", trials.__name__],
            input=json.dumps([self.hook, self.entry.name, self.texts]).encode(),
            env=os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
        )
        if done.returncode:
            raise Error(
                f"It failed in a new process: {done.stderr[-300:].decode(errors='replace')}"
            )
        return list(json.loads(done.stdout.splitlines()[-1]))  # the plugin may print, too

    def untouched_text(self) -> str:
        texts = [*self.texts, *trials.MARKED_TEXTS]
        for text, made in zip(texts, self.run(texts), strict=True):
            for result in made:
                moved = any(result.count(mark) != text.count(mark) for mark in trials.LANDMARKS)
                if moved or len(STRAY_SPACE.findall(result)) > len(STRAY_SPACE.findall(text)):
                    raise Error(
                        f"{text!r:.80} became {result!r:.120}. A replacement stands for one word, "
                        "without the text or the spaces around it."
                    )
        return "spacing, addresses, numbers, emoji and tags stay"

    def odd_unicode(self) -> str:
        for text in trials.ODD_TEXTS:
            try:
                [made] = self.run([text])
            except Error as error:
                raise Error(f"On {text!a:.80}: {error}") from error
            if not LONE_SURROGATE.search(text) and any(map(LONE_SURROGATE.search, made)):
                raise Error(f"{text!a:.80} became a string that UTF-8 cannot hold.")
        return f"handled {len(trials.ODD_TEXTS)} texts"

    def speed(self) -> str:
        budget = self.budget_ms or getattr(self.entry.value, "budget_ms", self.trial.budget_ms)
        times = []
        for round_ in range(TIMED_ROUNDS):
            # New texts each round, so that no cache of answers is timed.
            texts = [
                trials.PLAIN_TEXTS[n % len(trials.PLAIN_TEXTS)].replace(" the ", f" {n}{round_} ")
                for n in range(TIMED_TEXTS)
            ]
            start = time.perf_counter()
            made = self.run(texts)
            times.append(1000 * (time.perf_counter() - start) / sum(map(len, made)))
        figure = f"{1000 * min(times):,.1f} µs a {self.trial.unit}"
        if min(times) > budget:
            raise Error(
                f"{figure} is over the budget of {budget:g} ms. If that is meant, set the "
                "function's attribute budget_ms."
            )
        return figure
