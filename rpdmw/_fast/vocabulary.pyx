"""The CNN's tokenizer, for training and inference alike. Saved models depend on its rule.

A word is a lower-cased run of letters and digits. From U+3040 up (kana, ideographs, emoji), each
caseless character is a word, since spaces do not separate those.

A vocabulary that lists `SHAPES` also guesses: it reads an unknown number as a # for each digit, and
any other unknown word of 5 to 32 characters as the known word that it is most like. Likeness is the
cosine of two sets of trigrams, counting a space at each end, and must reach one half.
"""

from cython.operator cimport dereference
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport sort, unique
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

import numpy as np

from rpdmw._fast.text cimport (
    Texts,
    View,
    append_lower,
    as_texts,
    char_at,
    count_chars,
    is_alpha,
    is_ascii_digit,
    is_ascii_letter,
    is_lower,
    is_numeric,
    is_upper,
    part,
    to_lower,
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
cdef enum:
    SHORTEST_GUESSED = 5
    LONGEST_GUESSED = 32


cdef Py_ssize_t trigrams(View word, uint64_t* found) noexcept nogil:
    """Writes the distinct ones, at 21 bits a character, and counts them."""
    cdef Py_ssize_t at = 0, count = 0
    cdef uint64_t last = <uint32_t>to_lower(char_at(word, 0))
    while at < word.size:
        at += width(word.data[at])
        last = (last << 22 >> 1) | <uint32_t>to_lower(char_at(word, at))
        found[count] = last
        count += 1
    sort(found, found + count)
    return unique(found, found + count) - found


cdef class Guesser:
    cdef WordMap words
    cdef unordered_map[uint64_t, vector[int32_t]] holders  # the words that have each trigram
    cdef vector[uint8_t] sizes  # each word's number of trigrams

    def __cinit__(self, WordMap words):
        cdef uint64_t own[LONGEST_GUESSED]
        cdef int32_t number
        self.words = words
        self.sizes.resize(words.count())
        for number in range(words.count()):
            word = to_str(words.word(number))
            if word.isalpha() and 3 <= len(word) <= LONGEST_GUESSED:
                self.sizes[number] = trigrams(words.word(number), own)
                for at in range(self.sizes[number]):
                    self.holders[own[at]].push_back(number)

    cdef int32_t guess(self, View word, uint8_t* shared) noexcept nogil:
        """A word's number, or -1. `shared` has room for a count for each word."""
        cdef uint64_t own[LONGEST_GUESSED]
        cdef Py_ssize_t at = 0, size, square, best_square, best_size
        cdef int32_t number, best = -1
        cdef const uint8_t* sizes = self.sizes.data()
        while at < word.size and is_ascii_digit(word.data[at]):
            at += 1
        if at == word.size:
            return self.words.find(View(<const uint8_t*>LONGEST_SHAPE, min(at, 12)))
        if not SHORTEST_GUESSED <= count_chars(word) <= LONGEST_GUESSED:
            return -1
        memset(shared, 0, self.sizes.size())
        size = trigrams(word, own)
        best_square, best_size = 256 * size - 1, 1024  # just under a cosine of one half
        for at in range(size):
            entry = self.holders.find(own[at])
            if entry == self.holders.end():
                continue
            for number in dereference(entry).second:
                shared[number] += 1
                square = shared[number] * shared[number]
                if square * best_size > best_square * sizes[number]:
                    best, best_square, best_size = number, square, sizes[number]
        return best


cdef tuple encode(Texts texts, WordMap words, bint learn, Guesser guesser):
    cdef vector[uint8_t] shared = vector[uint8_t](words.count())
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
                if number < 0 and guesser is not None:
                    number = guesser.guess(word, shared.data())
                found.push_back(1 + number)
            ends[i] = found.size()
    ids = np.empty(found.size(), np.int32)
    cdef int32_t[::1] out = ids
    if found.size():
        memcpy(&out[0], found.data(), found.size() * sizeof(int32_t))
    return ids, offsets


cdef class Vocabulary:
    """Numbers `words` from 1. A word that it cannot place is 0."""

    cdef WordMap numbers
    cdef Guesser guesser
    cdef readonly tuple words

    def __cinit__(self, words):
        self.words = tuple(words)
        self.numbers = WordMap(self.words, ignore_ascii_case=True)
        if self.numbers.count() != len(self.words):
            raise ValueError("a word is listed twice")
        self.guesser = Guesser(self.numbers) if SHAPES[0] in self.words else None

    def __reduce__(self):
        return Vocabulary, (self.words,)

    def encode(self, texts):
        """The ids of all texts in one array, and where each text starts and the last one ends."""
        return encode(as_texts(texts), self.numbers, False, self.guesser)


def all_words(texts):
    """Every distinct word of `texts`, then what a `Vocabulary` of them would encode."""
    cdef WordMap words = WordMap(ignore_ascii_case=True)
    ids, offsets = encode(as_texts(texts), words, True, None)
    return [to_str(words.word(i)).lower() for i in range(words.count())], ids, offsets
