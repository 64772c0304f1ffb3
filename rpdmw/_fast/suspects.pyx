"""Lists the words of texts, or only their unknown words, for Python to look at."""

cimport cython
from libcpp.vector cimport vector

from rpdmw._fast.lexicon cimport Lexicon
from rpdmw._fast.text cimport Span, Texts, View, as_texts, count_chars, part
from rpdmw._fast.words cimport find_words


cdef struct Place:
    size_t text
    Py_ssize_t start
    Py_ssize_t end


cdef class Words:
    """Call it with texts for a list of (text's position, start, end), counted in characters."""

    cdef bint skip_literals

    def __cinit__(self, bint skip_literals, *_):
        self.skip_literals = skip_literals

    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        return find_words(text, found, self.skip_literals)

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
cdef class UnknownWords(Words):
    cdef Lexicon lexicon

    def __cinit__(self, skip_literals, Lexicon lexicon not None):
        self.lexicon = lexicon

    cdef int find(self, View text, vector[Span]& found) except -1 nogil:
        cdef size_t i, kept = 0
        find_words(text, found, self.skip_literals)
        for i in range(found.size()):
            if self.lexicon.zipf_of(part(text, found[i].start, found[i].end)) < 0:
                found[kept] = found[i]
                kept += 1
        found.resize(kept)
        return 0
