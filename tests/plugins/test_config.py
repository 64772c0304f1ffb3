import inspect
import json
import pickle
import re
import subprocess
import sys

import pytest
import urllib3

import rpdmw
from rpdmw.cli import COMMANDS, main
from rpdmw.defense import Rpd
from rpdmw.defense.config import KEYS

TEXT = "The plot is thin and the jokes fall flat, but the cast is not bad. I liked it."
CONFIG = """
seed = "a secret"
perturbations = ["drop", "synonym"]
weights = { drop = 3 }
protect = ["not"]
protect_patterns = ['c\\w+t']
synonyms = "words/synonyms.csv"
dictionary = ["zorblax"]

[method]
name = "rpd"
k = 3
replicates = 4
early_stop = false
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words" / "synonyms.csv").write_text("thin,slight\n")
    (tmp_path / "defense.toml").write_text(CONFIG)
    return str(tmp_path / "defense.toml")


def printed(capsys, *arguments):
    assert main(list(arguments)) == 0
    return capsys.readouterr().out.splitlines()


def test_the_keys_are_the_arguments_of_a_defense():
    assert KEYS.keys() - {"protect_patterns"} == inspect.signature(rpdmw.Settings).parameters.keys()


def test_a_plus_adds_to_the_files_steps(tmp_path, capsys):
    (path := tmp_path / "defense.toml").write_text('repairs = ["characters"]')
    options = "--config", str(path), "--repairs", "+spelling"
    assert printed(capsys, "repair", *options, "ｂａｄ, terrxble, g00d") == ["bad, terrible, g00d"]


def test_python_the_command_line_and_the_server_read_the_same_defense(config, capsys):
    [expected] = rpdmw.Defense(
        method=Rpd(3, 4, early_stop=False),
        seed="a secret",
        perturbations=["drop", "synonym"],
        weights=[3, 1],
        protect=["not", re.compile(r"c\w+t")],
        synonyms={"thin": "slight"},
    ).predict([TEXT])
    assert pickle.loads(pickle.dumps(rpdmw.load_defense(config))).predict([TEXT]) == [expected]
    [line] = printed(capsys, "predict", "--config", config, "--method", "rpd", "--json", TEXT)
    assert json.loads(line)["scores"] == expected.scores

    command = [sys.executable, "-m", "rpdmw.cli", "serve", "--config", config, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            url = next(filter(None, found))[0]
            answer = urllib3.request("POST", f"{url}/predict", json={"texts": [TEXT]}, timeout=60)
        finally:
            server.terminate()
    assert answer.json()["predictions"][0]["score"] == pytest.approx(expected.score)


def test_options_override_the_file(config, tmp_path, capsys):
    assert rpdmw.load_defense(config, method="none").method == "none"
    path = tmp_path / "other.toml"
    path.write_text('model = "./missing"\nmethod = "rpd"')
    assert main(["predict", "--config", str(path), TEXT]) == 1
    assert str(tmp_path / "missing") in capsys.readouterr().err
    overrides = ["--model", "sentiment", "--method", "none", "--json"]
    [line] = printed(capsys, "predict", "--config", str(path), *overrides, TEXT)
    assert sum(json.loads(line)["votes"].values()) == 1


def test_perturb_and_repair_read_it(config, capsys):
    variants = printed(capsys, "perturb", "--config", config, "--replicates", "50", "thin not cast")
    assert set(variants) == {"not cast", "slight not cast"}
    assert printed(capsys, "repair", "--config", config, "a zorblaxx") == ["a zorblax"]


def test_evaluate_and_certify_read_it(config, tmp_path, capsys):
    rows = tmp_path / "rows.csv"
    rows.write_text("text,label\nA fine film,positive\n")
    [line] = printed(capsys, "evaluate", "--config", config, "--input", str(rows), "--json")
    assert json.loads(line)["method"] == "rpd"
    assert main(["certify", "--config", config, "fine"]) == 1
    assert "no certificate" in capsys.readouterr().err


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"federate", "plugins"}))
def test_every_command_with_a_model_takes_it(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert "--config FILE" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'methd = "rpd"', "Did you mean 'method'"),
        (b'method = "sheild"', "Did you mean 'shield'"),
        (b'perturbations = ["dorp"]', "Did you mean 'drop'"),
        (b'repairs = ["speling"]', "Did you mean 'spelling'"),
        (b'[method]\nname = "rpd"\nreplicate = 3', "Did you mean 'replicates'"),
        (b'[method]\nname = "rpd"\nseed = 3', "Move seed above"),
        (b'[method]\nname = "rpd"\nearly_stop = "no"', "true or false"),
        (b'[method]\nname = "rpd"\nk = -1', "k must be"),
        (b'[method]\nname = "none"\nk = 1', "has no settings"),
        (b"seed = true", "seed must be a whole number or a string"),
        (b"perturbations = [1]", "1 is no name"),
        (b'protect_patterns = ["("]', "no regular expression"),
        (b"method = rpd", "not valid TOML.*line 1"),
        (b"\xff\xfe", "not UTF-8"),
        (b"", "no settings"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "defense.toml").write_bytes(content)
    with pytest.raises(rpdmw.Error, match=rf"defense\.toml.*{cause}"):
        rpdmw.load_defense(tmp_path / "defense.toml")
