"""Finds words as spans of the original text.

A chunk is what lies between white space and HTML tags. A token is a run of letters and digits in
a chunk, with the marks that join them. A word is a token of letters, apostrophes and hyphens
alone, outside any URL, address or piece of code.
"""

import unicodedata

from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp

from rpdmw._fast.lexicon cimport Lexicon
from rpdmw._fast.text cimport (
    Cursor, Texts, as_texts, byte_at, char_at, characters_before, is_alpha, is_ascii_digit,
    is_ascii_letter, is_numeric, is_space, part, width,
)

cdef enum:
    LONGEST_TAG = 256
    LONGEST_INLINE_CODE = 200
    FIRST_MARK = 0x300
    LAST_MARK = 0x2100  # covers the combining accents and the vowel signs of Indic scripts

cdef bint MARKS[LAST_MARK]
for code in range(FIRST_MARK, LAST_MARK):
    MARKS[code] = unicodedata.category(chr(code))[0] == "M"


cdef inline bint is_letter(Py_UCS4 c) noexcept nogil:
    if c < 128:
        return is_ascii_letter(c)
    return is_alpha(c) or <int>c < LAST_MARK and MARKS[<int>c]


cdef Py_ssize_t tag_size(View text, Py_ssize_t at) noexcept nogil:
    """The size of the HTML tag at `at`, or 0. Prose between angle brackets is no tag."""
    cdef Py_ssize_t i = at + 1 + (byte_at(text, at + 1) == b"/")
    cdef bint prose = False, attribute = False
    cdef uint8_t byte
    if byte_at(text, at) != b"<" or not is_ascii_letter(byte_at(text, i)):
        return 0
    while is_ascii_letter(byte_at(text, i)) or is_ascii_digit(byte_at(text, i)):
        i += 1
    for i in range(i, min(at + LONGEST_TAG, text.size)):
        byte = text.data[i]
        if byte == b">":
            return i + 1 - at if attribute or not prose else 0
        if byte == b"<":
            break
        attribute |= byte == b"="
        prose |= byte != b" " and byte != b"/"
    return 0


cdef Py_ssize_t code_size(View text, Py_ssize_t at) noexcept nogil:
    """The size of the Markdown code that opens with the backtick at `at`, or 0."""
    cdef Py_ssize_t i
    cdef const uint8_t* close
    if byte_at(text, at + 1) == b"`" and byte_at(text, at + 2) == b"`":
        for i in range(at + 3, text.size - 2):
            if memcmp(text.data + i, b"```", 3) == 0:
                return i + 3 - at
        return 0
    if byte_at(text, at + 1) <= b" " or byte_at(text, at + 1) == b"`":
        return 0
    close = <const uint8_t*>memchr(
        text.data + at + 1, b"`", min(<Py_ssize_t>LONGEST_INLINE_CODE, text.size - at - 1)
    )
    return close + 1 - text.data - at if close and (close - 1)[0] > b" " else 0


cdef bint is_literal(View chunk) noexcept nogil:
    """Whether a chunk is a URL, an address, a path, an option, a hashtag or a piece of code."""
    cdef Py_ssize_t i
    cdef uint8_t byte, before, after
    cdef bint at_sign = False, dotted = False
    for i in range(chunk.size):
        byte = chunk.data[i]
        if is_ascii_letter(byte):
            continue
        before, after = byte_at(chunk, i - 1), byte_at(chunk, i + 1)
        if byte in b"_=\\{}":
            return True
        if byte == b"@":
            at_sign = True
        if is_ascii_letter(after) and (
            byte == b"." and (at_sign or i >= 3 and memcmp(chunk.data + i - 3, b"www", 3) == 0)
            or byte in b"/#@" and before in b"\0(\"'~."
            or byte == b"-" and (i == 0 or i == 1 and before == b"-")
            or byte == b":" and before == b":"
            or byte == b"&" and chunk.data[chunk.size - 1] == b";"
        ):
            return True
        if byte == b"/" and (dotted or before == b":" and after == b"/"):
            return True
        dotted |= byte == b"." and is_ascii_letter(before) and is_ascii_letter(after)
        if byte == b"(" and after == b")":
            return True
    return False


cdef bint next_chunk(View text, Span* chunk, bint skip_literals) noexcept nogil:
    """Move `chunk` to the next chunk after it; False at the end of the text."""
    cdef Py_ssize_t start, skip, at = chunk.end
    cdef uint8_t byte
    cdef bint letters_only
    while at < text.size:
        start, skip, letters_only = at, 0, True
        while at < text.size:
            byte = text.data[at]
            if is_ascii_letter(byte):
                at += 1
                continue
            if byte == b" " or is_space(char_at(text, at)):
                skip = width(byte)
            elif byte == b"<":
                skip = tag_size(text, at)
            elif byte == b"`" and skip_literals and not is_ascii_letter(byte_at(text, at - 1)):
                skip = code_size(text, at)
            if skip:
                break
            letters_only = False
            at += width(byte)
        if at > start and (
            letters_only or not skip_literals or not is_literal(part(text, start, at))
        ):
            chunk[0] = Span(start, at)
            return True
        at += skip
    return False


cdef bint next_token(View text, Span* token, Py_ssize_t limit, bint* is_word) noexcept nogil:
    """Move `token` to the next token that starts before `limit`; False if there is none."""
    cdef Py_ssize_t at = token.end, start = -1
    cdef Py_UCS4 c, after
    cdef View bounded = part(text, 0, limit)
    is_word[0] = True
    while at < limit:
        c = char_at(bounded, at)
        if is_letter(c) or is_numeric(c):
            if start < 0:
                start = at
            is_word[0] &= is_letter(c)
        elif start >= 0:
            after = char_at(bounded, at + width(text.data[at]))
            if c not in "'’-./@&×" or not (is_letter(after) or is_numeric(after)):
                break
            is_word[0] &= c in "'’-"
        at += width(text.data[at])
    token[0] = Span(start, at)
    return start >= 0


cdef int find_words(View text, vector[Span]& words, bint skip_literals) except -1 nogil:
    cdef Span token, chunk = Span(0, 0)
    cdef Py_ssize_t at
    cdef bint is_word
    words.clear()
    while True:
        # Most chunks are a plain word after a space.
        token.start = at = chunk.end + (byte_at(text, chunk.end) == b" ")
        while at < text.size and is_ascii_letter(text.data[at]):
            at += 1
        if at > token.start and byte_at(text, at) == b" ":
            chunk = Span(token.start, at)
            words.push_back(chunk)
        elif next_chunk(text, &chunk, skip_literals):
            token.end = chunk.start
            while next_token(text, &token, chunk.end, &is_word):
                if is_word:
                    words.push_back(token)
        else:
            return 0


cdef void remove_protected(View text, vector[Span]& words, CharacterSpans& spans) noexcept nogil:
    """Remove the words that overlap `spans`, which count characters and are sorted."""
    cdef size_t i, kept = 0, span = 0
    cdef Cursor cursor = Cursor(text, 0, 0)
    for i in range(words.size()):
        start = characters_before(&cursor, words[i].start)
        while span < spans.size() and spans[span].second <= start:
            span += 1
        if span == spans.size() or spans[span].first >= characters_before(&cursor, words[i].end):
            words[kept] = words[i]
            kept += 1
    words.erase(words.begin() + kept, words.end())


def word_places(texts, bint skip_literals=True, Lexicon unknown_to=None):
    """The words, or only those `unknown_to` a lexicon, as (row, start, end) in characters."""
    cdef Texts batch = as_texts(texts)
    cdef vector[Span] words
    cdef Cursor cursor
    cdef size_t row
    places = []
    for row in range(batch.views.size()):
        cursor = Cursor(batch.views[row], 0, 0)
        find_words(cursor.text, words, skip_literals)
        for at in words:
            if unknown_to is None or unknown_to.zipf_of(part(cursor.text, at.start, at.end)) < 0:
                start = characters_before(&cursor, at.start)
                places.append((row, start, characters_before(&cursor, at.end)))
    return places
