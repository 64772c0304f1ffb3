import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
import skops.io
from fastapi.testclient import TestClient
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import rpdmw
from rpdmw.cli import main
from rpdmw.serving.app import create_app
from rpdmw.serving.settings import Settings

TEXTS, LABELS = ["free prize now", "see you later"] * 3, ["spam", "ham"] * 3
MODULE = """
score = lambda texts: [[0.1, 0.9] if "prize" in text else [0.9, 0.1] for text in texts]
named = lambda texts: score(texts)
named.labels = ["ham", "spam"]
broken = lambda texts: [{}[text] for text in texts]
logits = lambda texts: [[3, -3] for text in texts]
greedy = lambda texts: bytearray(2**62)
several = lambda texts: [[0.9, 0.7 if "prize" in text else 0.2] for text in texts]
def stateful(texts):
    import time
    stateful.input = texts
    time.sleep(0.05)
    return score(stateful.input)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own").mkdir()
    (tmp_path / "own/spam_scores.py").write_text(MODULE)
    yield
    sys.modules.pop("spam_scores", None)


def pipeline():
    return make_pipeline(TfidfVectorizer(), LogisticRegression())


def answers(defense):
    return [prediction.label for prediction in defense.predict(TEXTS[:2])]


@pytest.mark.parametrize(("name", "save"), [("m.joblib", joblib.dump), ("m.skops", skops.io.dump)])
def test_a_saved_pipeline_opens_beside_its_toml_with_its_threshold(name, save):
    save(FixedThresholdClassifier(pipeline(), threshold=0.4).fit(TEXTS, LABELS), f"own/{name}")
    Path("own/defense.toml").write_text(f'model = "sklearn:{name}"\nmethod = "none"')
    defense = rpdmw.load_defense("own/defense.toml")
    assert (answers(defense), defense.thresholds) == (LABELS[:2], {"spam": 0.4})


@pytest.mark.parametrize("name", ["spam_scores:named", "spam_scores.py:named"])
def test_an_object_is_imported_from_beside_its_toml(name):
    Path("own/defense.toml").write_text(f'model = "python:{name}"\nmethod = "none"')
    assert answers(rpdmw.load_defense("own/defense.toml")) == LABELS[:2]


def test_a_worker_in_another_folder_gets_an_object_that_cannot_be_pickled():
    os.chdir("own")
    defense = rpdmw.Defense("python:spam_scores:score", "none", labels=["a", "b"], guard="b")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict('prize')[0].flagged)"
    worker = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(defense), capture_output=True, cwd=".."
    )
    assert worker.stdout.strip() == b"['b']"


def test_an_exception_in_the_model_is_one_line_with_its_place(capsys):
    model = "--model=python:own/spam_scores:broken"
    assert main(["predict", model, "--labels=a,b", "--method=none", "Hello"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "raised KeyError" in line
    assert line.endswith("spam_scores.py, line 5)")


def test_a_server_keeps_the_words_of_that_exception_to_itself(caplog):
    defense = rpdmw.Defense("python:own/spam_scores:broken", "none", labels=["a", "b"])
    client = TestClient(create_app(defense, Settings(api_key="k")), headers={"X-API-Key": "k"})
    answer = client.post("/predict", json={"texts": ["confidential"]})
    assert (answer.status_code, "KeyError" in caplog.text) == (500, True)
    assert "confidential" not in answer.text + caplog.text


def test_our_own_errors_gain_no_path_and_a_lack_of_memory_keeps_its_type():
    with pytest.raises(rpdmw.Error, match=r"^The model returned"):
        rpdmw.load_model("python:own/spam_scores:logits", labels=["a", "b"]).probabilities(["a"])
    with pytest.raises(MemoryError):
        rpdmw.load_model("python:own/spam_scores:greedy", labels=["a", "b"]).probabilities(["a"])


class Planted:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_bare_path_never_runs_a_pickle():
    Path("m.pkl").write_bytes(pickle.dumps(Planted()))
    for model in ("m.pkl", "./m.pkl", Path("m.pkl")):
        with pytest.raises(rpdmw.Error, match=r"name it sklearn:\S*m\.pkl"):
            rpdmw.Defense(model)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("sklearn:gone.joblib", "no file at .*gone.joblib"),
        ("sklearn:own/spam_scores.py", "joblib cannot open"),
        ("python:spam_scores", "python:module:attribute"),
        ("python:no_such_module:model", "Cannot import no_such_module"),
        ("python:own/spam_scores:gone", "no attribute 'gone'"),
        ("python:own/spam_scores:score", "--labels"),
        ("python:own/json:score", "Another module is imported as json"),
    ],
)
def test_a_bad_name_is_explained(model, cause):
    Path("own/json.py").write_text(MODULE)
    with pytest.raises(rpdmw.Error, match=cause):
        rpdmw.load_model(model)


def test_a_file_is_opened_once_for_all_the_defences_made_from_one():
    joblib.dump(pipeline().fit(TEXTS, LABELS), "m.joblib")
    defense = rpdmw.Defense("sklearn:m.joblib")
    Path("m.joblib").unlink()
    assert answers(defense.replace(guard="spam")) == LABELS[:2]


def test_labels_from_an_array_can_be_written_as_toml():
    labels = pipeline().fit(TEXTS, LABELS).classes_
    defense = rpdmw.Defense("python:own/spam_scores:score", labels=labels)
    rpdmw.audit(defense, TEXTS[:2], methods="none").write_config("defense.toml")
    assert answers(rpdmw.load_defense("defense.toml")) == LABELS[:2]


def test_threads_take_turns_in_a_function_that_keeps_state():
    defense = rpdmw.Defense("python:own/spam_scores:stateful", "none", labels=["ham", "spam"])
    with ThreadPoolExecutor(2) as threads:
        found = threads.map(lambda text: defense.replace().predict(text)[0].label, TEXTS[:2])
    assert list(found) == LABELS[:2]


@pytest.mark.parametrize("command", ["predict", "evaluate", "attack", "audit"])
def test_what_a_model_prints_stays_out_of_the_results(command, capsys):
    noisy = "print('Loading')\nnoisy = lambda texts: print('1/1 [=====]') or score(texts)"
    Path("own/spam_scores.py").write_text(MODULE + noisy)
    Path("in.csv").write_text("text,label\nfree prize,spam\n")
    model = ["--model=python:own/spam_scores:noisy", "--labels=ham,spam"]
    assert main([command, *model, "--input=in.csv", "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out) and "Loading" in printed.err


def test_a_flag_is_shown_with_its_own_score_and_words_beside_a_higher_label(capsys):
    model = ["--model=python:own/spam_scores:several", "--labels=short,spam", "--multi-label"]
    assert main(["predict", *model, "--guard=spam", "--explain", "A prize", "Hello"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[2][:3] == ["defended", "spam", "0.700"]
    assert (lines[3][:2], lines[4][2:4]) == (["words", "prize"], ["spam", "0.700"])
    assert lines[8][:4] == ["defended", "(not", "flagged)", "0.200"]
