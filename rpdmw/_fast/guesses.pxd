cimport cython
from libc.stdint cimport uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.edges cimport MOST_LETTERS, Edges, State
from rpdmw._fast.knowledge cimport Knowledge
from rpdmw._fast.spelling cimport Candidate, Speller
from rpdmw._fast.text cimport View
from rpdmw._fast.window cimport Window


@cython.final
cdef class Guesses:
    cdef Knowledge knows
    cdef Window window
    cdef Edges edges
    cdef string key
    cdef vector[Candidate] candidates
    # The letters of `key`, and what to write for each: 0 for the second letter of one glyph.
    cdef uint32_t typed[MOST_LETTERS]
    cdef uint32_t shown[MOST_LETTERS]
    cdef int size

    cdef bint fold(self, State* state, int stride) except -1 nogil
    cdef int read_unlisted(self) except -1 nogil
    cdef int read_backwards(self) except -1 nogil
    cdef int correct(self, int slips) except -1 nogil
    cdef int search(self, State state, Speller speller) except -1 nogil
    cdef int offer_slip(self, State state, View word, float cost) except -1 nogil
