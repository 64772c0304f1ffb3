import csv
import datetime
import json
import subprocess
import sys

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpdmw import Error
from rpdmw.tables import open_table, write_rows

TEXT = st.text(st.sampled_from("'\"=+-@ ,;\t\r\n1a") | st.characters(codec="utf-8"), max_size=12)


def read(path):
    with open_table(path) as table:
        return [row for _, row in table.placed]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.json", "a.parquet"])
@given(texts=st.lists(TEXT, max_size=4))
def test_rows_come_back_as_they_went(tmp_path_factory, name, texts):
    path = tmp_path_factory.getbasetemp() / name
    rows = [{"id": str(index), "text": text} for index, text in enumerate(texts)]
    write_rows(path, [rows[:1], rows[1:]], columns=["id", "text"], exact=True)
    assert read(path) == rows


def test_a_formula_stays_text_and_a_number_stays_a_number(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-1", -0.5, "a=b", "'=1"]
    write_rows(tmp_path / "a.csv", [[{"=name": cell} for cell in cells]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [cell for (cell,) in csv.reader(file)]
    assert written == [
        "'=name",
        "'=1+1",
        "'+A1",
        "'-2+3",
        "'@SUM(A1)",
        "'\t=1",
        "-1",
        "-0.5",
        "a=b",
        "'=1",
    ]


def test_late_columns_and_wider_types_are_kept(tmp_path):
    batches = [
        [{"text": "a", "n": 1, "note": None}],
        [{"text": "b", "n": 1.5, "note": "x", "z": 2}],
    ]
    write_rows(tmp_path / "a.parquet", batches)
    write_rows(tmp_path / "a.csv", batches)
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist()[1] == batches[1][0]
    assert read(tmp_path / "a.csv")[1] == {"text": "b", "n": "1.5", "note": "x", "z": "2"}


def test_json_is_valid_for_every_value(tmp_path):
    row = {"text": "\ud800", "day": datetime.date(2024, 1, 2), "n": [float("nan")], "raw": b"\xff"}
    write_rows(tmp_path / "a.jsonl", [[row]])
    written = json.loads((tmp_path / "a.jsonl").read_text())
    assert written == {"text": "\ud800", "day": "2024-01-02", "n": [None], "raw": "/w=="}


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.parquet"
    path.write_text("old")
    with pytest.raises(Error, match="column 'id'"):
        write_rows(path, [[{"id": 1}], [{"id": "one"}]])
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "a.txt"
    path.touch(mode=0o600)
    write_rows(path, [[{"text": "one\ntwo"}]])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("one two\n", 0o600)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    path = tmp_path / name
    path.write_text("old")
    script = (
        "import resource, sys; from rpdmw.tables import write_rows;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096));"
        "write_rows(sys.argv[1], [[{'text': 'a' * 100_000}]])"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, path], capture_output=True, text=True
    )
    assert "rpdmw.errors.Error: Could not write" in done.stderr
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("values", [(2.5, True), ([2.5], [True]), ({"a": 2.5}, {"a": False})])
@pytest.mark.parametrize("apart", [False, True])
def test_parquet_turns_no_truth_value_into_a_number(tmp_path, values, apart):
    rows = [{"n": value} for value in values]
    with pytest.raises(Error, match="column 'n'"):
        write_rows(tmp_path / "a.parquet", [rows[:1], rows[1:]] if apart else [rows])
