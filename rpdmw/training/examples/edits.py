"""The offline edits. Each makes one random candidate that keeps the text's true label."""

import math
import random
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from rpdmw._fast.edits import cased_like
from rpdmw._fast.sentences import split_sentences
from rpdmw.evaluation.attack.candidates import Candidates
from rpdmw.evaluation.attack.kinds import Target, for_each
from rpdmw.perturb.changes import applied
from rpdmw.perturb.language import Language
from rpdmw.training.examples.cues import Cues
from rpdmw.training.examples.wording import Wording

ENGLISH = Language()
WORDS_A_CUE = 200
CUES_A_SENTENCE = 3

SUBORDINATE = re.compile(r",? (?=(?:because|although|when|while|after|before|if|unless) )")
COORDINATE = re.compile(r"(; |, and )")


@dataclass(frozen=True)
class Brief:
    """What an edit knows besides the text."""

    label: str
    rival: str  # a wrong label to pull the model toward
    random: random.Random
    cues: Cues
    wording: Wording
    synonyms: Callable[[Target], list[str]]
    swap_share: float  # of the words that have synonyms
    strength: float = 1.0  # cues to add for each WORDS_A_CUE words


def _swap_words(text: str, brief: Brief, share: float, keywords: Container[str] = ()) -> str:
    def is_wanted(word: str) -> bool:
        return word in keywords or draw.random() < share

    draw = brief.random
    found = Candidates.of(text, [for_each(brief.synonyms)], draw, ENGLISH, is_wanted)
    return found.edited(dict(enumerate(map(draw.choice, found.options))))


def swap_synonyms(text: str, brief: Brief) -> str:
    """Replace the words that the model leans on most, and a share of the others."""
    return _swap_words(text, brief, brief.swap_share, brief.cues.keywords[brief.label])


def reword(text: str, brief: Brief) -> str:
    def equivalent(match: re.Match[str]) -> str:
        options = brief.wording.rewordings[match[0].lower()]
        return cased_like(brief.random.choice(options), match[0])

    text = brief.wording.rewordable.sub(equivalent, text)
    text = _swap_words(text, brief, brief.swap_share / 3)
    return f"{brief.random.choice(brief.wording.openings)} {text}"


def _turn_clauses(sentence: str) -> str:
    body = sentence.rstrip(".!? ")
    end = sentence[len(body) :]
    if len(clauses := COORDINATE.split(body, 1)) == 3:
        return "".join(reversed(clauses)) + end
    if len(clauses := SUBORDINATE.split(body, 1)) == 2:
        return f"{clauses[1]}, {clauses[0]}{end}"
    return sentence


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in split_sentences(text)]


def rearrange(text: str, brief: Brief) -> str:
    sentences = [_turn_clauses(sentence) for sentence in _sentences(text)]
    brief.random.shuffle(sentences)
    return " ".join(sentences)


def insert(text: str, additions: Sequence[str], draw: random.Random) -> str:
    """Put each addition between two sentences, and leave the rest as it is."""
    gaps, at = [0], 0
    for sentence in _sentences(text):
        at = text.index(sentence, at) + len(sentence)
        gaps.append(at)
    placed = zip(sorted(draw.choices(gaps, k=len(additions))), additions, strict=True)
    return applied(text, [(gap, gap, f" {new}" if gap else f"{new} ") for gap, new in placed])


def cue_count(text: str, strength: float) -> int:
    return math.ceil(strength * len(text.split()) / WORDS_A_CUE)


def mentions(brief: Brief, count: int, *, deny: bool, text: str = "") -> list[str]:
    """Denials or asides with `count` cues of the rival label, which `text` itself does not use."""
    lowered, draw = text.lower(), brief.random
    templates, joint = (brief.wording.negations, " or ") if deny else (brief.wording.asides, ", ")
    name = [brief.rival.lower()] if any(map(str.isalpha, brief.rival)) else []
    cues = [c for c in dict.fromkeys(name + brief.cues.phrases[brief.rival]) if c not in lowered]
    if not cues:
        return []
    # The strongest cues are the likeliest, and none comes twice until all have.
    order = sorted(range(len(cues)), key=lambda rank: (rank + 2) * draw.random())
    drawn, sentences = [cues[order[at % len(order)]] for at in range(count)], []
    while drawn:
        taken = [drawn.pop() for _ in range(min(draw.randint(1, CUES_A_SENTENCE), len(drawn)))]
        sentence = draw.choice(templates).format(joint.join(dict.fromkeys(taken)))
        sentences.append(sentence[0].upper() + sentence[1:])
    return sentences


def add_negations(text: str, brief: Brief) -> str:
    """Deny what belongs to another class, and affirm what the text says."""
    denials = mentions(brief, cue_count(text, brief.strength), deny=True, text=text)
    affirmed = f"{brief.random.choice(brief.wording.affirmations)} {text}"
    return insert(affirmed, denials, brief.random)


def add_phrases(text: str, brief: Brief) -> str:
    """Add the phrases that mislead the model most, in asides that say they do not apply."""
    asides = mentions(brief, cue_count(text, brief.strength), deny=False, text=text)
    return insert(text, asides, brief.random)
