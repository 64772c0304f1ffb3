import re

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
    f1 = ["0.750", "1.000", "0.733", "1.000"]
    assert re.findall("<b>(.*?)</b>", html) == [*f1, "3", "67%", "100%", "1", "100%", "100%"]
    assert html.count('title="cat taken for dog">1<') == 1
    assert not re.search(r"src=|href=|url\(", html)


def test_models_may_list_the_rows_in_any_order_and_case(tmp_path):
    html = page(
        tmp_path,
        Outcome("one", "set", ["cat", "cat", "dog"], ["cat", "cat", "dog"]),
        Outcome("two", "set", ["DOG", "CAT", "CAT"], ["CAT", "CAT", "CAT"]),
    )
    assert re.findall("<b>(.*?)</b>", html)[4:] == ["2", "100%", "100%", "1", "100%", "0%"]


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
