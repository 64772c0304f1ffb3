cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from rpdmw._fast.text cimport View
from rpdmw._fast.wordmap cimport WordMap

cdef float zipf_of_count(View digits, double total) noexcept nogil
cdef int32_t find_lowered(WordMap words, View word) except -2 nogil


@cython.final
cdef class Lexicon:
    cdef WordMap words
    cdef vector[float] zipfs

    cdef int add(self, View word, float zipf) except -1 nogil
    cdef float zipf_of(self, View word) except -2 nogil
