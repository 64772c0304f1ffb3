import csv
import datetime
import importlib
import json
import signal
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

import rpdmw
from rpdmw.cli import COMMANDS, main
from rpdmw.limits import MAX_TEXT_CHARACTERS

TEXTS = ["A great film with a fine cast. It was wonderful.", "Dull, and awful; far too long."]
RPDMW = [sys.executable, "-m", "rpdmw.cli"]


@pytest.fixture
def run(capsys, remote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(
        f'id;Review;label\n007;"{TEXTS[0]}";1\n=1+1;"{TEXTS[1]}";NEGATIVE\n'
    )

    def call(command, *arguments, fails=False):
        model = ["--model", remote.url] * (command in ("predict", "evaluate"))
        status = main([command, *model, *arguments])
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err if fails else printed.out

    return call


def objects(lines):
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_listed_command_exists(command):
    assert callable(importlib.import_module(f"rpdmw.cli.{command}").run)


def test_predict_answers_as_python_does(run, make_defense):
    printed = objects(run("predict", "--input=in.csv", "--json", "--method=rpd", "--seed=7"))
    expected = make_defense().predict(TEXTS)
    assert [(p["label"], p["score"]) for p in printed] == [(p.label, p.score) for p in expected]
    assert (printed[0]["id"], printed[0]["input_label"]) == ("007", "1")


def test_predict_keeps_columns_and_disarms_formulas(run, tmp_path):
    run("predict", "--input=in.csv", "--output=out.csv", "--method=none")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, first, second = csv.reader(file)
    assert header == ["id", "Review", "label", "predicted_label", "predicted_score"]
    assert (first[:4], second[0]) == (["007", TEXTS[0], "1", "positive"], "'=1+1")


def test_parquet_keeps_its_types(run):
    columns = {"text": TEXTS, "n": pyarrow.array([None, 3], "int8")}
    table = pyarrow.table(columns | {"day": [datetime.date(2024, 1, 2)] * 2})
    pyarrow.parquet.write_table(table, "in.parquet")
    run("predict", "--input=in.parquet", "--output=out.parquet", "--signals")
    written = pyarrow.parquet.read_table("out.parquet")
    assert written.select(table.column_names) == table
    assert written["predicted_label"].to_pylist() == ["positive", "negative"]
    assert written["predicted_repairs"].to_pylist() == [0, 0]


def test_nothing_of_the_input_is_replaced_without_force(run, tmp_path):
    (tmp_path / "link.csv").symlink_to("in.csv")
    assert "--force" in run("predict", "--input=in.csv", "--output=link.csv", fails=True)
    run("predict", "--input=in.csv", "--output=in.csv", "--force")
    assert "'predicted_" in run("predict", "--input=in.csv", "--output=out.csv", fails=True)
    run("predict", "--input=in.csv", "--output=out.jsonl", "--force")
    assert objects((tmp_path / "out.jsonl").read_text())[1]["id"] == "'=1+1"


def test_a_refused_text_is_named_by_its_line_and_the_old_output_stays(run, tmp_path):
    (tmp_path / "in.txt").write_text("fine\n\n" + "a" * (MAX_TEXT_CHARACTERS + 1))
    (tmp_path / "out.jsonl").write_text("old")
    assert "in.txt, line 3" in run("predict", "--input=in.txt", "--output=out.jsonl", fails=True)
    assert (tmp_path / "out.jsonl").read_text() == "old"


def test_a_files_name_among_the_texts_is_pointed_out(run, capsys):
    assert main(["repair", "in.csv", "Fine.", "x" * 5000 + ".\0"]) == 0
    note = "rpdmw: the arguments: in.csv was taken for a text; --input reads a file.\n"
    assert capsys.readouterr().err == note


def test_a_text_cannot_drive_the_terminal(run):
    assert run("predict", "great\x1b[2J\nnext", "--method=none").endswith("great\\x1b[2J\\nnext\n")


def test_explain_shows_both_answers_the_repairs_and_the_votes(run):
    lines = run("predict", "A grеat film", "--explain", "--method=repair").splitlines()
    words = [line.split() for line in lines]
    assert (words[1][:2], words[2][:2]) == (["bare", "negative"], ["defended", "positive"])
    assert lines[3].endswith("'gr\\u0435at' -> 'great'")
    assert words[4][:2] == ["words", "great"]
    assert lines[5].endswith("as repaired")
    assert len(run("predict", "A grеat film, so dull. " * 500, "--explain", "--method=rpd")) < 2500
    (printed,) = objects(run("predict", "A grеat film", "--explain", "--method=repair", "--json"))
    assert (printed["bare"]["label"], printed["repaired"]) == ("negative", "A great film")


@pytest.mark.parametrize("extra", [[], ["--explain"]])
def test_an_abstention_has_no_label_in_json(run, extra):
    (printed,) = objects(run("predict", "a film", "--min-score=0.99", "--json", *extra))
    assert (printed["label"], printed["abstained"]) == (None, True)


def test_repair_keeps_blank_lines_and_columns(run, tmp_path):
    (tmp_path / "in.txt").write_text("A grеat film\n\nNext\n", encoding="utf-8")
    assert run("repair", "--input=in.txt") == "A great film\n\nNext\n"
    assert run("repair", "--bold", "so baaaad") == "so bad\n"
    run("repair", "--input=in.csv", "--output=out.jsonl")
    first = objects((tmp_path / "out.jsonl").read_text())[0]
    assert first == {"id": "007", "Review": TEXTS[0], "label": "1", "repaired_text": TEXTS[0]}


def test_perturb_writes_a_row_a_variant(run, tmp_path):
    run("perturb", "--input=in.csv", "--output=out.jsonl", "--seed=3", "-k2", "--replicates=3")
    rows = objects((tmp_path / "out.jsonl").read_text())
    perturber = rpdmw.Perturber(["spell", "synonym", "drop"], seed=3)
    first, second = perturber.perturb(TEXTS, k=2, replicates=3)
    assert [row["perturbed_text"] for row in rows] == first + second
    assert [row["id"] for row in rows] == ["007"] * 3 + ["=1+1"] * 3


def test_evaluate(run, tmp_path):
    (summary,) = objects(run("evaluate", "--input=in.csv", "--json", "--label-map=1=negative"))
    assert (summary["rows"], summary["accuracy"], summary["micro_f1"]) == (2, 0.5, 0.5)
    assert summary["macro_f1"] == pytest.approx(1 / 3)
    assert "accuracy 100.0%" in run("evaluate", "--input=in.csv", "--report=report.html")
    assert "<html" in (tmp_path / "report.html").read_text()
    (tmp_path / "odd.csv").write_text("text,label\na,0\nb,neutral\n")
    assert "row 2 (line 3): the label 'neutral'" in run("evaluate", "--input=odd.csv", fails=True)


def test_a_pipe_is_answered_line_by_line(remote):
    command = [*RPDMW, "predict", "--model", remote.url, "--method=none", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text, label in ((b"great\n", "positive"), (b"awful\n", "negative")):
            process.stdin.write(text)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["label"] == label


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_killed_run_leaves_the_old_output(remote, tmp_path, how):
    (tmp_path / "in.txt").write_text("fine\n" * 300 + "hold\n")
    (tmp_path / "out.jsonl").write_text("old")
    arguments = ["--model", remote.url, "--method=none", "--input=in.txt", "--output=out.jsonl"]
    with subprocess.Popen([*RPDMW, "predict", *arguments], cwd=tmp_path) as process:
        assert remote.holding.wait(30)
        process.send_signal(how)
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert len(list(tmp_path.glob(".*.partial"))) == (how == signal.SIGKILL)


def test_a_row_without_a_text_stays_in_place_with_no_label(run, tmp_path):
    rows = [{"id": 1, "text": None}, {"id": 2, "text": TEXTS[0]}, {"id": 3, "text": " "}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    printed = objects(run("predict", "--input=in.jsonl", "--json", "--output=out.parquet"))
    assert [(p["id"], p["label"]) for p in printed] == [(1, None), (2, "positive"), (3, None)]
    assert printed[0].keys() == printed[1].keys()
    written = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert written["predicted_label"] == [None, "positive", None]
    assert run("predict", "", TEXTS[0]).startswith("(no text)\t\t\npositive")
    assert run("repair", "--input=in.jsonl") == f"\n{TEXTS[0]}\n \n"


def test_a_plot_replaces_no_picture_of_the_users(run, tmp_path):
    (tmp_path / "logo.svg").write_text("mine")
    assert "--force" in run("bench", "--output=logo.json", fails=True)


def test_exact_cells_hold_the_text_as_it_came(run, tmp_path):
    run("predict", "@home is great", "--output=out.csv", "--exact-cells")
    assert '\n"@home is great",' in (tmp_path / "out.csv").read_text()


def test_a_report_replaces_only_an_earlier_report(run, tmp_path):
    for name in ("data.jsonl", "mine.html"):
        (tmp_path / name).write_text("<!doctype html>mine")
        assert "--force" in run("evaluate", "--input=in.csv", f"--report={name}", fails=True)
        assert (tmp_path / name).read_text() == "<!doctype html>mine"
    run("evaluate", "--input=in.csv", "--report=mine.html", "--force")
    run("evaluate", "--input=in.csv", "--report=mine.html")


@pytest.mark.parametrize(
    ("ending", "status"), [(">&-", 1), (">/dev/full", 1), ("--output=a.txt >&- <&-", 0)]
)
def test_output_that_cannot_be_printed_gives_one_line(tmp_path, ending, status):
    command = f"{' '.join(RPDMW)} perturb good {ending}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (status, status)
