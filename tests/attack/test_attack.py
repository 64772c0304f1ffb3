import json

import numpy as np
import pytest

import rpdmw
from rpdmw.cli import main

FILLER = "we watched some people walk along several quiet streets during winter"
TEXT = f"{FILLER} and it was great."


def keyword_defense(method="none", seen=None, needed=("great",)):
    """Positive while any needed word is there and no aside is."""

    def model(texts):
        if seen is not None:
            seen.extend(texts)
        found = np.array(
            [sum(w in t.strip(".").split() for w in needed) - 9 * ("(" in t) for t in texts]
        )
        positive = 1 / (1 + np.exp(2 - 4.0 * found))
        return np.stack([1 - positive, positive], 1)

    return rpdmw.Defense(model, method, seed=0, labels=["no", "yes"])


@pytest.mark.parametrize("scores", [True, False])
@pytest.mark.parametrize("kind", ["synonym", "typo", "unicode", "distractor"])
def test_each_kind_finds_the_weak_word(kind, scores):
    defense = keyword_defense()
    [example] = rpdmw.attack(defense, [TEXT], ["YES"], kind, scores=scores).examples
    assert (example.outcome, example.predicted_label) == ("fooled", "no")
    assert defense.predict([example.text])[0].label == "no"


def test_an_attack_on_repair_fails_where_repair_undoes_it():
    report = rpdmw.attack(keyword_defense("repair"), [TEXT], ["yes"], "unicode")
    assert report.attacked_accuracy == 1


def test_budgets_hold_for_every_query():
    seen = []
    defense = keyword_defense(seen=seen, needed=("great", "quiet", "winter"))
    report = rpdmw.attack(defense, [TEXT], ["yes"], "synonym", queries=60)
    assert (report.attacked_accuracy, report.queries, len(seen)) == (1, 60, 61)
    changed = [sum(a != b for a, b in zip(TEXT.split(), t.split(), strict=True)) for t in seen]
    assert max(changed) == 2
    wider = rpdmw.attack(defense, [TEXT], ["yes"], "synonym", least_edits=3)
    assert (wider.attacked_accuracy, wider.words_changed) == (0, 3 / 15)


def test_the_report_counts_rows_that_were_wrong_already():
    report = rpdmw.attack(keyword_defense(), [TEXT, FILLER, FILLER, ""], ["yes", "yes", "no", "no"])
    assert [e.outcome for e in report.examples] == ["fooled", "wrong", "resisted", "resisted"]
    summary = report.summary()
    assert (summary["clean_accuracy"], summary["attacked_accuracy"]) == (0.75, 0.5)
    assert summary["attacked_interval"] == pytest.approx((0.15, 0.85), abs=0.001)


def test_an_attack_ignores_batch_mates():
    defense, texts = keyword_defense("rpd"), [TEXT, f"great {FILLER}"]
    together = rpdmw.attack(defense, texts, ["yes"] * 2, secrets=2).examples
    assert together == [rpdmw.attack(defense, [t], ["yes"], secrets=2).examples[0] for t in texts]


def test_the_command_prints_figures_and_saves_examples(tmp_path, capsys):
    source, saved = tmp_path / "in.csv", tmp_path / "out.jsonl"
    source.write_text("text,label\nA good film.,positive\n")
    arguments = ["--input", str(source), "--output", str(saved), "--method", "none", "--json"]
    assert not main(["attack", *arguments])
    summary = json.loads(capsys.readouterr().out)
    assert (summary["rows"], summary["clean_accuracy"], summary["attacked_accuracy"]) == (1, 1, 0)
    example = json.loads(saved.read_text())
    assert example["original"] == "A good film." != example["text"]
