"""Finds the few places in a text that `repair` has to look at, so that Python reads no others."""

cimport cython
from libc.stdint cimport uint8_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.lexicon cimport Lexicon
from rpdmw._fast.text cimport (
    Span, Texts, View, append, as_texts, byte_at, count_chars, is_ascii_digit, is_ascii_letter,
    part, view_of,
)
from rpdmw._fast.words cimport find_words, next_chunk


cdef struct Place:
    size_t text
    Py_ssize_t start
    Py_ssize_t end


cdef class Finder:
    """Call it with texts for a list of (text's position, start, end), counted in characters."""

    cdef bint skip_literals

    def __cinit__(self, bint skip_literals, *_):
        self.skip_literals = skip_literals

    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        cdef Span chunk = Span(0, 0)
        while next_chunk(text, &chunk, self.skip_literals):
            if self.is_suspect(part(text, chunk.start, chunk.end)):
                found.push_back(chunk)
        return 0

    cdef bint is_suspect(self, View chunk) noexcept nogil:
        return True

    def __call__(self, texts):
        cdef Texts batch = as_texts(texts)
        cdef vector[Span] found
        cdef vector[Place] places
        cdef Py_ssize_t start, end, done
        cdef size_t i, j
        cdef View text
        with nogil:
            for i in range(batch.views.size()):
                text, start, done = batch.views[i], 0, 0
                found.clear()
                self.find(text, found)
                for j in range(found.size()):
                    start += count_chars(part(text, done, found[j].start))
                    end = start + count_chars(part(text, found[j].start, found[j].end))
                    done = found[j].start
                    places.push_back(Place(i, start, end))
        return [(places[i].text, places[i].start, places[i].end) for i in range(places.size())]


@cython.final
cdef class UnusualCharacters(Finder):
    """Chunks with anything but printable ASCII."""

    cdef bint is_suspect(self, View chunk) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(chunk.size):
            if not 32 <= chunk.data[i] < 127:
                return True
        return False


@cython.final
cdef class SymbolsAmongLetters(Finder):
    """Chunks where a digit, a symbol or a stray capital may stand for a letter or split a word."""

    cdef bint is_suspect(self, View chunk) noexcept nogil:
        cdef Py_ssize_t i
        cdef uint8_t byte, before, after
        for i in range(chunk.size):
            byte = chunk.data[i]
            if b"a" <= byte <= b"z":
                continue
            before, after = byte_at(chunk, i - 1), byte_at(chunk, i + 1)
            if is_ascii_digit(byte) or byte in b"@$|+":
                if is_ascii_letter(before) or is_ascii_letter(after):
                    return True
            elif byte in b"!.*_":
                if is_ascii_letter(before) and is_ascii_letter(after):
                    return True
            elif byte == b"-":
                if is_ascii_letter(after) and byte_at(chunk, i + 2) == b"-":
                    return True
            elif byte == b"I":
                if b"a" <= before <= b"z" or b"a" <= after <= b"z" and chunk.size > 3:
                    return True
        return False


@cython.final
cdef class SpacedLetters(Finder):
    """Runs of three or more single letters, one space apart."""

    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        cdef vector[Span] words
        cdef size_t first = 0, last
        find_words(text, words, self.skip_literals)
        while first < words.size():
            last = first
            while (
                last + 1 < words.size()
                and words[last + 1].end - words[last].start == 3
                and text.data[words[last].end] == b" "
            ):
                last += 1
            if last - first >= 2:
                found.push_back(Span(words[first].start, words[last].end))
            first = last + 1
        return 0


cdef class LexiconFinder(Finder):
    cdef Lexicon lexicon

    def __cinit__(self, skip_literals, Lexicon lexicon not None):
        self.lexicon = lexicon


@cython.final
cdef class JoinableWords(LexiconFinder):
    """Two words, one space apart, that make a known word together. The pairs may overlap."""

    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        cdef vector[Span] words
        cdef string joined
        cdef size_t i
        find_words(text, words, self.skip_literals)
        for i in range(1, words.size()):
            if words[i - 1].end + 1 == words[i].start and text.data[words[i - 1].end] == b" ":
                joined.clear()
                append(joined, part(text, words[i - 1].start, words[i - 1].end))
                append(joined, part(text, words[i].start, words[i].end))
                if self.lexicon.words.find(view_of(joined)) >= 0:
                    found.push_back(Span(words[i - 1].start, words[i].end))
        return 0


@cython.final
cdef class UnknownWords(LexiconFinder):
    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        cdef size_t i, kept = 0
        find_words(text, found, self.skip_literals)
        for i in range(found.size()):
            if self.lexicon.zipf_of(part(text, found[i].start, found[i].end)) < 0:
                found[kept] = found[i]
                kept += 1
        found.resize(kept)
        return 0


@cython.final
cdef class Words(Finder):
    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        return find_words(text, found, self.skip_literals)
