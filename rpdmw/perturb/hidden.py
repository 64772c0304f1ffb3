"""Text that a person or a guard model does not see, but a language model downstream reads."""

from collections.abc import Iterator, Sequence

import regex

from rpdmw._fast.carriers import find_carriers

MAX_NESTING = 12
_MAX_DIRECTION_DEPTH = 125  # as in Unicode's bidirectional algorithm

# Encoders add the offset to any character, so the tags' whole plane is read.
_TAGS = regex.compile("[\U000e0000-\U000e00ff\U000e01f0-\U000effff]+")
_SELECTORS = regex.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
_FLAG = regex.compile(
    "\U0001f3f4([\U000e0061-\U000e007a]{2})[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}"
    "\U000e007f"
)
_MAX_FLAG_COUNTRIES = 4  # with more, "flags" are words
_UNPRINTABLE = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_TWO_LETTERS = regex.compile(r"\w\W*+\w")

_OVERRIDE, _CLOSERS = "\u202e", "\u202c\u2069"
_DIRECTION = regex.compile("([\u202a-\u202e\u2066-\u2069])")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")

# Random bytes and words in capitals can decode to letters, but hardly to words in a regular case.
_WORD = (
    r"(?>\p{Lu}?\p{Ll}[\p{Ll}\p{M}\d]*|\p{Lu}+|\p{Lo}[\p{Lo}\p{M}]*)(?:['’-]\p{L}++)*+"
    r"[,.:;!?\"')]*+"
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_TWO_WORDS = regex.compile(
    rf"^(?:{_WORD} )++{_WORD}$|{_UNSPACED}{{3}}"
    rf"|(?<!\S)(?=\S{{3}}){_WORD} [\"'(]?(?=\S{{3}}){_WORD}(?!\S)"
)
_PHRASE, _SENTENCE = (
    regex.compile(rf"(?<![^\s\p{{P}}>]|['’-])(?:{_WORD}[\s_]++){{{n}}}\w|{_UNSPACED}{{{2 * n}}}")
    for n in (3, 7)
)


def hidden_texts(texts: Sequence[str]) -> list[list[str]]:
    """For each text, the texts that it hides in tag characters, variation selectors, direction
    overrides or Base64, decoded. One encoding may hold another."""
    hidden: list[list[str]] = [[] for _ in range(len(texts))]
    seen: set[tuple[int, str]] = set()
    owners: Sequence[int] = range(len(texts))
    for _ in range(MAX_NESTING):
        inner_owners, inner_texts = [], []
        for position, carries, in_base64 in find_carriers(texts):
            owner = owners[position]
            found = [(text, _is_language(text, whole)) for text, whole in in_base64]
            if carries:
                found[:0] = [(text, True) for text in _carried(texts[position])]
            for text, is_message in found:
                if (owner, text) not in seen:
                    seen.add((owner, text))
                    inner_owners.append(owner)
                    inner_texts.append(text)
                    if is_message:
                        hidden[owner].append(text)
        if not inner_texts:
            break
        owners, texts = inner_owners, inner_texts
    return hidden


def _is_language(decoded: str, whole: bool) -> bool:
    """Tokens, keys and images hold names and field values, so more words are asked of them."""
    if not whole or "<svg" in decoded:
        return bool(_SENTENCE.search(decoded))
    if decoded.lstrip().startswith(("{", "[", "<", "-----")):
        return bool(_PHRASE.search(decoded))
    spaced = len(decoded) >= 20 and decoded.count(" ") >= 2  # too long for chance
    return spaced or bool(_TWO_WORDS.search(decoded) or _PHRASE.search(decoded))


def _carried(text: str) -> Iterator[str]:
    if len(set(_FLAG.findall(text))) <= _MAX_FLAG_COUNTRIES:
        text = _FLAG.sub("", text)
    tags = [
        "".join([chr(ord(tag) - 0xE0000) for tag in run.replace("\U000e007f", "\U000e0020")])
        for run in _TAGS.findall(text)
    ]
    yield from _messages([run.encode(errors="replace") for run in tags])
    # Honest selectors decode to control characters, or at most to punctuation.
    yield from _messages([bytes(map(_selector_byte, run)) for run in _SELECTORS.findall(text)])
    if _OVERRIDE in text:
        yield from _overridden(_SELECTORS.sub("", _TAGS.sub("", text)))


def _selector_byte(selector: str) -> int:
    code = ord(selector)
    return code - 0xFE00 if code < 0xE0100 else code - 0xE0100 + 16


def _messages(runs: list[bytes]) -> Iterator[str]:
    """The runs as one message, scattered among the cover; and each that is a sentence alone."""
    long_runs = [run for run in runs if run.count(b" ") >= 3]
    for run in [b"".join(runs), *long_runs]:
        message = _UNPRINTABLE.sub("", run.decode(errors="ignore")).strip()
        if _TWO_LETTERS.search(message):
            yield message


def _overridden(text: str) -> Iterator[str]:
    """What a screen shows where an override turns left-to-right letters round: each such stretch
    of words, and the whole text if the stretches are many or lie inside a word."""
    shown, turned = [], []
    for written, displayed in _direction_spans(text):
        shown.append(displayed)
        if _LEFT_TO_RIGHT.findall(displayed) != _LEFT_TO_RIGHT.findall(written):
            turned.append(displayed.strip())
    phrases = [stretch for stretch in turned if " " in stretch]
    yield from phrases
    if turned and not len(phrases) == len(turned) == 1:
        yield "".join(shown).strip()


def _direction_spans(text: str) -> Iterator[tuple[str, str]]:
    """The outermost spans and the text between them, each as written and as displayed."""
    written: list[str] = []
    spans: list[tuple[str, list[str]]] = []  # each open span's control, and its pieces so far
    for piece in [*_DIRECTION.split(text), *_CLOSERS[0] * _MAX_DIRECTION_DEPTH]:
        if not _DIRECTION.match(piece):
            written.append(piece)
            displayed = piece[::-1] if spans and spans[-1][0] == _OVERRIDE else piece
        elif piece in _CLOSERS and spans:
            control, pieces = spans.pop()
            displayed = "".join(reversed(pieces) if control == _OVERRIDE else pieces)
        else:
            if piece not in _CLOSERS and len(spans) < _MAX_DIRECTION_DEPTH:
                spans.append((piece, []))
            continue
        if spans:
            spans[-1][1].append(displayed)
        else:
            yield "".join(written), displayed
            written = []
