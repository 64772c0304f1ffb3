"""Every command that reads rows answers the same for a clean file and for a spreadsheet's."""

import csv
import json
import re

import pytest

from rpdmw.cli import main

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


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_spreadsheet_reads_like_a_clean_file(
    command, corpus, baseline, tmp_path, monkeypatch, capsys
):
    rows = [(text.replace(". ", ";\n", 1), label) for text, label in zip(*corpus, strict=True)][:30]
    save(tmp_path / "clean/in.csv", [("text", "label")], rows, lineterminator="\n")
    mixed_case = [*rows[:3], ("", ""), (), *((text, label.upper()) for text, label in rows[3:])]
    header = [("Export of 2 May",), (), ("Review", "LABEL")]
    save(tmp_path / "saved/in.csv", header, mixed_case, "utf-8-sig", delimiter=";")

    def outcome(folder):
        monkeypatch.chdir(folder)
        arguments = [word.replace("MODEL", str(baseline)) for word in command.split()]
        assert main([*arguments, "--input=in.csv"]) == 0
        printed = capsys.readouterr().out
        if command.startswith("bench"):
            return json.loads(printed)["cases"][0]["texts_digest"]
        files = [path.read_bytes() for path in (*folder.glob("out.txt"), *folder.glob("*/*.onnx"))]
        return re.sub(r"speed: .*", "", printed), files

    assert outcome(tmp_path / "saved") == outcome(tmp_path / "clean")
