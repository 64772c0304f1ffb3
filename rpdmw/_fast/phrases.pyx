"""Finds listed words and phrases, in any case and with any white space between their words.

A token is a run of letters and digits, a run of white space, or one other character.
"""

cimport cython
from libcpp.utility cimport pair

from rpdmw._fast.text cimport (
    Cursor, Texts, append_char, as_texts, byte_at, char_at, characters_before, count_chars,
    is_alpha, is_ascii_digit, is_ascii_letter, is_numeric, is_space, part, previous, to_lower,
    view_of, width,
)
from rpdmw._fast.words cimport CharacterSpans, next_chunk

cdef enum:
    LONGEST_TOKEN = 256  # of a longer one no more is compared


cdef inline bint in_word(View text, Py_ssize_t at) noexcept nogil:
    cdef unsigned char byte = byte_at(text, at)
    if byte < 128:
        return is_ascii_letter(byte) or is_ascii_digit(byte) or byte == b"_"
    return is_alpha(char_at(text, at)) or is_numeric(char_at(text, at))


cdef inline Py_ssize_t token_end(View text, Py_ssize_t at) noexcept nogil:
    cdef Py_ssize_t start = at
    while in_word(text, at):
        at += width(text.data[at])
    if at == start:
        while is_space(char_at(text, at)):
            at += width(text.data[at])
    return at if at > start else at + width(text.data[at])


cdef inline int append_token(string& key, View token) except -1 nogil:
    cdef Py_ssize_t at = 0
    cdef Py_UCS4 c
    while at < min(token.size, <Py_ssize_t>LONGEST_TOKEN):
        c = char_at(token, at)
        if is_space(c):
            return append_char(key, " ")
        append_char(key, <Py_UCS4>39 if c == "’" else to_lower(c))
        at += width(token.data[at])
    return 0


cdef inline bint is_joined(View text, Py_ssize_t mark, Py_ssize_t beyond) noexcept nogil:
    return char_at(text, mark) in "'’-./@&" and in_word(text, beyond)


@cython.final
cdef class Phrases:
    def __cinit__(self, phrases):
        cdef Texts batch = as_texts(phrases)
        cdef Py_ssize_t start, end
        cdef size_t i, number = 0
        cdef View phrase
        cdef string key
        self.openings = WordMap((), True)
        for i in range(batch.views.size()):
            phrase, end = batch.views[i], 0
            key.clear()
            while end < phrase.size:
                start, end = end, token_end(phrase, end)
                append_token(key, part(phrase, start, end))
                number = self.openings.add(view_of(key))
                self.numbers.resize(self.openings.count(), -1)
            if end:
                self.numbers[number] = i

    cdef int32_t match(self, View text, Span* span, string& key) except -2 nogil:
        """The longest phrase that begins with the token in `span`, which moves to it; else -1."""
        cdef Py_ssize_t start = span.start, end = span.end
        cdef int32_t opening, found = -1
        cdef View token = part(text, start, end)
        # An emoji may touch a word, but a mark such as the one in "c++" belongs to it.
        if token.data[0] < 128 and in_word(text, previous(text, start)):
            return -1
        if count_chars(token) == token.size < LONGEST_TOKEN and self.openings.find(token) < 0:
            return -1
        key.clear()
        while True:
            append_token(key, part(text, start, end))
            opening = self.openings.find(view_of(key))
            if opening < 0:
                return found
            if self.numbers[opening] >= 0 and (text.data[end - 1] > 127 or not in_word(text, end)):
                found, span.end = self.numbers[opening], end
            if end >= text.size:
                return found
            start, end = end, token_end(text, end)

    cdef int find_whole(
        self, View text, bint skip_literals, vector[Span]& spans, vector[int32_t]& numbers
    ) except -1 nogil:
        """The phrases that are no part of a longer word, without overlaps."""
        cdef Span span = Span(0, 0), chunk = Span(0, 0)
        cdef int32_t number
        cdef Py_ssize_t before
        cdef string key
        spans.clear()
        numbers.clear()
        while next_chunk(text, &chunk, skip_literals):
            span.end = max(span.end, chunk.start)
            while span.end < chunk.end:
                span = Span(span.end, token_end(text, span.end))
                number, before = self.match(text, &span, key), previous(text, span.start)
                if number >= 0 and not (
                    is_joined(text, before, previous(text, before))
                    or is_joined(text, span.end, span.end + width(byte_at(text, span.end)))
                ):
                    spans.push_back(span)
                    numbers.push_back(number)
        return 0

    def whole(self, texts, bint skip_literals):
        """Those as (row, start, end, the phrase's position), counted in characters."""
        cdef Texts batch = as_texts(texts)
        cdef vector[Span] spans
        cdef vector[int32_t] numbers
        cdef Cursor cursor
        cdef size_t row, i
        found = []
        for row in range(batch.views.size()):
            cursor = Cursor(batch.views[row], 0, 0)
            self.find_whole(cursor.text, skip_literals, spans, numbers)
            for i in range(spans.size()):
                start = characters_before(&cursor, spans[i].start)
                found.append((row, start, characters_before(&cursor, spans[i].end), numbers[i]))
        return found

    def covered(self, texts):
        """For each text, the spans that any phrase covers, counted in characters."""
        cdef Texts batch = as_texts(texts)
        cdef vector[CharacterSpans] found = vector[CharacterSpans](batch.views.size())
        cdef Py_ssize_t at, start, end
        cdef Cursor cursor
        cdef size_t row
        cdef View text
        cdef Span span
        cdef string key
        with nogil:
            for row in range(batch.views.size()):
                text, at, cursor = batch.views[row], 0, Cursor(batch.views[row], 0, 0)
                while at < text.size:
                    span = Span(at, token_end(text, at))
                    at = span.end + (byte_at(text, span.end) == b" ")
                    if self.match(text, &span, key) < 0:
                        continue
                    start = characters_before(&cursor, span.start)
                    end = characters_before(&cursor, span.end)
                    if found[row].size() and start <= found[row].back().second:
                        start, end = found[row].back().first, max(end, found[row].back().second)
                        found[row].pop_back()
                    found[row].push_back(pair[Py_ssize_t, Py_ssize_t](start, end))
        return found
