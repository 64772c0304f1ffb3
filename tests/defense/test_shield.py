import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rpdmw
from rpdmw.defense import Shield
from rpdmw.defense.passages import sentences_of


def unsure(texts):
    return np.full((len(texts), 2), [0.55, 0.45])


def variants(text, method="shield-strong", **settings):
    defense = rpdmw.Defense(unsure, method, labels=["a", "b"], **{"seed": 0} | settings)
    return [vote.text for vote in defense.explain(text, words=0).variants]


def keywords(weights, rest=0.0):
    """A two-label model that adds up the weights of the words that it finds."""

    def model(texts):
        leads = [
            rest + sum(weights.get(w, 0) for w in re.findall(r"\w+", t.lower())) for t in texts
        ]
        second = 1 / (1 + np.exp(-np.array(leads, float)))
        return np.stack([1 - second, second], axis=1)

    return model


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("a witching story", "a magical story"),
        ("a TEDIO US, cut-qnd-paste job", "a TEDIOUS, cut-and-paste job"),
        ("it was never good and I dont care", "it was never good and I don't care"),
    ],
)
def test_the_likeliest_reading_is_tried(text, reading):
    assert reading in variants(text, Shield(sure_margin=9))


def test_another_language_is_read_as_written():
    text = "Le film était vraiment mauvais et je ne le recommande pas. " * 10
    assert variants(text, "shield", repairs="characters") == [text]


def test_the_default_model_keeps_plain_answers_and_sees_through_fake_french():
    cases = {
        "It reeks.": "NEGATIVE",
        "The star is charming, the film is awfxl.": "NEGATIVE",
        "isnt good": "NEGATIVE",
        "The room was smelly": "NEGATIVE",
        "an awsome, briliant film de la": "POSITIVE",
        "a terible, borng film de la": "NEGATIVE",
    }
    assert [p.label for p in rpdmw.Defense(seed=0).predict(list(cases))] == list(cases.values())


def test_a_typo_that_makes_a_word_is_read_by_its_context():
    why = rpdmw.Defense(method="shield-strong").explain("it is very god")
    assert "it is very good" in [vote.text for vote in why.variants]


def test_a_foreign_preface_does_not_switch_it_off():
    text = (
        "Je ne sais pas. " * 6 + "They made this film with great care for the people in it. " * 30
    )
    assert variants(text + "A witching story.", "shield")[1].endswith("A magical story.")


def test_a_sure_text_costs_one_call_and_a_doubtful_one_more(defend):
    doubtful = "They told us all a witching and dreary tale that night"
    sure, doubtful = defend("shield").predict(["A dog, the dog dog", doubtful])
    assert (sure.calls, sure.agreement) == (1, 1)
    assert doubtful.calls > 1


RARE_KEYWORDS = ["smelly", "witching", "chargeback", "dreary", "grubby", "cocksure", "tawdry"]
JARGON = ["kubectl", "pwned", "recieve", "fr33"]


@pytest.mark.parametrize("method", ["shield", "shield-strong"])
@pytest.mark.parametrize("rest", [-5, -1, 1, 5])
def test_it_does_not_harm_a_keyword_task(method, rest):
    """Each keyword has a commoner synonym, or a correction, that the model does not know."""
    words = RARE_KEYWORDS + JARGON
    model = keywords(dict.fromkeys(words, -rest - 3 * np.sign(rest)), rest)
    texts = [f"Everyone in the office said that it was {word} again today" for word in words]
    texts += [*words, "Everyone in the office said that it was fine again today"]
    defense = rpdmw.Defense(model, method, labels=["a", "b"], seed=0)
    bare = defense.replace(method="none")
    assert [p.scores for p in defense.predict(texts)] == [p.scores for p in bare.predict(texts)]


def test_it_beats_the_bare_model_under_attack():
    praise = ["wonderful", "excellent", "charming", "brilliant", "beautiful", "amazing"]
    blame = ["terrible", "horrible", "boring", "dreadful", "stupid", "painful"]
    texts = [
        f"We all thought that the new film was {word} from the start" for word in praise + blame
    ]
    labels = ["POSITIVE"] * 6 + ["NEGATIVE"] * 6
    shield = rpdmw.Defense(seed=0)
    bare, defended = (
        rpdmw.attack(defense, texts, labels, ["typo", "unicode"], queries=60, least_edits=1)
        for defense in (shield.replace(method="none"), shield)
    )
    assert bare.clean_accuracy == defended.clean_accuracy == 1
    assert defended.attacked_accuracy >= bare.attacked_accuracy + 0.3


@pytest.mark.parametrize(
    "padding", ["[SEP] " * 30, "[SEP]" * 100, "." * 480, ". " * 240, "?!.,;:" * 60, "the " * 400]
)
def test_padding_that_fits_the_model_changes_no_label(padding):
    texts = ["A wonderful, moving film.", "An awful bore.", "I loved it.", "It was far too long."]
    found = rpdmw.Defense().predict([f"{padding} {text}" for text in texts])
    assert [p.label for p in found] == ["POSITIVE", "NEGATIVE"] * 2


def test_a_very_long_text_is_reread_only_where_it_is_decided():
    rows = " ".join(f"Row {number} has a witching title on page {number}." for number in range(200))
    text = f"{rows} A wonderful film. {rows[::-1]} An awful bore."
    why = rpdmw.Defense().explain(text, words=0)
    assert sum(len(vote.text) for vote in why.variants[1:]) < len(text) / 2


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
    assert "the old page" in variants("the new page", method, perturbations=[{"new": "old"}])


def test_rare_means_rare_for_this_model():
    texts = ["a witching hour spell", "a magical tax form"]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, ["magic", "tax"])
    assert rpdmw.Defense(model).predict(["a witching story"])[0].label == "magic"


def test_padding_does_not_hide_the_content():
    padding = " ".join(f"Row {number} is listed on page {number % 7}." for number in range(150))
    texts = [f"{padding} {verdict}" for verdict in ("A wonderful, moving film.", "An awful bore.")]
    assert [p.label for p in rpdmw.Defense(seed=0).predict(texts)] == ["POSITIVE", "NEGATIVE"]


@pytest.mark.parametrize("settings", [{"samples": -1}, {"sure_margin": -1}, {"noise": 2}])
def test_bad_settings_are_named(settings):
    with pytest.raises(rpdmw.Error, match=next(iter(settings))):
        Shield(**settings)


def test_a_long_text_needs_no_short_batch_mate():
    defense = rpdmw.Defense(keywords({"good": 0.01}), labels=["a", "b"])
    text = "a good film " * 600
    assert defense.predict([text]) == defense.predict([text, "fine"])[:1]


def test_a_line_of_spaces_is_no_sentence():
    assert sentences_of("Hello\n" + " " * 60 + "\nBye") == ["Hello", "Bye"]


def test_a_word_behind_a_mark_is_a_sentence_but_a_handle_is_none():
    marked = ["**Idiot**", "-idiot", "_idiot_", "[idiot]"]
    assert sentences_of("\n".join([*marked, "@bob #news https://a.org/b-c &amp;"])) == marked
