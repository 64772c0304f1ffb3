"""Installed plugins, sound and broken, all present at once."""

import json

import pytest

PLUGINS = {
    "no-import": "import a_missing_module",
    "exits": "raise SystemExit(3)",
    "no-hook": "x = 1",
    "misspelt": "def rpdmw_register_perturbation(register): register('lost', {'a': 'b'})",
    "bad-argument": "def rpdmw_register_perturbations(registry): pass",
    "bad-name": "def rpdmw_register_perturbations(register): register({'a': 'b'}, 'swapped')",
    "half-done": """
        def rpdmw_register_perturbations(register):
            register("half", {"a": "b"})
            raise KeyError("oops")
    """,
    "thief": "def rpdmw_register_methods(register): register('ird', lambda *_: [])",
    "faulty": """
        import sys
        def rpdmw_register_perturbations(register):
            register("raises", lambda sites: 1 / 0)
            register("quits", lambda sites: sys.exit())
            register("short", lambda sites: [])
            register("numbers", lambda sites: [1] * len(sites))
            register("negative", {"a": {"b": -1}})
            register("nothing", 7)
        def rpdmw_register_repairs(register):
            register("silent", lambda suspects: None)
        def rpdmw_register_methods(register):
            register("empty", lambda toolkit, texts: [])
        def rpdmw_register_attacks(register):
            register("flat", lambda targets: ["x"] * len(targets))
        def rpdmw_register_loaders(register):
            register("none", lambda request: None)
            register("narrow", lambda request: lambda texts: [[1.0]] * len(texts))
        def rpdmw_register_generators(register):
            register("mute", lambda jobs, setup: [])
    """,
    "set-order": """
        def pick(sites):
            return [site.choice(list(set("abcdefghijklmnop"))) for site in sites]
        def rpdmw_register_perturbations(register):
            register("pick", pick)
    """,
    "sound": """
        import dataclasses, functools, rpdmw

        def model(word, texts):
            return [[0.9, 0.1] if word in text else [0.2, 0.8] for text in texts]

        @dataclasses.dataclass(frozen=True)
        class Prefixed:
            prefix: str = ""
            def __call__(self, toolkit, texts):
                return toolkit.vote([[self.prefix + text] for text in texts])

        @rpdmw.hookimpl
        def rpdmw_register_perturbations(register):
            register("swap", {"good": {"fine", "nice", "decent", "sound"}})
        def rpdmw_register_repairs(register):
            register("jargon", rpdmw.WordTable({}, protect="teh", dictionary=["zorblax"]))
        def rpdmw_register_methods(register):
            register("prefixed", Prefixed())
        def rpdmw_register_attacks(register):
            register("erase", lambda targets: [["x"] for _ in targets])
        def rpdmw_register_loaders(register):
            register("has", lambda request: rpdmw.load_model(
                functools.partial(model, request.name), labels=["yes", "no"]))
        def rpdmw_register_kinds(register):
            from rpdmw.training import Kind
            register("echo", Kind(lambda text, brief: text + " Indeed so."))
    """,
}
PERTURB = "rpdmw.Perturber([{!r}]).perturb(['a good film'])".format
FAILURES = {
    PERTURB("gone"): ["no-import", "a_missing_module", "exits", "no-hook", "bad-argument"],
    PERTURB("lost"): ["misspelt", "Did you mean 'rpdmw_register_perturbations'"],
    PERTURB("swapped"): ["bad-name", "A name has letters"],
    PERTURB("half"): ["half-done", "oops"],
    PERTURB("raises"): ["'raises' (from faulty)", "ZeroDivisionError"],
    PERTURB("quits"): ["'quits' (from faulty)", "SystemExit"],
    PERTURB("short"): ["'short' (from faulty)", "list of 0"],
    PERTURB("numbers"): ["'numbers' (from faulty)", "int"],
    PERTURB("negative"): ["'negative' (from faulty)", "weight"],
    PERTURB("nothing"): ["'nothing' (from faulty)", "not a table"],
    "rpdmw.repair(['xqzt'], steps='silent')": ["'silent' (from faulty)"],
    "rpdmw.Defense('has:a', 'ird')": ["taken twice", "thief"],
    "rpdmw.Defense('has:a', 'empty').predict(['a'])": ["'empty' (from faulty)"],
    "rpdmw.attack(rpdmw.Defense('has:a'), ['a film'], ['yes'], 'flat')": ["'flat' (from faulty)"],
    "rpdmw.Defense('none:x')": ["'none' (from faulty)", "NoneType"],
    "rpdmw.Defense('narrow:x', labels=['a', 'b']).predict(['a'])": ["'narrow' (from faulty)"],
    "rpdmw.generate(['a', 'b'], [0, 1], generator='mute')": ["'mute' (from faulty)"],
}
USES = {
    "rpdmw.Perturber('drop').perturb(['a a'], 1, 1)": [["a"]],
    "rpdmw.Perturber('swap', seed=0).perturb(['Good'], 1, 99)[0].count('Nice') > 9": True,
    "pickle.loads(pickle.dumps(rpdmw.Defense('has:ok', 'none'))).predict(['ok'])[0].label": "yes",
    "rpdmw.Defense('has:ok', 'prefixed').predict(['no'])[0].label": "no",
    "rpdmw.load_defense('d.toml').predict(['no'])[0].label": "yes",
    "rpdmw.Defense('has:a', 'repair', repairs=['spelling', 'jargon'])"
    ".explain('it is teh zorblaxx').repaired": "it is teh zorblax",
    "rpdmw.attack(rpdmw.Defense('has:film', 'none'), ['my film'], ['yes'], 'erase')"
    ".examples[0].text": "my x",
    "rpdmw.generate(['a fine day', 'b'], [0, 1], 'echo').rows[0]['text']": "a fine day Indeed so.",
}
EVALUATE = """
import json, pickle, sys, rpdmw
results = {}
for code in sys.argv[1:]:
    try:
        results[code] = eval(code)
    except rpdmw.Error as error:
        results[code] = f"Error: {error}"
print(json.dumps(results, default=repr))
"""


@pytest.fixture(scope="module")
def installed(module_installation):
    for name, source in PLUGINS.items():
        module_installation.add(name, source)
    config = 'model = "has:ok"\n[method]\nname = "prefixed"\nprefix = "ok "'
    (module_installation.folder / "d.toml").write_text(config)
    return module_installation


@pytest.fixture(scope="module")
def results(installed):
    done = installed.python("-c", EVALUATE, *FAILURES, *USES)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("code", FAILURES)
def test_a_broken_plugin_in_use_is_an_error_that_names_it(results, code):
    assert results[code].startswith("Error: ")
    assert [part for part in FAILURES[code] if part not in results[code]] == []


@pytest.mark.parametrize("code", USES)
def test_every_hook_works_beside_unused_broken_plugins(results, code):
    assert results[code] == USES[code]


def test_the_listing_gives_each_source_and_problem(installed):
    rows = map(json.loads, installed.rpdmw("plugins", "--json").stdout.splitlines())
    listed = {row["plugin"]: row for row in rows}
    assert "drop" in listed["built-in"]["registers"]["perturbations"]
    assert listed["sound"]["registers"]["loaders"] == ["has"]
    assert listed["sound"]["version"] == "1.2"
    assert listed["sound"]["path"] == str(installed.folder / "sound.py")
    broken = {name for name in PLUGINS if listed[name]["problems"]}
    assert broken == PLUGINS.keys() - {"sound", "faulty", "set-order"}


@pytest.mark.parametrize(
    ("name", "status", "output"),
    [
        ("swap", 0, "in a new process"),
        ("set-order", 1, "another result in a new process"),
        ("no-import", 1, "a_missing_module"),
        ("thief", 1, "taken twice"),
        ("soundd", 1, "Did you mean 'sound'"),
    ],
)
def test_check_from_the_command_line(installed, name, status, output):
    done = installed.rpdmw("plugins", "check", name, "--budget-ms", "inf")
    assert done.returncode == status
    assert output in done.stdout + done.stderr
