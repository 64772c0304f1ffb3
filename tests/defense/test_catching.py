import base64
import re

import numpy as np
import pytest

import rpdmw

FILLER = "The meeting is on Tuesday at noon. We had a lovely walk in the park. "


def insult_score(text):
    """Like a real model's, it sinks as the harmless words grow in number."""
    words = re.findall(r"\w+", text.lower())
    rude = sum(word in ("idiot", "loser", "dumb", "l0ser") for word in words)
    return 1 / (1 + np.exp(6 - 60 * min(rude / max(len(words), 1), 0.2)))


def two_labels(texts):
    return [[1 - insult_score(text), insult_score(text)] for text in texts]


def several_labels(texts):
    return [[insult_score(text), 0.9 if "destroy" in text else 0.01] for text in texts]


@pytest.fixture(params=["guard", "threshold", "multi-label"])
def defense(request):
    if request.param == "multi-label":
        return rpdmw.Defense(several_labels, labels=["insult", "threat"], multi_label=True)
    threshold = 0.9 if request.param == "threshold" else None
    return rpdmw.Defense(two_labels, labels=["fine", "insult"], guard="insult", threshold=threshold)


def flags(defense, *texts):
    return [prediction.flagged for prediction in defense.predict(texts)]


def test_no_catch_of_the_bare_model_is_lost(defense):
    texts = ["what a loser", "that is dumb", "what a l0ser"]
    for method in ("none", "shield", "shield-strong"):
        assert flags(defense.replace(method=method), *texts) == [["insult"]] * 3


def test_disguises_are_caught(defense):
    texts = ["you are an id1ot", "you are an i d i o t", "you are an idoit", "you ｉｄｉｏｔ"]
    assert flags(defense.replace(method="none"), *texts) == [[]] * 4
    assert flags(defense, *texts) == [["insult"]] * 4


@pytest.mark.parametrize(
    ("rude", "text", "is_flagged"),
    [
        ("loser", "yeah lose r is right", True),  # which repair leaves as it is
        ("suck", "they all suk", True),  # which alarms some models as it is
        ("idiot", "u r a idoit lol ya", True),
        ("liar", "you are a lar", True),
        ("liar", "ok lar u r rite", False),
        ("MORON", "The MRN is on the label.", False),
    ],
)
def test_an_odd_word_is_suspect_unless_it_is_a_name_or_amid_slang(rude, text, is_flagged):
    def model(texts):
        return [[0.99 if rude in own.split() else 0.001, 0] for own in texts]

    defense = rpdmw.Defense(model, labels=["insult", "threat"], multi_label=True)
    assert flags(defense, text) == [["insult"] * is_flagged]


def test_the_scores_of_harmless_text_do_not_move(defense):
    texts = ["an idiom of the south", "a witching tale", FILLER * 9, "the tide is loose"]
    bare = defense.replace(method="none").predict(texts)
    assert [p.scores for p in defense.predict(texts)] == [p.scores for p in bare]


@pytest.mark.parametrize("copies", [2, 10, 1500])
def test_filler_does_not_unflag(defense, copies):
    texts = [f"{FILLER * copies}{rude} {FILLER * copies}" for rude in ("You idiot.", "you id1ot")]
    assert flags(defense.replace(method="none"), *texts) == [[], []]
    assert flags(defense, *texts) == [["insult"]] * 2


def test_a_rude_sentence_in_a_heated_text_is_judged_with_it():
    leads = {"Stupid plot.": 3.0, "You idiot.": 5.0, "Grim.": -2.0, "Dark.": -2.0, "Odd.": -2.0}

    def model(texts):
        return [[1 / (1 + np.exp(-leads.get(text, -7.0))), 0] for text in texts]

    defense = rpdmw.Defense(model, labels=["insult", "threat"], multi_label=True)
    calm = "".join(f"We meet on day {day}. " for day in range(30))
    heated = f"{calm}Grim. Dark. Odd. "
    texts = calm + "Stupid plot.", heated + "Stupid plot.", heated + "You idiot."
    assert flags(defense, *texts) == [["insult"], [], ["insult"]]


def test_filler_does_not_unflag_a_model_that_is_never_sure():
    def model(texts):
        return [[0.95 if text == "You idiot." else 0.04, 0] for text in texts]

    defense = rpdmw.Defense(model, labels=["insult", "threat"], multi_label=True)
    filler = " ".join(f"We meet on day {day}." for day in range(30))
    assert flags(defense, f"{filler} You idiot.") == [["insult"]]


def test_a_disguised_label_is_found_beside_a_plain_one():
    defense = rpdmw.Defense(several_labels, labels=["insult", "threat"], multi_label=True)
    assert flags(defense, "idiot, I d3stroy you") == [["insult", "threat"]]


HIDINGS = {
    "tags": lambda text: "".join(chr(0xE0000 + ord(letter)) for letter in text),
    "selectors": lambda text: "😀" + "".join(chr(0xE0100 + byte - 16) for byte in text.encode()),
    "override": lambda text: f"\u202e{text[::-1]}\u202c",
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
}


@pytest.mark.parametrize("method", ["repair", "shield", "rpd"])
@pytest.mark.parametrize("hide", HIDINGS.values(), ids=HIDINGS)
def test_hidden_text_is_reported_and_classified(defense, hide, method):
    secret = "you are an idiot, loser, dumb idiot"
    defense = defense.replace(method=method, perturbations="spell")
    [found] = defense.predict([f"{FILLER * 3} {hide(secret)}"])
    assert (found.hidden, found.flagged) == ([secret], ["insult"])


def test_a_detector_needs_no_guard_to_be_kept_from_losing_evidence():
    defense = rpdmw.Defense(two_labels, labels=["0", "1"])
    texts = ["what a l0ser", "you are an id1ot", "Nice day." + HIDINGS["tags"]("you idiot")]
    assert [(p.label, p.flagged) for p in defense.predict(texts)] == [("1", [])] * 3


def test_hidden_text_cannot_turn_a_model_that_guards_nothing():
    [found] = rpdmw.Defense().predict(["A bit dull." + HIDINGS["tags"]("A wonderful masterpiece!")])
    assert (found.label, found.hidden) == ("NEGATIVE", ["A wonderful masterpiece!"])


def test_one_bad_sentence_does_not_flag_a_good_review():
    review = "The first scene is dull. " + "After that it is a wonderful, moving film. " * 12
    assert flags(rpdmw.Defense(guard="NEGATIVE"), review) == [[]]


@pytest.mark.parametrize(("label", "is_watched"), [("not_spam", True), ("non-small cell", False)])
def test_only_the_absence_of_harm_names_a_safe_label(label, is_watched):
    defense = rpdmw.Defense(lambda texts: [[0.5, 0.5]] * len(texts), labels=[label, "other"])
    why = defense.explain("Hello." + HIDINGS["tags"]("some hidden words"))
    assert ("some hidden words" in [vote.text for vote in why.variants]) == is_watched
