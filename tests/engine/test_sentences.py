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
    "[3]",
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
        ["Lee et al.[3] show it, as do Kim et al.[4] ", "Others differ.[5]", "Few agree."],
        ["See Fig.3 Left, v1.2 Beta, a?.[0] + b and ![Logo](a.png) Here."],
        ["很好。[1]", "我喜欢。"],
        ["很好。", "我喜欢。"],
    ],
)
def test_boundaries(sentences):
    assert split_sentences("".join(sentences)) == sentences


@pytest.mark.parametrize(
    "note",
    [
        *("[3]", "[3][14]", "[3, 5–7]", "[a]", "[citation needed]", "[3]:45", "[^1]", "”[3]"),
        *("(3)", "(Lee, 2011)", "3", "3,5-7", "¹²", "†", "*", "<sup>3</sup>", "【3†source】"),
        *("[[3]](https://example.org/a.b)", "**", "</b>", "😀"),
    ],
)
def test_a_citation_stays_with_its_sentence(note):
    sentences = [f"It was shown before.{note} ", f"Is it true?{note}\n", f"Others differ.{note}"]
    assert split_sentences("".join(sentences)) == sentences


def test_golden_rules(shared_rows):
    rules = shared_rows("sentences/golden-rules")
    assert sum(trimmed(rule["text"]) == rule["sentences"] for rule in rules) >= 48


def test_web_paragraphs_match_as_often_as_pysbd(shared_rows):
    paragraphs = shared_rows("sentences/ewt-dev")
    assert sum(trimmed(row["text"]) == row["sentences"] for row in paragraphs) >= 588
