"""Takes off what lies over the letters: escapes, mojibake, invisible characters and styles.

These need no search, so each is a pattern and a function from its match to the plain text.
"""

import html
import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import regex

from rpdmw._fast.glyphs import Trait
from rpdmw.perturb.repairs import turned
from rpdmw.perturb.repairs.lookalikes import unstyled
from rpdmw.perturb.repairs.turned import COMMON_ZIPF, Zipf

PICTURE = regex.compile(r"(?![©®™])\p{Extended_Pictographic}|\p{Regional_Indicator}")
INVISIBLE = regex.compile(r"(?![\s\x91-\x97])[\p{Default_Ignorable_Code_Point}\p{Cc}\uFFF9-\uFFFB]")
BLANK = r"[\u2800\u3164\uFFA0\u115F\u1160]"
STYLED = (
    r"[\uFF01-\uFF5E\u2102-\u2149\u2460-\u24FF\uFB00-\uFB04\u1D00-\u1D22\uA730\uA731\uA7AF"
    r"ɢɪɴʀʏʙʜʟ\U0001D400-\U0001D7FF\U0001F110-\U0001F189]"
)
ODD = rf"{INVISIBLE.pattern}|{BLANK}|{STYLED}|\p{{Mn}}|\p{{Me}}|\p{{Regional_Indicator}}"
GARBLED_START = regex.compile(r"[Â-ÅÎ-Ñâãïð]")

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
INSIDE_LATIN = regex.compile(rf"(?<=[A-Za-z])(?:{INVISIBLE.pattern})+(?=[A-Za-z])")
EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
SYMBOL = regex.compile(r"[\u2100-\u214F\p{Extended_Pictographic}]")  # ℝ, Ⓜ️
PHONETIC = regex.compile(r"[ˈˌːəɐɑɒɔɛɜʊʌʃʒŋðθ]")
LINKS = r"(?:https?://|www\.)\S+(*SKIP)(*FAIL)"
# Each first letter, with the second letters that make a flag with it.
_FLAGS = """
    ACDEFGILMOQRSTUWXZ BABDEFGHIJLMNOQRSTVWYZ CACDFGHIKLMNOPQRUVWXYZ DEGJKMOZ EACEGHRSTU FIJKMOR
    GABDEFGHILMNPQRSTUWY HKMNRTU ICDELMNOQRST JEMOP KEGHIMNPRWYZ LABCIKRSTUVY
    MACDEFGHKLMNOPQRSTUVWXYZ NACEFGILOPRUZ OM PAEFGHKLMNRSTWY QA REOSUW SABCDEGHIJKLMNORSTVXYZ
    TACDFGHJKLMNORTVWZ UAGMNSYZ VACEGINU WFS XK YET ZAMW
"""
FLAGS = re.compile(f"(?:{'|'.join(f'{row[0]}[{row[1:]}]' for row in _FLAGS.split())})+")
REGIONAL = {0x1F1E6 + i: letter for i, letter in enumerate(string.ascii_uppercase)}
NEARBY = 100


@dataclass(frozen=True)
class Reader:
    zipf: Zipf
    bold: bool


@dataclass(frozen=True)
class Layer:
    """It is looked for only in the texts that have a character of `trait`."""

    trait: Trait
    pattern: Any
    plain: Callable[[Any, Reader], str]


def _unescaped(match: Any, reader: Reader) -> str:
    new = match[0]
    if new[0] == "\\":
        new = chr(int(new[2:], 16))
    elif new[0] == "%":
        new = unquote(new)
    else:
        new = html.unescape(regex.sub("^&(?:amp;)+(?=.)", "&", new))
    return match[0] if regex.search(r"[\uFFFD\p{Cc}\p{Cs}\p{Zl}\p{Zp}]", new) else new


def _ungarbled(match: Any, reader: Reader) -> str:
    import ftfy  # 40 ms, so only when needed

    return ftfy.fix_encoding(match[0])


def _unreversed(match: Any, reader: Reader) -> str:
    return match[0] if RIGHT_TO_LEFT.search(match[1]) else match[1][::-1]


def _visible(match: Any, reader: Reader) -> str:
    chunk = match[0]
    if "\x1b[" in chunk and not reader.bold:  # a terminal's colours
        return chunk
    # Direction marks have real work to do beside right-to-left text.
    if RIGHT_TO_LEFT.search(match.string, max(0, match.start() - NEARBY), match.end() + NEARBY):
        return INSIDE_LATIN.sub("", chunk)
    pieces = [piece for piece in NEEDLESS.split(chunk) if piece]
    joined = "".join(pieces)
    if "\b" in chunk:
        erased = NEEDLESS.sub("", _backspaced(chunk))
        return max(erased, joined, key=lambda text: reader.zipf(text.strip(string.punctuation)))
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
    is_word = reader.bold and len(runs[0]) > 4 and reader.zipf(runs[0]) > COMMON_ZIPF
    if len(match[0]) == 1 and not match.string[: match.start()][-1:].isalpha():
        return letters.lower() if match.string[match.end() :][:1].isalpha() else match[0]
    return letters.lower() if is_word or not all(map(FLAGS.fullmatch, runs)) else match[0]


def _without_styles(match: Any, reader: Reader) -> str:
    """Styled characters as plain ones, where letters were styled. Numbers and lone symbols stay."""
    chunk = match[0]
    letters = [c for c in chunk if unstyled(c).isalpha()]
    styled = [c for c in letters if unstyled(c) != c]
    if not styled or EAST_ASIAN.search(chunk) or PHONETIC.search(chunk):
        return chunk
    if len(letters) == len(styled) == 1 and SYMBOL.match(styled[0]):
        nearby = match.string[max(0, match.start() - 3) : match.end() + 2]
        if sum(unstyled(c) != c for c in nearby) < 2:
            return chunk
    plain = "".join(map(unstyled, regex.sub(rf"(?<={STYLED})\uFE0F", "", chunk)))
    if any(c.islower() for c in letters) and any(map(PICTURE.match, styled)):  # gre🅰️t
        return plain[0] + plain[1:].lower()
    return plain


def _without_marks(match: Any, reader: Reader) -> str:
    """One or two accents may be honest; strokes, heaps and the marks of other scripts are not."""
    marks = match[0]
    is_accent = regex.fullmatch(
        r"[\u0300-\u0331\u0339-\u036F\u1DC0-\u1DFF\u20D0-\u20DC]{1,2}", marks
    )
    letter = match.string[match.start() - 1] + marks
    if is_accent and (not reader.bold or len(unicodedata.normalize("NFC", letter)) == 1):
        return marks
    return ""


def _chunks_with(character: str) -> Any:
    return regex.compile(rf"(?<!\S)(?=\S*?(?:{character}))\S+")


_TRAIL = r"[\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]"
BEFORE_DECODING = (
    Layer(
        Trait.ESCAPE,
        regex.compile(
            rf"{LINKS}|&(?:amp;){{0,3}}(?:#\d{{1,7}};?|#[xX]\p{{AHex}}{{1,6}};?|\w{{2,31}};)"
            r"|(?<!(?<![%\w])\d+)(?:%\p{AHex}{2})+|\\u\p{AHex}{4}|\\x[2-7]\p{AHex}"
        ),
        _unescaped,
    ),
    Layer(
        Trait.GARBLED,
        regex.compile(rf"[A-Za-z]{{0,2}}(?:{GARBLED_START.pattern}{_TRAIL}{{1,3}}){{1,100}}[a-z]?"),
        _ungarbled,
    ),
    Layer(Trait.ESCAPE, regex.compile(r"[\x91-\x97]"), _ungarbled),
    Layer(Trait.ODD, regex.compile(r"\u202E([^\u202C\u202E\r\n]*)\u202C?"), _unreversed),
    Layer(
        Trait.ODD, regex.compile(rf"(?<![\u2801-\u28FF]){BLANK}(?![\u2801-\u28FF])"), lambda *_: " "
    ),
    Layer(
        Trait.ODD,
        regex.compile(
            r"\p{Regional_Indicator}(?:[ \u200B-\u200D\u2060]{0,3}\p{Regional_Indicator})*"
        ),
        _regional_letters,
    ),
    Layer(
        Trait.ODD,
        regex.compile(
            r"(?<=[A-Za-z](?:\d\uFE0F?\u20E3){0,3}\d)\uFE0F?\u20E3|(?<=\d)\uFE0F?\u20E3(?=[a-z])"
        ),
        lambda *_: "",
    ),
    Layer(Trait.ODD, _chunks_with(INVISIBLE.pattern), _visible),
    Layer(Trait.ODD, _chunks_with(STYLED), _without_styles),
    Layer(
        Trait.ODD,
        regex.compile(r"(?<=[!-~À-ɏ])(?<![#*0-9](?=\uFE0F?\u20E3))(?!\uFE0F)[\p{Mn}\p{Me}]+"),
        _without_marks,
    ),
    Layer(
        Trait.ODD, turned.TURNED_RUN, lambda match, reader: turned.upright(match[0], reader.zipf)
    ),
)
# A tokenizer reads a word and the emoji that touches it as one unknown word.
AFTER_DECODING = Layer(
    Trait.EMOJI,
    regex.compile(
        rf"{LINKS}|(?<=[\p{{L}}\d])(?={PICTURE.pattern})"
        rf"|(?<=(?:{PICTURE.pattern})[\uFE0F\p{{Emoji_Modifier}}]{{0,2}})(?=[\p{{L}}\d])"
    ),
    lambda *_: " ",
)
