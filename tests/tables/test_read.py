import gzip
import io
import json
import sys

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


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (JSONL, "jsonl"),
        (json.dumps(ROWS, indent=2), "jsonl"),
        (json.dumps(TEXTS), "jsonl"),
        ("text,label\n" + CSV, "csv"),
        ('"Review Text";"Star Rating"\n' + BODY.format(";"), "csv"),
    ],
)
def test_rows_on_standard_input_are_not_taken_for_plain_text(monkeypatch, content, format):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    with pytest.raises(Error, match=f"--format {format}"):
        texts_of("-")
    sys.stdin.seek(0)
    assert texts_of("-", format=format) == TEXTS


@pytest.mark.parametrize(
    "line", ["Content, but tired", "Review,", "[1] A note", "{sic} good", "Like,comment,share"]
)
def test_a_first_line_that_only_resembles_rows_is_a_text(save, line):
    assert texts_of(save("a.txt", f"{line}\nFine\n")) == [line, "Fine"]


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
        ("a.tsv", "x\tz\ny\tz\n", "--no-header", {"header": False}),
        ("a.csv", "z;x\nz;yy\n", "--no-header", {"header": False, "text_column": "2"}),
        ("a.txt", "text\tlabel\nx\tz\n", "--format tsv", {"format": "tsv"}),
        ("a.txt", "x\tz\ny\tz\n", "--format tsv", {"format": "tsv", "header": False}),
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
        ("a.jsonl", JSONL + "7\n", "line 3: expected a JSON object"),
        ("a.jsonl", '{"words": "a"}\n', "no column"),
        ("a.jsonl", '{"text": "a", "text": "b"}', "two columns are named 'text'"),
        ("a.jsonl", '{"review": {"body": "a"}}', "--text-column review.body"),
        ("a.json", '{"text": {"0": "a", "1": "b"}}', 'orient="records"'),
        ("a.csv", "answer\nGreat film\nAwful film\nContent\nFine film\n", "first row has 'answer'"),
        ("a.csv", "answer\nGreat\nAwful\n\nReview\nFine\n", "first row has 'answer'"),
        ("a.csv", "answer\nGreat\nThin; content\n", "first row has 'answer'"),
        ("a.csv", "answer\nGreat\ntext\nFine\n", "first row has 'answer'"),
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


def texts_of(path, **options):
    with open_table(path, **options) as table:
        return [text for _, _, text in table.texts(keep_empty=True)]


@pytest.mark.parametrize(
    "rows",
    [
        [("Great product", "review")],
        [("Great product", "review"), ("Buy it now, or never", "spam")],
        [("Great", "comment"), ("It does not start", "bug report"), ("I like it", "comment")],
        [("A cat on a mat", "text"), ("A photo of a cat", "image")],
    ],
)
def test_a_label_is_not_taken_for_a_header(save, rows):
    path = save("a.tsv", "".join(f"{text}\t{label}\n" for text, label in rows))
    with pytest.raises(Error, match="--no-header"):
        read_examples(path)
    assert list(zip(*read_examples(path, header=False), strict=True)) == rows


def test_without_a_header_short_labels_are_not_taken_for_the_texts(save):
    with pytest.raises(Error, match="--text-column 2"):
        read_examples(save("a.tsv", "ham\tSee you at six\n"), header=False)


def test_a_title_is_passed_over_aloud(save, capsys):
    assert texts_of(save("a.csv", "Reviews of May\n\nComment\nFine\n")) == ["Fine"]
    assert "line 3" in capsys.readouterr().err


@pytest.mark.parametrize("label", ["", "\tx"])
def test_quotation_marks_in_tsv_join_no_rows(save, label):
    texts = ['"Great film', "Dull", 'A screen of 5"', "Fine"]
    path = save("a.tsv", "".join(f"{text}{label}\n" for text in ["text", *texts]))
    with pytest.raises(Error, match="--no-quotes"):
        texts_of(path)
    assert texts_of(path, quotes=False) == texts
    assert len(texts_of(path, quotes=True)) == 2


@pytest.mark.parametrize("content", ["text\tlabel\r\nGood\tx\r\n", "Review\r\nGood\r\n"])
def test_a_spreadsheets_unicode_text_is_a_table(save, content):
    path = save("a.txt", content.encode("utf-16"))
    with pytest.raises(Error, match="--format tsv"):
        texts_of(path, encoding="utf-16")
    assert texts_of(path, encoding="utf-16", format="tsv") == ["Good"]


@pytest.mark.parametrize("encoding", ["utf-8", "UTF8", "utf-16-le"])
@pytest.mark.parametrize(("name", "content"), [("a.csv", "text,label\n" + CSV), ("a.jsonl", JSONL)])
def test_a_byte_order_mark_is_no_text(save, encoding, name, content):
    path = save(name, f"\ufeff{content}".encode(encoding))
    assert read_examples(path, encoding=encoding) == (TEXTS, LABELS)


def test_reading_removes_no_apostrophe(save):
    assert texts_of(save("a.csv", "text\n'@home' is great\n'=1\n")) == ["'@home' is great", "'=1"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text\n""\n\na\n" "\n'),
        ("a.csv", "id,text\n1,\n,\n2,a\n3, \n"),
        ("a.jsonl", '{"id": 1}\n\n{"text": "a"}\n{"text": NaN}\n'),
        ("a.json", '[null, "a", {"text": ""}]'),
    ],
)
def test_rows_without_a_text_keep_their_place_and_are_counted(save, name, content, capsys):
    assert [text.strip() for text in texts_of(save(name, content))] == ["", "a", ""]
    assert "2 rows have an empty or missing text" in capsys.readouterr().err


def test_nested_fields(save, tmp_path):
    rows = [{"review": None}, *({"review": {"of": row}} for row in ROWS)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")
    names = {"text_column": "review.of.text", "label_column": "review.of.label"}
    for path in (save("a.json", json.dumps(rows)), tmp_path / "a.parquet"):
        assert read_examples(path, **names) == (TEXTS, LABELS)
        with pytest.raises(Error, match="no column is named"):
            read_examples(path, text_column="review.txt")


def test_two_parquet_columns_of_one_name_are_refused(tmp_path):
    table = pyarrow.table([["a"], [1], [2]], names=["text", "n", "n"])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(Error, match="two columns are named 'n'"):
        texts_of(tmp_path / "a.parquet")


def test_composed_and_decomposed_labels_are_one(save):
    path = save("a.csv", "text,label\na,de\u0301c\u0327u\nb,déçu\nc,DÉÇU\n")
    assert read_examples(path)[1] == ["déçu"] * 3


def test_a_list_of_labels_for_a_multi_label_model(save):
    path = save("a.json", '[{"text": "a", "label": ["x", "y"]}, {"text": "b", "label": []}]')
    assert read_examples(path, several=True)[1] == ["x,y", ""]


@pytest.mark.parametrize("delimiter", ";,|")
def test_a_headerless_tsv_with_another_delimiter_is_not_one_column(save, delimiter):
    path = save("a.tsv", f"Great film{delimiter}good\nDull film{delimiter}bad\n")
    with pytest.raises(Error, match="--format csv"):
        read_examples(path, header=False)
    assert read_examples(path, header=False, format="csv")[0] == ["Great film", "Dull film"]


def test_a_comma_within_a_columns_name_costs_no_text_its_spaces(tmp_path):
    (tmp_path / "a.csv").write_text('"city, state",text,label\nx,  indented,a\n')
    assert read_examples(tmp_path / "a.csv") == (["  indented"], ["a"])


def test_a_date_that_python_cannot_hold_is_an_error(tmp_path):
    never = pyarrow.array([2**31 - 1], pyarrow.date32())  # as databases export "infinity"
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a"], "end": never}), tmp_path / "a.pq")
    with pytest.raises(Error, match="row 1"):
        texts_of(tmp_path / "a.pq")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_is_named(save, encoding):
    path = save("a.txt", "Good\nBad\n".encode(encoding))
    with pytest.raises(Error, match=encoding), open_table(path) as table:
        list(table.texts())
    with open_table(path, encoding=encoding) as table:
        assert [text for *_, text in table.texts()] == ["Good", "Bad"]


def test_a_time_is_read_whole_or_refused(tmp_path):
    def read(nanoseconds):
        times = pyarrow.array([nanoseconds], pyarrow.time64("ns"))
        pyarrow.parquet.write_table(pyarrow.table({"text": ["a"], "at": times}), path)
        with open_table(path) as table:
            return next(table.placed)[1]["at"].microsecond

    path = tmp_path / "a.parquet"
    assert read(7000) == 7
    with pytest.raises(Error, match="lose data"):
        read(7001)


def test_a_byte_order_mark_alone_is_an_empty_file(save):
    assert not any(texts_of(save("a.txt", "\ufeff")))
