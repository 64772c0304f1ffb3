cimport cython
from libc.stdint cimport int32_t, uint32_t
from libcpp.vector cimport vector

from rpdmw._fast.lexicon cimport Lexicon
from rpdmw._fast.text cimport View
from rpdmw._fast.wordmap cimport WordMap


cdef struct Entry:
    uint32_t number_and_zipf  # the low byte holds the Zipf frequency, rounded up
    uint32_t outline  # the word's length and which letters it has, to rule it out unread


cdef struct Candidate:
    int32_t number
    float cost


cdef struct Index:
    vector[uint32_t] starts
    vector[Entry] entries


@cython.final
cdef class Speller:
    cdef readonly Lexicon lexicon
    cdef WordMap never
    cdef Index indexes[2]

    cdef int prepare(self, int edits) except -1
    cdef int32_t search(
        self, View word, int edits, vector[Candidate]* every, float least=*
    ) except -2 nogil
    cdef int32_t correction(self, View word) except -2 nogil
