import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpdmw import split_sentences

PIECES = [
    ". ",
    "!",
    "\n",
    "\n\n",
    "<br />",
    "<p",
    "1. ",
    "2) ",
    "• ",
    "Mr. ",
    "The ",
    "é",
    "。",
    '"',
]


def trimmed(text):
    return [sentence.strip() for sentence in split_sentences(text)]


@given(st.lists(st.sampled_from(PIECES) | st.text(st.characters(), max_size=5)).map("".join))
def test_splitting_loses_no_character(text):
    sentences = split_sentences(text)
    assert "".join(sentences) == text
    assert all(sentences)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Ping 10.0.0.12, then install v3.4.1 (open 24/7)."],
        ["As Lee et al. [2011] show, it holds."],
        ["Fr. Brown met Dr. J. Watt at 5 p.m. on Jan. 3."],
        ["Call os.Exit(1) or write to Ann.Lee@example.org today."],
        ["Bad.<br /><br />", "Worse."],
        ["We saw cats, dogs, etc. ", "They were fine."],
        ["i liked it. ", "my son did not! ", "why? :)"],
        ["A heading\n\n", "Prose that is\nwrapped."],
        ["很好。", "我喜欢。"],
    ],
)
def test_boundaries(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_golden_rules(shared_rows):
    rules = shared_rows("sentences/golden-rules")
    assert sum(trimmed(rule["text"]) == rule["sentences"] for rule in rules) >= 48


def test_web_paragraphs_match_as_often_as_pysbd(shared_rows):
    paragraphs = shared_rows("sentences/ewt-dev")
    assert sum(trimmed(row["text"]) == row["sentences"] for row in paragraphs) >= 588
