import itertools
import math
import random
import time
import tomllib

import pytest

import rpdmw
from rpdmw.cli import main

COUNTER = itertools.count()


def each(function):
    return lambda sites: [function(site) for site in sites]


@pytest.mark.parametrize(
    ("plugin", "failing"),
    [
        (lambda sites: None, "runs"),
        (each(lambda site: str(random.random())[-6:].replace("2", "x")), "determinism"),
        (each(lambda site: "x" * (1 + next(COUNTER) % 97)), "determinism"),
        (lambda sites: [sites[0].word] * len(sites), "determinism"),
        (each(lambda site: site.word + " "), "untouched text"),
        (each(lambda site: site.before + site.word), "untouched text"),
        (each(lambda site: site.word.encode("ascii").decode()), "odd Unicode"),
        (each(lambda s: s.word.encode()[:1].decode(errors="surrogateescape")), "odd Unicode"),
    ],
)
def test_each_fault_fails_its_own_check(plugin, failing):
    with pytest.raises(rpdmw.Error, match=f"FAIL .*, {failing}: "):
        rpdmw.check_plugin(plugin, budget_ms=math.inf)


def test_a_plugin_over_its_budget_fails():
    def slow(sites):
        time.sleep(0.002)
        return [None] * len(sites)

    slow.budget_ms = 0.01
    with pytest.raises(rpdmw.Error, match=r"speed: .* over the budget of 0\.01 ms"):
        rpdmw.check_plugin(slow)


@pytest.mark.parametrize("hook", ["perturbations", "repairs"])
def test_a_table_is_tried_on_its_own_keys(hook):
    findings = rpdmw.check_plugin({"xylophone": "harp"}, hook=hook, budget_ms=math.inf)
    assert findings[0].detail == "changed 1 of 5 texts"


def test_own_texts_reach_the_plugin():
    plugin = each(lambda site: {}[site.word] if site.word == "zebra" else None)
    assert rpdmw.check_plugin(plugin, budget_ms=math.inf)
    with pytest.raises(rpdmw.Error, match="KeyError"):
        rpdmw.check_plugin(plugin, ["zebra"])


def test_a_new_package_passes_its_own_tests(installation, monkeypatch):
    monkeypatch.chdir(installation.folder)
    assert main(["plugins", "new", "My_words"]) == 0
    folder = installation.folder / "My_words"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [module] = project["entry-points"]["rpdmw"].values()
    (folder / module).rename(installation.folder / module)
    installation.declare(project["name"], module)
    done = installation.python("-m", "pytest", "-q", str(folder))
    assert "3 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [("mine", "exists"), ("../up", "starts with a letter"), ("", "letter"), ("drop", "is taken")],
)
def test_new_refuses_and_writes_nothing(tmp_path, monkeypatch, capsys, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert main(["plugins", "new", name]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]
