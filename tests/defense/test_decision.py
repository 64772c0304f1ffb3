import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_html_repr

import rpdmw
from rpdmw.cli import main

LABELS = ["ham", "spam", "scam"]


def fixed(row, method="none", **settings):
    def model(texts):
        return np.tile(row, (len(texts), 1))

    [prediction] = rpdmw.Defense(model, method, labels=LABELS, **settings).predict(["A note."])
    return prediction


@pytest.mark.parametrize("method", ["none", "repair", "shield", "shield-strong", "rpd", "ird"])
@pytest.mark.parametrize(
    ("row", "settings", "label", "flagged"),
    [
        ([0.2, 0.7, 0.1], {}, "spam", []),
        ([0.2, 0.7, 0.1], {"guard": "SPAM"}, "spam", ["spam"]),
        ([0.2, 0.7, 0.1], {"guard": ["scam"]}, "spam", []),
        ([0.2, 0.7, 0.1], {"guard": ["spam"], "threshold": 0.9}, "ham", []),
        ([0.05, 0.9, 0.05], {"guard": ["spam"], "threshold": 0.9}, "spam", ["spam"]),
        ([0.6, 0.1, 0.3], {"guard": ["scam", "spam"], "threshold": [0.2, 0.5]}, "scam", ["scam"]),
        ([0.5, 0.2, 0.3], {"guard": LABELS[1:], "threshold": 0.1}, "scam", ["spam", "scam"]),
        ([0.1, 0.6, 0.9], {"multi_label": True}, "scam", ["spam", "scam"]),
        ([0.1, 0.3, 0.2], {"multi_label": True}, "spam", []),
        ([0.1, 0.3, 0.2], {"multi_label": True, "threshold": {"scam": 0.2}}, "spam", ["scam"]),
        ([0.1, 0.6, 0.9], {"multi_label": True, "guard": "spam"}, "scam", ["spam"]),
    ],
)
def test_the_rule_holds_in_every_method(method, row, settings, label, flagged):
    prediction = fixed(row, method, **settings)
    assert (prediction.label, prediction.flagged) == (label, flagged)
    assert list(prediction.scores.values()) == pytest.approx(row)
    assert prediction.agreement == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"threshold": 0.9}, "needs a guarded label"),
        ({"guard": "spamm"}, "Did you mean 'spam'"),
        ({"guard": "spam", "threshold": 90}, "from 0 to 1"),
        ({"guard": "spam", "threshold": {"scam": 0.5}}, "not guarded"),
        ({"guard": LABELS[1:], "threshold": {"scam": 0.5}}, "'spam' has no threshold"),
        ({"guard": "spam", "threshold": [0.1, 0.2]}, "2 thresholds"),
        ({"guard": "spam", "threshold": 0.9, "method": "smooth"}, "neither a threshold"),
        ({"treshold": 0.9}, "Did you mean 'threshold'"),
    ],
)
def test_a_rule_that_makes_no_sense_is_named(settings, cause):
    with pytest.raises(rpdmw.Error, match=cause):
        fixed([0.2, 0.7, 0.1], **settings)


def test_pandas_gives_thresholds_and_scores_by_name():
    def model(texts):
        return pd.DataFrame({"scam": [0.2] * len(texts), "ham": 0.1, "spam": 0.3})

    cuts = pd.Series({"scam": 0.1, "spam": 0.9, "ham": 0.9})
    [found] = rpdmw.Defense(model, labels=LABELS, multi_label=True, threshold=cuts).predict("a")
    assert (found.label, found.flagged) == ("spam", ["scam"])


def test_min_score_abstains_below_it_only():
    assert [fixed([0.2, 0.7, 0.1], min_score=s).abstained for s in (0.7, 0.71)] == [False, True]


TEXTS = [
    f"{first} {second} today"
    for first in ("win cash", "free prize", "lunch at", "see you")
    for second in ("now", "free", "home", "cash", "soon")
]
SPAM = [int(row < 8 or row == 13) for row in range(len(TEXTS))]


@pytest.mark.parametrize("wraps_the_pipeline", [True, False])
@pytest.mark.parametrize(
    ("wrapper", "classifier", "options"),
    [
        (FixedThresholdClassifier, LogisticRegression, {"threshold": 0.53}),
        (FixedThresholdClassifier, LogisticRegression, {"threshold": 0.47, "pos_label": 0}),
        (FixedThresholdClassifier, LinearSVC, {"threshold": 0.6}),
        (
            FixedThresholdClassifier,
            LogisticRegression,
            {"threshold": 0.2, "response_method": "decision_function"},
        ),
        (TunedThresholdClassifierCV, LogisticRegression, {"scoring": "recall", "cv": 2}),
    ],
)
def test_defend_keeps_the_threshold_of_scikit_learn(
    wraps_the_pipeline, wrapper, classifier, options
):
    plain = make_pipeline(TfidfVectorizer(), classifier())
    if wraps_the_pipeline:
        model = wrapper(plain, **options)
    else:
        model = make_pipeline(TfidfVectorizer(), wrapper(classifier(), **options))
    expected = model.fit(TEXTS, SPAM).predict(TEXTS).tolist()
    assert expected != plain.fit(TEXTS, SPAM).predict(TEXTS).tolist()
    assert rpdmw.defend(model).predict(TEXTS).tolist() == expected


def test_defend_takes_a_multi_label_estimator_and_hides_the_seed():
    facets = np.array([["cash" in text, "free" in text] for text in TEXTS], int)
    model = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LogisticRegression(C=99)))
    defended = rpdmw.defend(model.fit(TEXTS, facets), seed="hunter2", protect=["zzz"])
    assert defended.predict(TEXTS).tolist() == facets.tolist()
    assert "hunter2" not in repr(make_pipeline(defended)) + estimator_html_repr(defended)
    assert "hunter2" not in repr(defended.defense_.settings)


def rude(texts):
    """Independent scores for `insult` and `threat`."""
    return [[0.9 if word in text else 0.1 for word in ("idiot", "destroy")] for text in texts]


def moderator(method="none"):
    return rpdmw.Defense(rude, method, labels=["insult", "threat"], multi_label=True)


def test_replace_keeps_the_rule_and_the_secret():
    defense = moderator("rpd")
    other = defense.replace(threshold=0.95).replace(protect=["idiot"])
    assert other.perturber.secret == defense.perturber.secret
    assert other.thresholds == {"insult": 0.95, "threat": 0.95}
    assert other.replace(seed=None).perturber.secret != defense.perturber.secret


def test_a_pickled_estimator_keeps_its_guard():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, SPAM)
    defense = pickle.loads(pickle.dumps(rpdmw.Defense(model, guard=1, threshold=0.01)))
    assert defense.predict(["see you"])[0].flagged == ["1"]


def test_an_attack_only_tries_to_escape_the_guarded_labels():
    texts = ["what an idiot", "have a nice day", "a nice idiot", "idiot, I destroy you"]
    labels = ["insult", "benign", "0", "insult, threat"]
    report = rpdmw.attack(moderator(), texts, labels, "typo", least_edits=1)
    assert [(e.outcome, e.attacked) for e in report.examples] == [
        ("fooled", True),
        ("resisted", False),
        ("wrong", False),
        ("resisted", True),  # one edit cannot escape both labels
    ]
    assert report.examples[1].queries == 0
    assert report.success_rate == 0.5


def test_evaluate_gives_each_class_its_figures(tmp_path, capsys, monkeypatch):
    model = moderator().model
    monkeypatch.setattr("rpdmw.defense.defense.load_model", lambda **_: model)
    rows = "idiot,insult\nfool,insult\ndestroy,threat\nhello,benign\ndestroy it,not_toxic\nhi,ok\n"
    (tmp_path / "rows.csv").write_text(f"text,label\n{rows}")
    command = ["evaluate", "--input", str(tmp_path / "rows.csv"), "--json", "--seed", "any text"]
    assert main(command) == 0
    classes = json.loads(capsys.readouterr().out)["classes"]
    for figures in classes.values():
        del figures["recall_interval"]
    assert classes["flagged"] == pytest.approx(
        {"rows": 3, "precision": 2 / 3, "recall": 2 / 3, "false_positive_rate": 1 / 3}
    )
    assert classes["insult"] == {"rows": 2, "precision": 1, "recall": 0.5, "false_positive_rate": 0}
    assert main([*command, "--min-score", "0.5"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["rows"], summary["coverage"], summary["accuracy"]) == (6, 0.5, 2 / 3)


def test_a_harmless_positive_label_is_not_the_guarded_one():
    texts, labels = ["you idiot", "an idiot", "you star", "a star"], ["abusive"] * 2 + ["ok"] * 2
    plain = make_pipeline(TfidfVectorizer(), LogisticRegression(C=30))
    model = FixedThresholdClassifier(plain, threshold=0.3).fit(texts, labels)
    assert rpdmw.Defense(model).predict(["you 1d10t"])[0].label == "abusive"

    # A score of exactly the threshold still goes to the positive label.
    model.set_params(threshold=model.predict_proba(["you"])[0, 1])
    assert rpdmw.Defense(model, "none").predict(["you"])[0].label == model.predict(["you"])[0]
