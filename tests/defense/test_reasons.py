import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rpdmw
from rpdmw.defense.reasons import changes_between

WEIGHTS = {"terrible": -3.0, "boring": -1.0, "great": 2.0}


def keywords(texts):
    leads = [sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", text)) for text in texts]
    return [[1 / (1 + 2.718281828**lead), 1 / (1 + 2.718281828**-lead)] for lead in leads]


def test_the_driving_words_are_weighed_and_placed_in_the_text_as_sent():
    text = "A great cast, a t e r r i b l e plot and boring songs."
    why = rpdmw.Defense(keywords, "repair", labels=["bad", "good"]).explain(text)
    found = [(w.word, text[w.start : w.end], round(w.weight, 2)) for w in why.words]
    assert found == [("terrible", "t e r r i b l e", 3), ("boring", "boring", 1)]
    assert [(c.before, c.after) for c in why.variants[0].changes] == [(found[0][1], "terrible")]


def test_a_long_text_costs_little_more_than_reading_it_again():
    read = []
    filler = " ".join(f"w{number}" for number in range(10_000))
    text = f"{filler} terrible {filler}"

    def model(texts):
        read.extend(texts)
        return keywords(texts)

    [word] = rpdmw.Defense(model, "none", labels=["bad", "good"]).explain(text).words
    assert (word.word, word.start) == ("terrible", len(filler) + 1)
    assert sum(map(len, read)) < 3 * len(text)


def drowned(texts):
    return [
        [0.999 if "idiot" in text.split() and len(text) < 60 else 0.001, 0.001] for text in texts
    ]


@pytest.mark.parametrize(("word", "method"), [("idiot", "shield"), ("id1ot", "shield-strong")])
def test_a_sentence_of_a_long_text_is_placed_and_shown_alone(word, method):
    filler = [f"We met at gate {number} on a g00d day." for number in range(100)]
    text = " ".join([*filler[:70], f"What an {word} you are.", *filler[70:]])
    why = rpdmw.Defense(drowned, method, labels=["rude", "spam"], multi_label=True).explain(text)
    assert [text[reason.start : reason.end] for reason in why.words] == [word]
    vote = next(vote for vote in why.variants if vote.flagged)
    assert text[vote.start : vote.end] == f"What an {word} you are."
    changes = [change for vote in why.variants for change in vote.changes]
    assert all(text[change.start : change.end] == change.before for change in changes)
    assert sum(len(change.before) for change in changes) < 2 * len(text)


def test_a_word_is_placed_behind_padding_and_a_hidden_one_nowhere_else():
    defense = rpdmw.Defense(drowned, labels=["rude", "spam"], multi_label=True)
    padded = "Well " + "." * 500 + " you idiot"
    assert [(w.start, w.end) for w in defense.explain(padded).words] == [(510, 515)]
    hiding = "Have a nice day" + "".join(chr(0xE0000 + ord(c)) for c in "a real idiot")
    assert [(w.start, w.end) for w in defense.explain(hiding).words] == [(0, len(hiding))]


def test_many_hidden_texts_do_not_each_repeat_their_cover():
    hidden = (f"we meet at gate {number}" for number in range(100))
    text = "x".join("".join(chr(0xE0000 + ord(c)) for c in own) for own in hidden)
    why = rpdmw.Defense(drowned, labels=["rude", "spam"], multi_label=True).explain(text)
    assert len(why.variants) > 100
    assert sum(vote.end - vote.start for vote in why.variants) < 10 * len(text)


@pytest.mark.parametrize("text", ["", "...", "terrible", "很好"])
def test_any_text_can_be_explained(text):
    words = rpdmw.Defense(keywords, "none", labels=["bad", "good"]).explain(text).words
    assert [word.word for word in words] == ["terrible"] * (text == "terrible")


def test_a_change_is_found_by_position():
    [change] = changes_between("to be, too long to see", "to be, to long to see")
    assert (change.start, change.before, change.after) == (7, "too", "to")


WORDS = st.lists(st.sampled_from(["a", "b", "it's", ",", "中"]), max_size=90).map(" ".join)


@given(WORDS, WORDS)
def test_the_changes_lead_from_one_text_to_the_other(before, after):
    result = before
    for change in reversed(changes_between(before, after)):
        result = f"{result[: change.start]} {change.after} {result[change.end :]}"
    assert result.split() == after.split()
