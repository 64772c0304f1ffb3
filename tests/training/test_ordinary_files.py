"""Every command that reads rows answers the same for a clean file and for a spreadsheet's."""

import csv
import itertools
import json
import re

import pytest

from rpdmw.cli import main
from rpdmw.cli.train import _Sources, _variants
from rpdmw.training.corpus import digest

TRAINING = "--output=out --epochs=1 --embedding=4 --filters=2"
COMMANDS = [
    "predict --model=MODEL --seed=0",
    "perturb --seed=0",
    "repair",
    "evaluate --model=MODEL --seed=0 --json",
    "attack --model=MODEL --seed=0 --method=none --queries=8 --json",
    "certify --model=MODEL --seed=0 --samples=20",
    "generate --model=MODEL --kind=negation --candidates=1 --output=out.txt",
    "bench --model=MODEL --method=none --batch-size=1 --count=2 --rounds=2 --json",
    "plugins check drop",
    f"train {TRAINING}",
    f"federate simulate --sites=3 {TRAINING}",
]


def save(path, header, rows, encoding="utf-8", **dialect):
    path.parent.mkdir()
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([*header, *rows])


@pytest.fixture
def rows(corpus):
    return [(text.replace(". ", ";\n", 1), label) for text, label in zip(*corpus, strict=True)][:30]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_spreadsheet_reads_like_a_clean_file(
    command, rows, baseline, tmp_path, monkeypatch, capsys
):
    save(tmp_path / "clean/in.csv", [("text", "label")], rows, lineterminator="\n")
    mixed_case = [*rows[:3], ("", ""), (), *((text, label.upper()) for text, label in rows[3:])]
    mixed_case.append(("", "music"))
    header = [("Export of 2 May",), (), ("Review", "LABEL")]
    save(tmp_path / "saved/in.csv", header, mixed_case, "utf-8-sig", delimiter=";")

    def outcome(folder):
        monkeypatch.chdir(folder)
        arguments = [word.replace("MODEL", str(baseline)) for word in command.split()]
        assert main([*arguments, "--input=in.csv"]) == 0
        printed, said = capsys.readouterr()
        assert ("1 row has an empty" in said) == (folder.name == "saved") or "bench" in command
        printed = printed.replace("(no text)\t\t\n", "").rstrip("\n")
        if command.startswith("bench"):
            return json.loads(printed)["cases"][0]["texts_digest"]
        files = [path.read_bytes() for path in (*folder.glob("out.txt"), *folder.glob("*/*.onnx"))]
        return re.sub(r"speed: .*", "", printed), files

    assert outcome(tmp_path / "saved") == outcome(tmp_path / "clean")


def test_two_spellings_of_a_label_train_one_class(rows, tmp_path, monkeypatch, capsys):
    spellings = itertools.cycle(["déçu", "de\u0301c\u0327u"])
    spelt = [(text, next(spellings) if label == "music" else label) for text, label in rows]
    save(tmp_path / "in/in.csv", [("text", "label")], spelt)
    monkeypatch.chdir(tmp_path)
    assert main(["train", *TRAINING.split(), "--plain", "--input=in/in.csv", "--json"]) == 0
    printed, said = capsys.readouterr()
    assert json.loads(printed)["labels"] == ["cooking", "déçu", "sailing"]
    assert f"'déçu' {[label for _, label in rows].count('music')}" in said.splitlines()[0]


def test_rows_that_review_rejected_are_not_trained_on(rows, tmp_path, monkeypatch, capsys):
    save(tmp_path / "in/in.csv", [("text", "label")], rows[:6])
    monkeypatch.chdir(tmp_path)
    command = "generate --input=in/in.csv --output=a.jsonl --kind=semantic --variants=30"
    assert main(command.split()) == 0
    kept = _variants(sorted(tmp_path.glob("a*.jsonl")), _Sources([], []))
    assert len(kept) == len((tmp_path / "a.jsonl").read_text().splitlines()) < 6 * 30
    assert "a.rejects.jsonl: left out" in capsys.readouterr().err


def test_a_stored_set_finds_a_source_whose_cell_has_an_apostrophe(tmp_path):
    stored = [("'@home is fine", digest("@home is great")), ("'@pub' is fine", digest("@pub' is"))]
    save(tmp_path / "in/set.csv", [("text", "source_digest")], stored)
    texts = ["@home is great", "'@pub' is"]
    variants = _variants([tmp_path / "in/set.csv"], _Sources([{}, {}], texts))
    assert [row["source_digest"] for row in variants] == list(map(digest, texts))
    assert [row["text"] for row in variants] == ["@home is fine", "'@pub' is fine"]
