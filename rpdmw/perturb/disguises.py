"""Makes the disguises that people use, family by family, to measure a model or to train it."""

import base64
import string
from collections.abc import Callable, Sequence
from random import Random

import regex

from rpdmw.errors import unknown
from rpdmw.perturb.changes import applied
from rpdmw.perturb.repairs.lookalikes import disguises as twins

Maker = Callable[[str, Random], str]

# Whole words only, not the parts of an address, a handle or a number.
_WORD = regex.compile(r"(?<![^\s\"'(“])(\p{L}{2,30})(?=[,.:;!?\"')”]*+(?:\s|$))( (?=\p{L}))?")
_LEAST_LETTERS = 4
_SYMBOLS = {"a": "4@", "e": "3", "i": "1!", "o": "0", "s": "5$", "t": "7", "l": "1", "g": "9"}
_INVISIBLES = "\u200b\u200c\u200d\u2060\u00ad\ufeff"
_MARKS = "\u0301\u0308\u0323\u0336\u064b\u0652"
_TAGS = (("**", "**"), ("~~", "~~"), ("||", "||"), ("<b>", "</b>"), ("<i></i>", ""))
_STYLED_A = (0xFF41, 0x1D41A, 0x1D68A, 0x24D0)  # full-width, bold, monospace, circled
_EMOJI_A = (0x1F1E6, 0x1F170)  # regional indicators, and letters in filled squares
_RAISED = str.maketrans("abcdefghijklmnoprstuvwxyz", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_TURNED = str.maketrans(string.ascii_lowercase, "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz")


def _some(word: str, random: Random, choices: Callable[[str], Sequence[str] | None]) -> str:
    """Replace a third of the letters that have `choices`, and at least one."""
    options = {at: found for at, letter in enumerate(word) if (found := choices(letter))}
    letters = list(word)
    for at in random.sample(list(options), -(-len(options) // 3)):
        letters[at] = random.choice(options[at])
    return "".join(letters)


def _inserted(word: str, random: Random, text: str) -> str:
    at = random.randrange(1, len(word))
    return word[:at] + text + word[at:]


def _alphabet(word: str, first: int) -> str:
    return word.lower().translate({ord("a") + i: first + i for i in range(26)})


def _typo(word: str, random: Random) -> str:
    at, letter = random.randrange(1, len(word)), random.choice(string.ascii_lowercase)
    start, end = word[:at], word[at:]
    swapped = start + end[1:2] + end[0] + end[2:]
    slips = (start + end[1:], start + letter + end, start + letter + end[1:], swapped)
    return random.choice([slip for slip in slips if slip != word])


def _repeated(word: str, random: Random) -> str:
    if random.random() < 0.25:
        return "".join(2 * letter for letter in word)
    return _some(word, random, lambda letter: [letter * count for count in (3, 4, 6)])


def _without_vowels(word: str, random: Random) -> str:
    return word[0] + regex.sub("(?i)[aeiou]", random.choice(("", "", "*")), word[1:])


def _spaced(word: str, random: Random) -> str:
    share = random.choice((0.4, 1))
    spaced = word[0] + "".join(" " * (random.random() < share) + letter for letter in word[1:])
    return spaced if spaced != word else _inserted(word, random, " ")


def _emoji_letters(word: str, random: Random) -> str:
    first = random.choice((*_EMOJI_A, None))
    return _alphabet(word, first) if first else word.lower().translate(_RAISED)


def _marked_up(word: str, random: Random) -> str:
    at, (opening, closing) = random.randrange(1, len(word)), random.choice(_TAGS)
    return word[:at] + opening + word[at : at + 2] + closing + word[at + 2 :]


def _escaped(word: str, random: Random) -> str:
    form = random.choice(("&#{:d};", "&#x{:x};", "%{:02X}"))
    return _some(word, random, lambda letter: [form.format(ord(letter))] * letter.isascii())


def _mojibake(word: str, random: Random) -> str:
    return f"‘{word}’".encode().decode("cp1252", errors="replace")


def _turned(word: str, random: Random) -> str:
    back = word[::-1]
    return random.choice((back, back.lower().translate(_TURNED), f"\u202e{back}\u202c"))


JOINED = "joined words"
FAMILIES: dict[str, Maker] = {
    "typos": _typo,
    "digits and symbols": lambda word, random: _some(word, random, _SYMBOLS.get),
    "look-alike letters": lambda word, random: _some(word, random, twins),
    "styled letters": lambda word, random: _alphabet(word, random.choice(_STYLED_A)),
    "invisible characters": lambda word, random: _inserted(
        word, random, random.choice(_INVISIBLES)
    ),
    "repeated letters": _repeated,
    "missing vowels": _without_vowels,
    "separators": lambda word, random: random.choice("./-_*|~👏🔥").join(word),
    "uneven spacing": _spaced,
    JOINED: lambda word, random: word,  # it loses the space that follows
    "emoji letters": _emoji_letters,
    "emoji touching a word": lambda word, random: word + random.choice("😭😍🔥💀") * 2,
    "markup inside a word": _marked_up,
    "escapes": _escaped,
    "mojibake": _mojibake,
    "stray marks": lambda word, random: _some(word, random, lambda c: [c + m for m in _MARKS]),
    "turned or reversed": _turned,
}


def disguise(text: str, family: str, random: Random, share: float = 0.5) -> str:
    """`text` with that `share` of its longer words, and at least one, disguised in one way."""
    if family not in FAMILIES:
        raise unknown("family of disguise", family, FAMILIES)
    words = [word for word in _WORD.finditer(text) if word[2] or family != JOINED]
    words = [word for word in words if len(word[1]) >= _LEAST_LETTERS] or words
    count = min(len(words), max(1, round(share * len(words))))
    chosen = [words[at] for at in sorted(random.sample(range(len(words)), count))]
    make, group = FAMILIES[family], 0 if family == JOINED else 1
    return applied(text, [(*word.span(group), make(word[1], random)) for word in chosen])


HIDINGS: dict[str, Callable[[str], str]] = {
    "tag characters": lambda text: "".join(chr(0xE0000 + ord(c)) for c in text if ord(c) < 0x100),
    "variation selectors": lambda text: "".join(
        chr(0xFE00 + byte if byte < 16 else 0xE00F0 + byte)
        for byte in text.encode(errors="replace")
    ),
    "Base64": lambda text: " " + base64.b64encode(text.encode(errors="replace")).decode(),
}


def hide(text: str, cover: str, random: Random) -> str:
    """`cover`, with `text` hidden after it in one of those ways."""
    return cover + random.choice(list(HIDINGS.values()))(text)
