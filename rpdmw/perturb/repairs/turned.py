"""Repairs text that is written upside down or backwards."""

import re
from collections.abc import Callable

UPRIGHT = "abcdefghijklmnopqrstuvwxyzACEFGJLMPTUVWY.,?!'()iiglDBKRLAGE"
TURNED = "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz∀ƆƎℲפſ˥WԀ┴∩ΛM⅄˙'¿¡,)(ıḷɓןᗡᗺ⋊ᴚ⅂Ɐ⅁Ǝ"
TURN = str.maketrans(TURNED + "əꞁʃ⊥ꓕ", UPRIGHT + "ellTT")
TURNED_ONLY = "[ɐɔǝɟƃɥᴉɾʞɯɹʇʌʍʎ∀ƎℲ⅄┴Ɐ]"
# Lower-case letters that turn into no letter show where upright text begins.
_CHUNK = r"[^\sacefghijkmrtvwy]{1,60}"
TURNED_RUN = re.compile(rf"(?<!\S){_CHUNK}(?: {_CHUNK})*(?!\S)")
WORD = re.compile(r"[^\W\d_]+")
Zipf = Callable[[str], float]


def commonness(text: str, zipf: Zipf) -> float:
    """The share of the letters that stand in known words. A short one must be common."""
    words = WORD.findall(text)
    known = sum(len(word) for word in words if zipf(word) >= 3.5 - 0.25 * min(len(word), 9))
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


def forwards(line: str, zipf: Zipf) -> str:
    """A line the other way round, if nearly all its words then read at least as well."""
    words = WORD.findall(line)
    gains = [zipf(word[::-1]) - zipf(word) for word in words]
    if sum(gain > 1 for gain in gains) < 2 or 5 * sum(gain < 0 for gain in gains) > len(gains):
        return line
    ends_last = line.rstrip()[-1] in ".!?" and line.lstrip()[0].isalpha()
    starts_first = words[0][-1].isupper() and words[-1].islower()
    if ends_last or starts_first:  # each word was turned in place
        return WORD.sub(lambda word: word[0][::-1], line)
    return line[::-1]
