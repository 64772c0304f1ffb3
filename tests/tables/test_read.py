import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from rpdmw import Error
from rpdmw.tables import open_table, read_examples

TEXTS = ["Good, really; café", 'A "bad"\none']
LABELS = ["positive", "negative"]
ROWS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
BODY = '"Good, really; café"{0}positive\n"A ""bad""\none"{0}negative\n'
CSV = BODY.format(",")
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\n" + CSV),
        ("A.CSV", "\ufeffText,LABEL\r\n" + CSV.replace("ive\n", "ive\r\n")),
        ("a.csv", "review;sentiment\n" + BODY.format(";")),
        ("a.csv", "sep=;\nSentence ;label\n" + BODY.format(";")),
        ("a.csv", "Reviews of May,\n,\ntext,label\n,\n\n" + CSV + ",\n"),
        ("a.csv", "text, label\n" + BODY.format(", ")),
        ("a.csv", "text,label\n" + CSV.replace("ive\n", "ive,\n")),
        ("a.tsv", "text\tlabel\n" + BODY.format("\t")),
        ("a.csv.gz", gzip.compress(("text,label\n" + CSV).encode())),
        ("a.jsonl", "\ufeff" + JSONL.replace("}\n", "}\r\n \n")),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", JSONL),
    ],
)
def test_ordinary_files_read_alike(save, name, content):
    assert read_examples(save(name, content)) == (TEXTS, LABELS)


def test_parquet(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    assert read_examples(tmp_path / "a.parquet") == (TEXTS, LABELS)


def test_labels_merge_across_case_and_number_forms(save):
    path = save("a.csv", "text,label\na,Yes\nb, YES \nc,1.0\nd,1\ne,1.5\n")
    assert read_examples(path)[1] == ["Yes", "Yes", "1", "1", "1.5"]


def test_only_line_ends_end_a_text_line(save):
    with open_table(save("a.txt", "one\u2028two\x0c \r\n\n three")) as table:
        assert [row["text"] for _, row in table.placed] == ["one\u2028two\x0c ", " three"]


def test_json_on_standard_input_is_not_taken_for_plain_text(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(JSONL.encode())))
    with pytest.raises(Error, match="--format jsonl"), open_table("-") as table:
        list(table.placed)


def test_a_megabyte_fits_in_a_cell(save):
    assert read_examples(save("a.csv", f"text,label\n{'a' * 10**6},x\n"))[0] == ["a" * 10**6]


@pytest.mark.parametrize(
    ("name", "content", "message", "settled_by"),
    [
        ("a.csv", "review,comment,label\nx,y,z\n", "--text-column", {"text_column": "Review"}),
        ("a.csv", "words;label\nx;z\n", "--text-column", {"text_column": "words"}),
        ("a.csv", "text,stars\nx,z\n", "--label-column", {"label_column": "stars"}),
        ("a.csv", b"text,label\nx,z\n\xe9,z\n", "line 3.*--encoding", {"encoding": "cp1252"}),
        ("a.tsv", 'text\tlabel\nx\tz\n"Up" is\tz\n', "row 2.*--no-quotes", {"quotes": False}),
        ("a.data", "text,label\nx,z\n", "--format", {"format": "csv"}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    save, name, content, message, settled_by
):
    path = save(name, content)
    with pytest.raises(Error, match=message):
        read_examples(path)
    texts, labels = read_examples(path, **settled_by)
    assert (texts[0], labels[0]) == ("x", "z")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\n" + CSV + "one, two,x\n", r"row 3 \(line 5\): 3 cells"),
        ("a.csv", 'text,label\na,x\n"never closed,x\nb,x\n', r"row 2 \(line 3\)"),
        ("a.csv", "text,label\na,\n", "row 1.*must hold a label"),
        ("a.csv", "text,text,label\n", "two columns"),
        ("a.csv", "words,label\nsome,review\nmore,x\n", "no column is named 'text'"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "", "no rows"),
        ("a.jsonl", JSONL + '{"text": \n', "line 3: not valid JSON"),
        ("a.jsonl", JSONL + '{"text": null, "label": 1}\n', "line 3: 'text' is missing"),
        ("a.jsonl", JSONL + "7\n", "line 3: expected a JSON object"),
        ("a.jsonl", "{}\n" + JSONL, "no column"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "cut short"),
        ("a.parquet", "text", "not readable as Parquet"),
        ("a.xlsx", "PK", "Use CSV"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused_by_place(save, name, content, message):
    with pytest.raises(Error, match=message):
        read_examples(save(name, content))
