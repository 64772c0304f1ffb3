"""The CNN's tokenizer, for training and inference alike. Saved models depend on its rule.

A word is a lower-cased run of letters and digits. From U+3040 up (kana, ideographs, emoji), each
caseless character is a word, since spaces do not separate those.

A vocabulary that lists `SHAPES` also guesses: it reads an unknown number as a # for each digit, and
any other unknown word as its longest known start of 4 to 16 bytes.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np

from rpdmw._fast.text cimport (
    Texts,
    View,
    append_lower,
    as_texts,
    char_at,
    is_alpha,
    is_ascii_digit,
    is_ascii_letter,
    is_lower,
    is_numeric,
    is_upper,
    part,
    to_str,
    view_of,
    width,
)
from rpdmw._fast.wordmap cimport WordMap


cdef inline bint stands_alone(Py_UCS4 character) noexcept nogil:
    return <uint32_t>character >= 0x3040 and not (is_lower(character) or is_upper(character))


cdef inline Py_ssize_t word_end(View text, Py_ssize_t start, bint* ascii) noexcept nogil:
    """Where the word at `start` ends; `start` if none begins there."""
    cdef Py_ssize_t at = start
    cdef Py_UCS4 character
    ascii[0] = True
    while at < text.size:
        if text.data[at] < 0x80:
            if not (is_ascii_letter(text.data[at]) or is_ascii_digit(text.data[at])):
                break
            at += 1
            continue
        character = char_at(text, at)
        if stands_alone(character):
            return at + width(text.data[at]) if at == start else at
        if not (is_alpha(character) or is_numeric(character)):
            break
        ascii[0] = False
        at += width(text.data[at])
    return at


cdef const char* LONGEST_SHAPE = b"############"
SHAPES = tuple("#" * digits for digits in range(1, 13))


cdef inline int32_t guess(WordMap words, View word) noexcept nogil:
    cdef Py_ssize_t size = 0
    cdef int32_t number
    while size < word.size and is_ascii_digit(word.data[size]):
        size += 1
    if size == word.size:
        return words.find(View(<const uint8_t*>LONGEST_SHAPE, min(size, 12)))
    for size in range(min(word.size - 1, 16), 3, -1):
        if (number := words.find(part(word, 0, size))) >= 0:
            return number
    return -1


cdef tuple encode(Texts texts, WordMap words, bint learn):
    cdef bint guesses = words.find(View(<const uint8_t*>LONGEST_SHAPE, 12)) >= 0
    cdef int32_t number
    cdef vector[int32_t] found
    cdef string lowered
    cdef View text, word
    cdef Py_ssize_t i, at, end
    cdef bint ascii
    offsets = np.zeros(texts.views.size() + 1, np.int64)
    cdef int64_t[::1] ends = offsets[1:]
    with nogil:
        for i in range(ends.shape[0]):
            text, at = texts.views[i], 0
            while at < text.size:
                end = word_end(text, at, &ascii)
                if end == at:
                    at += width(text.data[at])
                    continue
                word, at = part(text, at, end), end
                if not ascii:
                    lowered.clear()
                    append_lower(lowered, word)
                    word = view_of(lowered)
                number = words.add(word) if learn else words.find(word)
                found.push_back(1 + (guess(words, word) if number < 0 and guesses else number))
            ends[i] = found.size()
    ids = np.empty(found.size(), np.int32)
    cdef int32_t[::1] out = ids
    if found.size():
        memcpy(&out[0], found.data(), found.size() * sizeof(int32_t))
    return ids, offsets


cdef class Vocabulary:
    """Numbers `words` from 1. A word that it cannot place is 0."""

    cdef WordMap numbers
    cdef readonly tuple words

    def __cinit__(self, words):
        self.words = tuple(words)
        self.numbers = WordMap(self.words, ignore_ascii_case=True)
        if self.numbers.count() != len(self.words):
            raise ValueError("a word is listed twice")

    def __reduce__(self):
        return Vocabulary, (self.words,)

    def encode(self, texts):
        """The ids of all texts in one array, and where each text starts and the last one ends."""
        return encode(as_texts(texts), self.numbers, False)


def all_words(texts):
    """Every distinct word of `texts`, then what a `Vocabulary` of them would encode."""
    cdef WordMap words = WordMap(ignore_ascii_case=True)
    ids, offsets = encode(as_texts(texts), words, True)
    return [to_str(words.word(i)).lower() for i in range(words.count())], ids, offsets
