import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rpdmw
from rpdmw.defense import Shield


def unsure(texts):
    return np.full((len(texts), 2), [0.55, 0.45])


def variants(text, method="shield-strong", **settings):
    defense = rpdmw.Defense(unsure, method, labels=["a", "b"], **{"seed": 0} | settings)
    return [vote.text for vote in defense.explain(text).variants]


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("a witching story", "a magical story"),
        ("a TEDIO US, cut-wnd-paste job", "a TEDIOUS, cut-and-paste job"),
        ("it was never good and I dont care", "it was never good and I don't care"),
        ("the UN and the IMF", "the UN and the IMF"),
    ],
)
def test_the_first_vote_is_the_likeliest_reading(text, reading):
    assert variants(text)[0] == reading


def test_another_language_votes_as_written_and_is_not_outvoted():
    text = "Le film était vraiment mauvais et je ne le recommande pas. " * 10
    assert variants(text)[1:] == [text]


def test_the_default_model_keeps_plain_answers_and_sees_through_fake_french():
    cases = {
        "It reeks.": "NEGATIVE",
        "The star is charming, the film is awfxl.": "NEGATIVE",
        "aint good": "NEGATIVE",
        "an awsome, briliant film de la": "POSITIVE",
        "a terible, borng film de la": "NEGATIVE",
    }
    assert [p.label for p in rpdmw.Defense(seed=0).predict(list(cases))] == list(cases.values())


@pytest.mark.parametrize(
    "text",
    ["Question about my invoice", "My ex-wife likes the Red Sox and SSO", "a tumor, in good humor"],
)
def test_ordinary_words_names_and_american_spellings_are_read_as_written(text):
    assert variants(text)[0] == text


def test_a_typo_that_makes_a_word_is_read_by_its_context():
    assert rpdmw.Defense().explain("it is very god").variants[0].text == "it is very good"


def test_a_foreign_preface_does_not_switch_it_off():
    text = (
        "Je ne sais pas. " * 6 + "They made this film with great care for the people in it. " * 30
    )
    assert variants(text + "A witching story.")[0].endswith("A magical story.")


def test_a_sure_text_costs_one_call_and_a_doubtful_one_more(defend):
    sure, doubtful = defend("shield").predict(["A dog, the dog dog", "A witching, dreary tale"])
    assert (sure.calls, sure.agreement) == (1, 1)
    assert sum(doubtful.votes.values()) == 8
    assert doubtful.calls > 1


def test_editing_one_word_leaves_the_draws_of_distant_words_alone():
    tail = ". It has a witching, dreary, uneven plot"
    before, after = variants(f"This{tail}"), variants(f"That{tail}")
    assert [v.removeprefix("This") for v in before] == [v.removeprefix("That") for v in after]
    assert before != variants(f"This{tail}", seed=1)


def test_protected_words_stay_in_every_variant():
    found = variants("a witching but terrxble, dreary tale", protect=["witching", "terrxble"])
    assert len(found) > 1
    assert all("witching" in text and "terrxble" in text for text in found)


def test_named_perturbations_reach_the_samples():
    method = Shield(sure_margin=9, noise=1)
    assert variants("the new page", method, perturbations=[{"new": "old"}])[1] == "the old page"


def test_rare_means_rare_for_this_model():
    texts = ["a witching hour spell", "a plain tax form"]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, ["magic", "tax"])
    assert rpdmw.Defense(model).explain("a witching story").variants[0].text == "a witching story"


def test_padding_does_not_hide_the_content():
    padding = " ".join(f"Row {number} is listed on page {number % 7}." for number in range(150))
    texts = [f"{padding} {verdict}" for verdict in ("A wonderful, moving film.", "An awful bore.")]
    assert [p.label for p in rpdmw.Defense(seed=0).predict(texts)] == ["POSITIVE", "NEGATIVE"]


@pytest.mark.parametrize("settings", [{"samples": -1}, {"sure_margin": -1}, {"noise": 2}])
def test_bad_settings_are_named(settings):
    with pytest.raises(rpdmw.Error, match=next(iter(settings))):
        Shield(**settings)
