cimport cython
from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from rpdmw._fast.lexicon cimport Lexicon
from rpdmw._fast.wordmap cimport WordMap


@cython.final
cdef class WordPairs:
    cdef Lexicon lexicon
    cdef WordMap pairs
    cdef vector[float] zipfs
    cdef vector[uint8_t] paired
    cdef float rarest

    cdef float affinity(self, int32_t first, int32_t second) noexcept nogil
