import json
import re

import pytest

from rpdmw.cli import main
from rpdmw.evaluation.page import marked
from rpdmw.evaluation.report import Outcome, write_report


def page(tmp_path, *outcomes):
    write_report(tmp_path / "report.html", outcomes)
    return (tmp_path / "report.html").read_text()


def test_the_page_shows_scores_classes_and_confusions(tmp_path):
    truth = ["cat", "cat", "cat", "dog"]
    html = page(
        tmp_path,
        Outcome("baseline", "clean", truth, ["cat", "cat", "dog", "dog"]),
        Outcome("hardened", "clean", truth, truth),
    )
    overview = ["75.0%", "0.733", "100.0%", "1.000"]
    classes = ["3", "66.7%", "100.0%", "1", "100.0%", "100.0%"]
    assert re.findall("<b>(.*?)</b>", html) == overview + classes
    assert "30.1–95.4" in html  # Wilson's interval of 3 in 4
    assert html.count('title="cat taken for dog">1<') == 1
    assert not re.search(r"src=|href=|url\(", html)


def test_models_may_list_the_rows_in_any_order_and_case(tmp_path):
    html = page(
        tmp_path,
        Outcome("one", "set", ["cat", "cat", "dog"], ["cat", "cat", "dog"]),
        Outcome("two", "set", ["DOG", "CAT", "CAT"], ["CAT", "CAT", "CAT"]),
    )
    assert re.findall("<b>(.*?)</b>", html)[4:] == ["2", *["100.0%"] * 2, "1", "100.0%", "0.0%"]


def guesses(texts):
    return [[0.1, 0.9] if "great" in text else [0.6, 0.4] for text in texts]


@pytest.mark.parametrize("methods", [["none,repair"], ["none", "repair"]])
def test_the_page_names_each_method_and_has_the_commands_totals(
    methods, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("rpdmw.models.user_code.import_object", lambda name: guesses)
    data, report = tmp_path / "rows.csv", tmp_path / "page.html"
    rows = "text,label,kind\ngreat,Good,a\ngreat,Bad,a\ngrеat,Good,b\ngreat too,Good,\nno,Bad,b"
    data.write_text(rows, encoding="utf-8")
    model = ["--model=python:own:model", "--labels=Bad,Good", "--min-score=0.8", "--json"]
    main(["evaluate", f"--input={data}", f"--report={report}", *model, "--method", *methods])
    printed = list(map(json.loads, capsys.readouterr().out.splitlines()))
    figures = [(row["method"], row["coverage"], row["accuracy"]) for row in printed]
    assert figures == [("none", 0.6, 2 / 3), ("repair", 0.8, 0.75)]
    words = " ".join(re.sub("<.*?>", " ", report.read_text(encoding="utf-8")).split())
    assert "rows python:own:model (none) 5 60.0% 66.7%" in words
    assert "rows python:own:model (repair) 5 80.0% 75.0%" in words
    assert "rows: b python:own:model (repair) 2 50.0% 100.0%" in words
    assert "Good" in words and "good" not in words


def test_a_password_in_a_models_url_stays_off_the_page(tmp_path):
    html = page(tmp_path, Outcome("https://me:pw1@example.org/v1?key=pw2", "set", "a", "a"))
    assert "https://example.org/v1" in html and "pw1" not in html and "pw2" not in html


def test_names_and_labels_stay_text(tmp_path):
    hostile = '"><script>alert(1)</script>'
    html = page(tmp_path, Outcome(hostile, hostile, [hostile, "a"], ["a", hostile]))
    assert "<script" not in html
    assert "&quot;&gt;&lt;script&gt;" in html


def test_many_classes_keep_the_page_small(tmp_path):
    labels = [f"class {number}" for number in range(2000)]
    html = page(tmp_path, Outcome("model", "set", labels, ["class 1999", *labels[1:]]))
    assert "class 0 taken for class 1999" in html
    assert len(html) < 1_000_000


def test_a_hidden_text_is_counted_and_a_lone_invisible_character_named():
    shown = marked("Hi you", "H\u200bi you " + "\U000e0041" * 200)
    assert re.findall("⟨(.*?)⟩", shown) == ["200B", "200 invisible characters"]
