"""Cutting a text up, so that filler cannot drown the part that matters."""

import re

# Python's \w counts the underscore, which pads as well as any mark.
_MARKS = re.compile(r"((?:[^\w\s]|_)(?:\s?(?:[^\w\s]|_)){2})(?:\s{0,3}(?:[^\w\s]|_)){20,}")
# Unlike `split_sentences`, this does not wait for a capital, which an attacker would leave out.
_SENTENCE_END = re.compile(
    r"""(?<=[.!?…])\s+ | (?<=[.!?…]["'”’)])\s+ | \n | (?<=[。！？]) | <br\ ?/?>
    | (?<=[a-z][.!?])(?=[A-Z][a-z])
    # A full stop left out before a word that starts many sentences.
    | (?<=\w)\ (?=(?:The|This|That|These|There|We|It|Our|My|Thanks?|Please|Have|In|On)\ [a-z])""",
    re.VERBOSE,
)
# A word may follow a bullet or emphasis. It is no link, handle, hashtag or HTML escape.
_WORD = re.compile(r"(?<![^\s\"'“(])(?:[^\w\s@#&]|_){0,3}(?!https?:|RT\b)[^\W\d_]")
LONGEST_PASSAGE_WORDS = 40
PIECE_WORDS, PIECE_OVERLAP = 16, 4


def without_padding(text: str) -> str:
    """A long run of marks keeps its first three."""
    return _MARKS.sub(r"\1", text)


def sentences_of(text: str) -> list[str]:
    """The sentences that hold a word, each once. One that runs on comes in pieces."""
    found = []
    for sentence in _SENTENCE_END.split(text):
        if sentence.count(" ") >= LONGEST_PASSAGE_WORDS:
            found += _pieces(sentence)
        elif _WORD.search(sentence):
            found.append(sentence.strip())
    return list(dict.fromkeys(filter(None, found)))


def _pieces(sentence: str) -> list[str]:
    words = sentence.split()
    starts = range(0, max(1, len(words) - PIECE_OVERLAP), PIECE_WORDS - PIECE_OVERLAP)
    return [" ".join(words[start : start + PIECE_WORDS]) for start in starts]
