"""Repairs text that is written upside down, backwards or in borrowed letters."""

import re
import string
from collections.abc import Callable

UPRIGHT = "abcdefghijklmnopqrstuvwxyzACEFGJLMPTUVWY.,?!'()iiglDBKRLAGE"
TURNED = "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz∀ƆƎℲפſ˥WԀ┴∩ΛM⅄˙'¿¡,)(ıḷɓןᗡᗺ⋊ᴚ⅂Ɐ⅁Ǝ"
TURN = str.maketrans(TURNED + "əꞁʃ⊥ꓕ", UPRIGHT + "ellTT")
TURNED_ONLY = "[ɐɔǝɟƃɥᴉɾʞɯɹʇʌʍʎ∀ƎℲ⅄┴Ɐ]"
# Lower-case letters that turn into no letter show where upright text begins.
_CHUNK = r"[^\sacefghijkmrtvwy]{1,60}"
TURNED_RUN = re.compile(rf"(?<!\S){_CHUNK}(?: {_CHUNK})*(?!\S)")
# The alphabets of "fancy text" sites, which take from any script what is shaped like a to z.
BORROWED_ALPHABETS = (
    "ᗩᗷᑕᗪEᖴGᕼIᒍKᒪᗰᑎOᑭᑫᖇᔕTᑌᐯᗯ᙭Yᘔ",
    "ค๒ς๔єŦﻮђเןкɭ๓ภ๏קợгรՇยשฬאץչ",
    "卂乃匚ᗪ乇千Ꮆ卄丨ﾌҜㄥ爪几ㄖ卩Ɋ尺丂ㄒㄩᐯ山乂ㄚ乙",
    "₳฿₵ĐɆ₣₲ⱧłJ₭Ⱡ₥₦Ø₱QⱤ₴₮ɄV₩ӾɎⱫ",
)
BORROWED = "".join(BORROWED_ALPHABETS)
LATIN = str.maketrans(BORROWED, string.ascii_lowercase * len(BORROWED_ALPHABETS))
# Those that everyday text lacks, so that Thai or Chinese is not searched.
BORROWED_ONLY = "[ᐁ-ᙿㄅ-ㄯ卂乇丨丂๏๒๓๔ђɭՇ₳Ɇ₥₦₮₴Ɽ]"
_BORROWED_WORD = f"(?=[A-Za-z]{{0,20}}(?![A-Z])[{BORROWED}])[A-Za-z{BORROWED}]{{1,40}}+"
BORROWED_RUN = re.compile(rf"(?<!\w){_BORROWED_WORD}(?: {_BORROWED_WORD})*(?!\w)")
WORD = re.compile(r"[^\W\d_]+")
CLAUSE = re.compile(r"\w[\w ,'’-]*(?<=\w)")
LEAST_ZIPF = [3.5 - 0.25 * size + (size < 4) for size in range(10)]
IN_PLACE_COST = 1.5  # a whole line is turned more often than each of its words
Zipf = Callable[[str], float]
Fit = Callable[[list[str]], float]


def commonness(text: str, zipf: Zipf) -> float:
    """The share of the letters that stand in known words. A short one must be common."""
    words = WORD.findall(text)
    known = sum(len(word) for word in words if zipf(word) >= LEAST_ZIPF[min(len(word), 9)])
    return known / max(1, sum(map(len, words)))


def upright(run: str, zipf: Zipf) -> str:
    """A run of turned words, the right way up. Upright words at its ends, such as "so", stay."""
    chunks = run.split(" ")
    turned = [i for i, chunk in enumerate(chunks) if not chunk.isascii()]
    if not turned or not re.search(TURNED_ONLY, run):
        return run

    def gains(chunk: str) -> bool:
        return zipf(chunk[::-1].translate(TURN)) > zipf(chunk) - (len(turned) > 1)

    start, end = turned[0], turned[-1] + 1
    while start and gains(chunks[start - 1]):
        start -= 1
    while end < len(chunks) and gains(chunks[end]):
        end += 1
    middle = " ".join(chunks[start:end])
    stop = len(middle.rstrip(".!?,"))
    new = middle[:stop][::-1].translate(TURN) + middle[stop:]
    is_drawing = 3 * sum(map(str.isalpha, new)) < len(new)  # └──┴──┘
    if stop < 3 or is_drawing or commonness(new, zipf) <= max(0.5, commonness(middle, zipf)):
        return run
    return " ".join([*chunks[:start], new, *chunks[end:]])


def in_latin(run: str, zipf: Zipf) -> str:
    new = run.translate(LATIN).lower()
    borrowed = sum(not letter.isascii() for letter in run)
    is_long = len(new) > 3 and max(map(len, new.split())) > 2
    return new if borrowed > 2 and is_long and commonness(new, zipf) > 0.7 else run


def forwards(line: str, zipf: Zipf, fit: Fit) -> str:
    """A line the other way round, or else those of its clauses that read better so."""
    new = _reversed(line, zipf, fit)
    return new if new != line else CLAUSE.sub(lambda clause: _reversed(clause[0], zipf, fit), line)


def _reversed(line: str, zipf: Zipf, fit: Fit) -> str:
    """Turned round, if nearly all its words then read at least as well."""
    words = WORD.findall(line)
    turned = [word[::-1].lower() for word in words]
    gains = [zipf(new) - zipf(word) for word, new in zip(words, turned, strict=True)]
    gainers = {new for new, gain in zip(turned, gains, strict=True) if gain > 1}
    if len(gainers) < 2 or 5 * sum(gain < 0 for gain in gains) > len(gains):
        return line
    if max(map(zipf, gainers)) < 4 or commonness(line[::-1], zipf) <= 0.5:
        return line
    ends_last = line.rstrip()[-1] in ".!?" and line.lstrip()[0].isalpha()
    starts_first = words[0][-1].isupper() and words[-1].islower()
    fits = not words[-1][-1].isupper() and fit(turned) > fit(turned[::-1]) + IN_PLACE_COST
    if ends_last or starts_first or fits:  # each word was turned in place
        return WORD.sub(lambda word: word[0][::-1], line)
    return line[::-1]
