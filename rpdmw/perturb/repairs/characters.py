"""Takes off what lies over the letters: escapes, mojibake, invisible characters and styles.

These need no search, so each is a pattern and a function from its match to the plain text.
"""

import html
import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

import regex

from rpdmw._fast.decoder import Trait
from rpdmw.perturb.repairs import turned
from rpdmw.perturb.repairs.lookalikes import unstyled
from rpdmw.perturb.repairs.turned import Fit, Zipf

PICTURE = regex.compile(r"(?![©®™])\p{Extended_Pictographic}|\p{Regional_Indicator}")
INVISIBLE = regex.compile(r"(?![\s\x91-\x97])[\p{Default_Ignorable_Code_Point}\p{Cc}\uFFF9-\uFFFB]")
BLANK = r"[\u2800\u3164\uFFA0\u115F\u1160]"
STYLED = (
    r"[\uFF01-\uFF5E\u2102-\u2149\u2460-\u24FF\uFB00-\uFB04\u1D00-\u1D22\uA730\uA731\uA7AF"
    r"ɢɪɴʀʏʙʜʟ\U0001D400-\U0001D7FF\U0001F110-\U0001F189]"
)
RAISED = r"[\u02B0-\u02B8\u02E1-\u02E3\u1D2C-\u1D6A\u1D9C-\u1DBB\u2071\u207F\u2090-\u209C\u2C7C]"
TATWEEL = "\u0640"  # it stretches an Arabic word
GARBLED_START = r"[Â-ÅÎ-Ñâãïð]"
TRAITS = {
    Trait.ESCAPE: regex.compile(r"[&%\\]"),
    Trait.TAG: regex.compile(r"[<\[]"),
    Trait.GARBLED: regex.compile(GARBLED_START),
    Trait.RARE: regex.compile(rf"{BLANK}|[\x91-\x97\u202E{TATWEEL}]"),
    Trait.REGIONAL: regex.compile(r"\p{Regional_Indicator}"),
    Trait.INVISIBLE: INVISIBLE,
    Trait.STYLED: regex.compile(f"{STYLED}|{RAISED}"),
    Trait.MARK: regex.compile(r"(?!\uFE0F)[\p{Mn}\p{Me}]"),
    Trait.TURNED: regex.compile(f"{turned.TURNED_ONLY}|{turned.BORROWED_ONLY}"),
    Trait.EMOJI: PICTURE,
}

# These scripts spell with joiners, zero-width spaces and variation selectors.
_NEEDS_INVISIBLES = (
    r"[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}\u0900-\u109F\p{Khmer}\p{Mongolian}\p{Han}]"
)
_EMOJI = (
    r"[#*0-9]\uFE0F?\u20E3|\U0001F3F4[\U000E0061-\U000E007A]{4,6}\U000E007F"
    r"|\p{Extended_Pictographic}\uFE0F?\p{Emoji_Modifier}?[\uFE0E\uFE0F]?"
    r"(?:\u200D(?=\p{Extended_Pictographic}))?"
)
NEEDLESS = regex.compile(
    rf"(?:{_EMOJI}|(?:{INVISIBLE.pattern})?(?=\P{{M}}){_NEEDS_INVISIBLES}\p{{M}}*"
    rf"(?:{INVISIBLE.pattern}){{0,2}})(*SKIP)(*FAIL)|{INVISIBLE.pattern}"
)
RIGHT_TO_LEFT = regex.compile(r"(?:(?=\p{L})[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}]){2}")
DIRECTION = regex.compile(r"\p{Bidi_Control}")
AS_PICTURE = re.compile(r"(?<=[A-Za-z])\uFE0F")
INSIDE_LATIN = regex.compile(rf"(?<=[A-Za-z])(?:{INVISIBLE.pattern})+(?=[A-Za-z])")
EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
FULL_WIDTH = re.compile(r"[\uFF01-\uFF5E]")
# Styled letters that honestly stand alone: ℝ, 𝑥, ⓐ, 🅰️.
SYMBOL = regex.compile(r"[\u2100-\u214F\u249C-\u24E9\U0001D400-\U0001D7CB\U0001F170-\U0001F17F]")
TERM = regex.compile(rf"(?:{STYLED}[ .\-_*]){{2,}}{STYLED}|[^\s\p{{P}}\p{{Sm}}]+")
PHONETIC = regex.compile(r"[ˈˌːəɐɑɒɔɛɜʊʌʃʒŋðθ]|^[/\[][a-zæɡ]*ɪ[a-zæɡɪ]*[/\]]")
FIELD = re.compile(r"[^\x01\x1c-\x1f]+")  # between the separators of a record
IN_LINK = re.compile(r"(?:https?://|www\.)\S*$")
_OPENING = (
    r"(?:(?<=<)(?!br\b)\w{1,10}(?: [^<>\r\n]{0,80})?>|(?<=\[)\w{1,10}(?:=[^][\r\n]{0,80})?\])"
)
# HTML or BBCode, around some letters or none. One class comes first, which `re` finds quickly.
TAGS = re.compile(
    rf"[<\[](?:{_OPENING}(?:[<\[]{_OPENING}){{0,3}}([^\W\d_]{{0,40}})"
    r"(?:</\w{1,10}>|\[/\w{1,10}\]){1,4}|(?<=<)(?:!--[^<>\r\n]{0,80}-->|wbr ?/?>))"
)
REST_OF_DOMAIN = regex.compile(r"[\w-]{0,63}+\.[a-z]{2,63}+(?!\w)")
NOT_TEXT = regex.compile(r"[\uFFFD\p{Cc}\p{Cs}\p{Zl}\p{Zp}]")
ACCENTS = re.compile(
    r"[\u0300-\u0331\u0339-\u036F\u0483-\u0487\u1DC0-\u1DFF\u20D0-\u20DC"
    r"\u2DE0-\u2DFF\uA674-\uA67D]{1,2}"
)
# Each first letter, with the second letters that make a flag with it.
_FLAGS = """
    ACDEFGILMOQRSTUWXZ BABDEFGHIJLMNOQRSTVWYZ CACDFGHIKLMNOPQRUVWXYZ DEGJKMOZ EACEGHRSTU FIJKMOR
    GABDEFGHILMNPQRSTUWY HKMNRTU ICDELMNOQRST JEMOP KEGHIMNPRWYZ LABCIKRSTUVY
    MACDEFGHKLMNOPQRSTUVWXYZ NACEFGILOPRUZ OM PAEFGHKLMNRSTWY QA REOSUW SABCDEGHIJKLMNORSTVXYZ
    TACDFGHJKLMNORTVWZ UAGMNSYZ VACEGINU WFS XK YET ZAMW
"""
FLAGS = re.compile(f"(?:{'|'.join(f'{row[0]}[{row[1:]}]' for row in _FLAGS.split())})+")
REGIONAL = {0x1F1E6 + i: letter for i, letter in enumerate(string.ascii_uppercase)}
NEARBY, BESIDE = 100, 12
COMMON_ZIPF = 3.0
CACHED_CHUNKS = 4096


@dataclass(frozen=True)
class Reader:
    zipf: Zipf
    fit: Fit
    bold: bool


@dataclass(frozen=True)
class Layer:
    """It is looked for only in the texts that have a character of `trait`."""

    trait: Trait
    pattern: Any
    plain: Callable[[Any, Reader], str]


def _in_link(match: Any) -> bool:
    before = match.string[max(0, match.start() - 3 * NEARBY) : match.start()]
    return IN_LINK.search(before.rpartition(" ")[2]) is not None


def _letters_around(match: Any) -> tuple[str, str]:
    text, (start, end) = match.string, match.span()
    sides = text[max(0, start - NEARBY) : start][::-1], text[end : end + NEARBY]
    before, after = ("".join(takewhile(str.isalpha, side)) for side in sides)
    return before[::-1], after


def _unescaped(match: Any, reader: Reader) -> str:
    new = match[0]
    if _in_link(match):
        return new
    if new[0] == "\\":
        new = chr(int(new[2:], 16))
    elif new[0] == "%":
        new = unquote(new)
    else:
        new = html.unescape(new)
    return match[0] if NOT_TEXT.search(new) else new


def _without_tags(match: Any, reader: Reader) -> str:
    """Tags inside a word. Honest ones stress some of its letters, or stand between two words."""
    text, (start, end) = match.string, match.span()
    is_letter = str.isalnum if reader.bold else str.isalpha
    sides = [is_letter(text[at : at + 1]) for at in (start - 1, end)]
    if match[1]:
        return match[1] if reader.bold and any(sides) else match[0]
    if all(sides) and not reader.bold:
        around = text[max(0, start - NEARBY) : start], text[end : end + NEARBY]
        before, after = (turned.WORD.findall(TAGS.sub("", side)) for side in around)
        return "" if reader.zipf(before[-1] + after[0]) >= COMMON_ZIPF else match[0]
    return "" if all(sides) else match[0]


def _without_lone_tags(match: Any, reader: Reader) -> str:
    """Tags that enclose nothing go if they part a word, and not if they part two."""
    if not reader.bold:
        return match[0]
    before, after = _letters_around(match)
    least = max(COMMON_ZIPF, min(reader.zipf(before), reader.zipf(after)))
    return "" if reader.zipf(before + after) > least else match[0]


def _without_keycap(match: Any, reader: Reader) -> str:
    """A keycap stays before a whole word, which it numbers."""
    is_first = not match.string[max(0, match.start() - 2) : match.start() - 1].strip()
    word = _letters_around(match)[1] if is_first and not reader.bold else ""
    return match[0] if len(word) > 1 and reader.zipf(word) > 4 else ""


def _ungarbled(match: Any, reader: Reader) -> str:
    return _fixed_encoding(match[0])


@lru_cache(CACHED_CHUNKS)
def _fixed_encoding(text: str) -> str:
    import ftfy  # 40 ms, so only when needed

    return ftfy.fix_encoding(text)


def _unreversed(match: Any, reader: Reader) -> str:
    return match[0] if RIGHT_TO_LEFT.search(match[1]) else match[1][::-1]


def _visible(match: Any, reader: Reader) -> str:
    chunk = match[0]
    if "\x1b[" in chunk and not reader.bold:  # a terminal's colours
        return chunk
    pieces = [piece for piece in INVISIBLE.split(chunk) if piece]
    if not all(map(str.isascii, pieces)):
        pieces = [piece for piece in NEEDLESS.split(chunk) if piece]
    # Direction marks have real work to do beside right-to-left text.
    if DIRECTION.search(chunk) and RIGHT_TO_LEFT.search(
        match.string, max(0, match.start() - NEARBY), match.end() + NEARBY
    ):
        return INSIDE_LATIN.sub("", chunk)
    joined = "".join(pieces)
    if "\b" in chunk:
        erased = NEEDLESS.sub("", _backspaced(chunk))
        return max(erased, joined, key=lambda text: reader.zipf(text.strip(string.punctuation)))
    is_record = len(FIELD.findall(chunk)) > 1 and not reader.bold
    if is_record and reader.zipf(joined.strip(string.punctuation)) < 7.5 - min(len(joined), 5):
        return FIELD.sub(lambda field: NEEDLESS.sub("", field[0]), chunk)
    # An invisible character may also stand in the place of a space.
    words = [piece.strip(string.punctuation) for piece in pieces]
    if len(words) > 1 and "-" not in chunk and reader.zipf("".join(words)) < 2.5:
        zipfs = [reader.zipf(word) - (2.5 if len(word) < 3 else 0) for word in words]
        if min(zipfs) > COMMON_ZIPF and max(map(len, words)) > 2:
            return " ".join(pieces)
    return joined


def _backspaced(chunk: str) -> str:
    kept: list[str] = []
    for character in chunk:
        if character == "\b":
            del kept[-1:]
        else:
            kept.append(character)
    return "".join(kept)


def _regional_letters(match: Any, reader: Reader) -> str:
    """Regional indicators as letters, unless they all pair up into flags."""
    letters = match[0].translate(REGIONAL)
    runs = re.findall("[A-Z]+", letters)
    is_word = reader.bold and len(runs[0]) > 2 and reader.zipf(runs[0]) > 8 - len(runs[0][:5])
    if len(letters) == 1:
        around = match.string[max(0, match.start() - 1) : match.end() + 1]
        return letters.lower() if any(map(str.isalpha, around)) else match[0]
    return letters.lower() if is_word or not all(map(FLAGS.fullmatch, runs)) else match[0]


def _has_styled_word(text: str, zipf: Zipf, least: int) -> bool:
    """A formula has none: its terms are short, all in one style, and seldom common words."""
    for term in TERM.findall(text):
        if sum(unstyled(c) != c for c in term) < least:
            continue
        word = "".join(unstyled(c) for c in term if c not in " .-_*\ufe0f")
        size = len(word) + any(c.isalpha() and not SYMBOL.match(c) for c in term)
        if size > 3 or (len(word) > 1 and zipf(word) > 8.5 - 1.5 * size):
            return True
    return False


def _without_styles(match: Any, reader: Reader) -> str:
    """Styled characters as plain ones, where letters were styled. Numbers and lone symbols stay."""
    chunk, text, (start, end) = match[0], match.string, match.span()
    if FULL_WIDTH.search(chunk) and EAST_ASIAN.search(text, max(0, start - 3), end + 3):
        return chunk
    if PHONETIC.search(chunk) and not SYMBOL.search(chunk):
        return chunk
    plain = "".join(forms := list(map(unstyled, chunk)))
    styled = [old for old, new in zip(chunk, forms, strict=True) if old != new and new.isalpha()]
    if not styled or (len(plain.encode("ascii", "ignore")) == 1 and EAST_ASIAN.search(chunk)):
        return chunk
    is_word = len(plain) > 3 and plain.isalpha()
    if not (reader.bold or is_word) and all(map(SYMBOL.match, styled)):
        parts = (chunk, 1), (text[max(0, start - BESIDE) : end + BESIDE], 2)
        if not any(_has_styled_word(part, reader.zipf, least) for part, least in parts):
            return chunk
    if PICTURE.search(chunk):  # gre🅰️t
        plain = AS_PICTURE.sub("", plain)
        return plain[0] + plain[1:].lower() if any(map(str.islower, chunk)) else plain
    return plain


def _without_marks(match: Any, reader: Reader) -> str:
    """One or two accents may be honest; strokes, heaps and the marks of other scripts are not."""
    marks = match[0]
    letter = match.string[match.start() - 1] + marks
    if REST_OF_DOMAIN.match(match.string, match.end()):  # a look-alike must not become real
        return marks
    if ACCENTS.fullmatch(marks) and (
        not reader.bold or len(unicodedata.normalize("NFC", letter)) == 1
    ):
        return marks
    return ""


def _in_latin(match: Any, reader: Reader) -> str:
    is_domain = REST_OF_DOMAIN.match(match.string, match.end())
    return match[0] if is_domain else turned.in_latin(match[0], reader.zipf)


def _chunks_with(character: str) -> Any:
    return regex.compile(rf"(?<!\S)(?=\S*?{character})\S+")


_TRAIL = r"[\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]"
_KEYCAP = r"\uFE0F?\u20E3"
_REGIONAL = r"\p{Regional_Indicator}"
BEFORE_DECODING = (
    Layer(
        Trait.ESCAPE,
        re.compile(
            r"&(?:#\d{1,7};?|#[xX][\da-fA-F]{1,6};?|\w{2,31};)"
            r"|%(?<!\b\d%)(?<!\b\d\d%)(?<!\b100%)[\da-fA-F]{2}(?:%[\da-fA-F]{2})*"
            r"|\\(?:u[\da-fA-F]{4}|x[2-7][\da-fA-F])",
            re.ASCII,
        ),
        _unescaped,
    ),
    Layer(
        Trait.GARBLED,
        re.compile(rf"[A-Za-z]{{0,2}}(?:{GARBLED_START}{_TRAIL}{{1,3}}){{1,100}}[a-z]?"),
        _ungarbled,
    ),
    Layer(Trait.TAG, TAGS, _without_tags),
    Layer(
        Trait.TAG,
        re.compile(r"<(?<=[^\W\d_]<)(?:/?\w{1,10} ?/?><){0,3}/?\w{1,10} ?/?>(?=[^\W\d_])"),
        _without_lone_tags,
    ),
    # Windows-1252's quotes and dashes, read as Latin-1.
    Layer(
        Trait.RARE,
        re.compile(r"[\x91-\x97]"),
        lambda match, reader: _fixed_encoding(match[0]) if reader.bold else match[0],
    ),
    Layer(Trait.RARE, re.compile(r"\u202E([^\u202C\u202E\r\n]*)\u202C?"), _unreversed),
    Layer(Trait.RARE, re.compile(rf"(?<![⠁-⣿]){BLANK}(?![⠁-⣿])"), lambda *_: " "),
    Layer(
        Trait.RARE,
        regex.compile(rf"(?<=[\p{{L}}\p{{M}}])(?<!{TATWEEL}){TATWEEL}++(?=\p{{L}})"),
        lambda match, reader: "" if reader.bold else match[0],
    ),
    Layer(
        Trait.REGIONAL,
        regex.compile(rf"{_REGIONAL}(?:[ \u200B-\u200D\u2060]{{0,3}}{_REGIONAL})*"),
        _regional_letters,
    ),
    Layer(
        Trait.MARK,
        regex.compile(rf"(?<=[A-Za-z](?:\d{_KEYCAP}){{0,3}}\d){_KEYCAP}|(?<=\d){_KEYCAP}(?=[a-z])"),
        _without_keycap,
    ),
    Layer(Trait.INVISIBLE, _chunks_with(INVISIBLE.pattern), _visible),
    Layer(
        Trait.STYLED,
        re.compile(rf"(?<!\w){RAISED}(?: ?{RAISED}){{2,}}"),  # not the index in Vₘₐₓ
        lambda match, _: unicodedata.normalize("NFKC", match[0]),
    ),
    Layer(Trait.STYLED, _chunks_with(STYLED), _without_styles),
    Layer(
        Trait.MARK,
        regex.compile(
            rf"(?<=[!-~À-ɏЁ-ё])(?!(?<=[#*\d]){_KEYCAP}|\uFE0F)[\p{{Mn}}\p{{Me}}]++"
            r"|(?<=[\u0300-\u036F] )[\u0300-\u036F]+|(?<=[Α-ӿ])[\u0332-\u0338]+"
        ),
        _without_marks,
    ),
    Layer(Trait.TURNED, turned.BORROWED_RUN, _in_latin),
    Layer(
        Trait.TURNED, turned.TURNED_RUN, lambda match, reader: turned.upright(match[0], reader.zipf)
    ),
)
# Tried on a text in which the decoder could read a word backwards.
BACKWARDS = Layer(
    Trait.LETTER,
    re.compile(r"[^\r\n]+"),
    lambda match, reader: turned.forwards(match[0], reader.zipf, reader.fit),
)
# A tokenizer reads a word and the emoji that touches it as one unknown word.
AFTER_DECODING = Layer(
    Trait.EMOJI,
    regex.compile(
        rf"(?<=[\p{{L}}\d])(?={PICTURE.pattern})"
        rf"|(?=[\p{{L}}\d])(?<=(?:{PICTURE.pattern})[\uFE0F\p{{Emoji_Modifier}}]{{0,2}})"
    ),
    lambda match, _: "" if _in_link(match) else " ",
)
